% Finds the complex modes of a chain of masses with a few dampers, from a generalized eigenproblem.
common;
n = pick(30, 320, 690);
stretch = eye(n) - diag(ones(n - 1, 1), -1);
K = stretch' * diag(1 + rand(n, 1)) * stretch;
C = 0.01 * K + diag(0.5 * (rand(n, 1) < 0.1));
M = diag(1 + rand(n, 1));

[shapes, poles] = eig([zeros(n), eye(n); -K, -C], blkdiag(eye(n), M), "vector");
damping_ratios = -real(poles) ./ abs(poles);

motion = shapes(1:n, :) .* poles.' .^ 2;
forces = K * shapes(1:n, :) + C * shapes(1:n, :) .* poles.';
check("residual", relative_error(-M * motion, forces), 1e-9, ...
      "pole_sum", relative_error(sum(poles), -trace(M \ C)), 1e-9, ...
      "growth", -min(damping_ratios), 0);
