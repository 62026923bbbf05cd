% Octave's everyday linear algebra, checked by residuals. The argument is the size.
1;

function near(what, x, y)
  bound = 30 * rows(x) * eps(class(x)) * norm(y, "fro");
  assert(norm(x - y, "fro") <= bound, "%s in %s", what, class(x));
end

n = str2double(argv{1});
randn("state", 1);
for precision = {"single", "double"}
  for imaginary = [0, 1i]
    draw = @(m, n) cast((randn(m, n) + imaginary * randn(m, n)) / sqrt(8 * m), precision{1});
    I = full(eye(n, precision{1}));
    A = draw(n, n) + 2 * I;
    S = A + A';
    T = draw(2 * n, n);
    X = draw(n, 3);

    near("solve", A \ (A * X), X);
    near("definite solve", S \ (S * X), X);
    near("triangular solve", triu(A) \ (triu(A) * X), X);
    near("least squares", T \ (T * X), X);
    near("inv", inv(A) * A, I);
    near("definite inv", inv(S) * S, I);
    near("triangular inv", inv(triu(A)) * triu(A), I);
    near("pinv", pinv(T) * T, I);
    [L, U, P] = lu(A);
    near("lu", L * U, P * A);
    R = chol(S);
    near("chol", R' * R, S);
    [Q, R] = qr(T);
    near("qr", Q * R, T);
    [V, D] = eig(S);
    near("symmetric eig", V * D * V', S);
    H = draw(n, n);
    H += H';
    [V, D] = eig(H, S);
    near("generalized eig", S * V * D, H * V);
    [V, D] = eig(A);
    near("eig", V * D, A * V);
    [V, D] = eig(A, S);
    near("eig of a pair", S * V * D, A * V);
    [Q, R, P] = qr(T);
    near("pivoted qr", Q * R, T * P);
    [P, F] = hess(A);
    near("hess", P * F * P', A);
    near("sylvester", sylvester(A, S, A * H + H * S), H);
    [U, D, V] = svd(T, "econ");
    near("svd", U * D * V', T);
    near("singular values", svd(T), diag(D));
  end
end
disp("right");
