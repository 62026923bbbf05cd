% Unrolls a cloud of points with the leading eigenvectors of their affinity matrix.
common;
n = pick(300, 5000, 16000);
along = rand(n, 1);
turn = 3 * pi * along;
cloud = [cos(turn), sin(turn), turn / 3] + 0.05 * randn(n, 3);

affinity = exp(-squared_distances(cloud, cloud) / 0.1);
scale = 1 ./ sqrt(sum(affinity, 2));
affinity = affinity .* (scale * scale');
[vectors, values] = eigs(affinity, 10, "lm", struct("v0", rand(n, 1)));
[~, order] = sort(diag(values), "descend");
coordinates = scale .* vectors(:, order(2:end));

check("residual", relative_error(affinity * vectors, vectors * values), 1e-9, ...
      "ordering", 1 - abs(spearman(coordinates(:, 1), along)), 0.01);
