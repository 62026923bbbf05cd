% Iterative solvers, for bench/kept.py. The argument divides the order.
n = round(12000 / str2double(argv(){end}));
points = (1:n)' / n;
kernel = toeplitz(exp(-20 * (points - points(1))) + 0.1 * (points == points(1)));
b = sin(50 * points .^ 2);
ones(2000) * ones(2000);

function once(name, program, matrix)
  own = matrix + 0;
  began = tic;
  value = program(own);
  printf('{"name": "Octave %s", "seconds": %f, "value": %.17g}\n', name, toc(began), value);
end

function total = solution(solver, varargin)
  [x, ~] = solver(varargin{:});
  total = norm(x);
end

once("pcg", @(a) solution(@pcg, a, b, 1e-10, 1000), kernel);
once("gmres", @(a) solution(@gmres, a, b, 50, 1e-10, 20), kernel);
once("eigs", @(a) sum(eigs(a, 100, "lm", struct("v0", b))), kernel);
