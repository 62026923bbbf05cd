% Octave's workloads. For each line "NAME N" on stdin, times one run and prints a line of JSON.
% A workload is a function to time and one that gives its result's error, at O(n^2).
1;

function e = distance(got, want)
  e = norm(got - want) / norm(want);
end

function A = noise(n)
  A = rand(n) - 0.5;
end

function A = symmetric(n, shift)
  A = noise(n);
  A += A';
  A(1:n + 1:end) += shift;
end

% Well conditioned, and with its heavy entries off the diagonal, so that LU has to pivot.
function A = general(n)
  A = noise(n);
  A(sub2ind([n n], [2:n 1], 1:n)) += sqrt(n);
end

function y = exponential_times(A, x)
  y = x;
  for j = 1:40
    x = A * x / j;
    y += x;
  end
end

function C = repeat_product(As, Bs, count)
  for i = 1:count
    j = mod(i - count - 1, numel(As)) + 1;
    C = As{j} * Bs{j};
  end
end

function [run, check] = repeated(As, Bs, count)
  run = @() repeat_product(As, Bs, count);
  x = randn(columns(Bs{end}), 1);
  check = @(C) distance(C * x, As{end} * (Bs{end} * x));
end

function [run, check] = workload(name, n)
  rand("state", 1);
  randn("state", 1);
  switch name
    case "small" % n counts the products
      As = arrayfun(@noise, 2 .^ (3:7), "UniformOutput", false);
      [run, check] = repeated(As, cellfun(@fliplr, As, "UniformOutput", false), n);
      return
    case "vector"
      [run, check] = repeated({noise(n)}, {rand(n, 1)}, 100);
      return
    case "thin"
      [run, check] = repeated({rand(n, 16)}, {rand(16, n)}, 20);
      return
  end

  x = randn(n, 1);
  switch name
    case "headline"
      A = single(rand(n));
      B = single(rand(n));
      run = @() A * B;
      check = @(C) distance(C * x, A * (B * x));
    case "product"
      A = noise(n);
      B = noise(n);
      run = @() A * B;
      check = @(C) distance(C * x, A * (B * x));
    case "gram"
      A = noise(n);
      run = @() gram(A);
      check = @(C) distance(C * x, ((A * x)' * A)');
    case "solve"
      A = general(n);
      B = noise(n);
      run = @() A \ B;
      check = @(X) distance(A * (X * x), B * x);
    case "inverse"
      A = general(n);
      run = @() inv(A);
      check = @(X) distance(A * (X * x), x);
    case "chol"
      A = symmetric(n, n);
      run = @() chol(A);
      check = @(R) distance(((R * x)' * R)', A * x);
    case "qr"
      A = noise(n);
      run = @() nthargout(1:2, @qr, A);
      check = @(F) distance(F{1} * (F{2} * x), A * x);
    case "eigen"
      A = symmetric(n, 0);
      run = @() nthargout(1:2, @eig, A);
      check = @(F) distance(F{1} * (F{2} * (x' * F{1})'), A * x);
    case "svd"
      A = noise(n);
      run = @() svd(A);
      check = @(s) distance(norm(s), norm(A, "fro"));
    case "expm"
      A = noise(n) * 4 / sqrt(n);
      run = @() expm(A);
      check = @(E) distance(E * x, exponential_times(A, x));
    case "sylvester"
      A = noise(n) + sqrt(n) * eye(n);
      B = noise(n);
      C = noise(n);
      run = @() sylvester(A, B, C);
      check = @(X) distance(A * (X * x) + X * (B * x), C * x);
    otherwise
      error("no workload named %s", name);
  end
end

% Inside an anonymous function, Octave would form the transpose and call gemm, not syrk.
function C = gram(A)
  C = A' * A;
end

% fgetl looks past the end of the line, and would wait for the next one.
function line = read_line()
  line = "";
  while !isempty(c = fread(stdin, 1, "char=>char")) && c != "\n"
    line(end + 1) = c;
  end
end

current = "";
while !isempty(line = read_line())
  if !strcmp(line, current)
    clear run check
    [name, n] = strtok(line);
    [run, check] = workload(name, str2double(n));
    current = line;
  end
  tic;
  result = run();
  ms = 1e3 * toc;
  residual = min(double(check(result)), 1e300); % also turns NaN into a number
  clear result
  printf('{"ms": %.6g, "error": %.2g}\n', ms, residual);
  fflush(stdout);
end
