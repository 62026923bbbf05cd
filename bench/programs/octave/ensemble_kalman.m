% Assimilates observations of an advected field with an ensemble transform Kalman filter.
common;
[cells, members, cycles] = pick([400, 50, 5], [20000, 150, 30], [100000, 250, 30]);
phases = 2 * pi * (1:cells)' / cells * (1:20);
waves = [sin(phases), cos(phases)];
truth = waves * randn(40, 1);
ensemble = waves * randn(40, members);
observed = 1:10:cells;
noise = 0.5;

for cycle = 1:cycles
  truth = circshift(truth, 7);
  ensemble = circshift(ensemble, 7);
  readings = truth(observed) + noise * randn(numel(observed), 1);

  forecast = mean(ensemble, 2);
  anomalies = ensemble - forecast;
  S = anomalies(observed, :) / noise;
  [V, precisions] = eig((members - 1) * eye(members) + S' * S, "vector");
  shift = V * (V' * (S' * (readings - forecast(observed)) / noise) ./ precisions);
  ensemble = forecast + anomalies * (shift + V * diag(sqrt((members - 1) ./ precisions)) * V');
end

% The error of a least-squares fit of 40 amplitudes to all the readings.
expected = noise * sqrt(40 / (cycles * numel(observed)));
check("analysis", norm(mean(ensemble, 2) - truth) / sqrt(cells), 1.5 * expected, ...
      "spread", relative_error(sqrt(mean(var(ensemble, 0, 2))), expected), 0.1);
