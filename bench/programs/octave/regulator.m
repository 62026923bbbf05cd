% Designs a linear-quadratic regulator by the Schur method for the Riccati equation, and finds the
% covariance of the controlled state under white noise.
common;
n = pick(40, 600, 1290);
A = randn(n) / sqrt(n) - 0.8 * eye(n);
B = randn(n, n / 10) / sqrt(n);
Q = eye(n);

[U, ~] = schur([A, -B * B'; -Q, -A'], "a");
P = U(n + 1:end, 1:n) / U(1:n, 1:n);
gain = B' * P;
closed = A - B * gain;
covariance = sylvester(closed, closed', -eye(n));

probe = randn(n, 1);
riccati = gain' * (gain * probe) - A' * (P * probe) - P * (A * probe);
cost = sum(dot(Q, covariance)) + sum(dot(gain * covariance, gain));
check("riccati", relative_error(riccati, Q * probe), 1e-8, ...
      "cost", relative_error(cost, trace(P)), 1e-8);
