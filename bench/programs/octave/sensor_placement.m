% Finds the principal modes of a flow's snapshots, places sensors by pivoted QR, and rebuilds a new
% snapshot from their readings.
common;
[points, times, modes] = pick([300, 60, 15], [20000, 700, 150], [43000, 1500, 320]);
structures = randn(points, modes) ./ (1:modes);
snapshots = structures * randn(modes, times) + 1e-6 * rand(points, times);

average = mean(snapshots, 2);
[U, S, V] = svd(snapshots - average, "econ");
basis = U(:, 1:modes);
[~, ~, order] = qr(basis', 0);
sensors = order(1:modes);

flow = structures * randn(modes, 1);
rebuilt = average + basis * (basis(sensors, :) \ (flow(sensors) - average(sensors)));
check("snapshot", relative_error(average + U * (S * V(1, :)'), snapshots(:, 1)), 1e-9, ...
      "rebuilt", relative_error(rebuilt, flow), 1e-3);
