% Prints what Octave concludes from the small singular values of hard matrices, a line for each.
% The argument is the size.
n = str2double(argv{1});
randn("state", 1);
reflect = @(v, A) A - v * (2 * (v' * A) / (v' * v));
mix = @(A) reflect(randn(rows(A), 1), real(fft(A)) + imag(fft(A))) / sqrt(rows(A));
with_values = @(s) mix(mix(full(diag(s(randperm(n)))))');

% rank's threshold is n eps. The values of condition 1e15 keep clear of it.
rand("state", 1);
spread = [logspace(0, -9, n - 4), 1e-15 * [8, 4, 2, 1]];
cases = {
  "rank10", randn(n, 10) * randn(10, n);
  "half", with_values([linspace(1, 0.1, n / 2), zeros(1, n / 2)]);
  "zero_columns", [randn(n, n / 2), zeros(n, n / 2)];
  "tall", repmat(randn(n, n / 4), 1, 2);
  "wide", repmat(randn(n / 4, n), 2, 1);
  "condition", with_values(spread)
};
for i = 1:rows(cases)
  [name, A] = cases{i, :};
  N = null(A);
  printf("%s %d %d %.17g %.17g %.17g\n", name, rank(A), columns(N), norm(pinv(A), "fro"),
         1 / cond(A), norm(A * N, "fro") / norm(A, "fro"));
end
