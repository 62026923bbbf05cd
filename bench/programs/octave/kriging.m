% Maps an ore grade and its variance from boreholes, by ordinary kriging.
common;
[n, side] = pick([150, 8], [4000, 55], [9000, 125]);
grade = @(at) 2 + sin(5 * at(:, 1)) .* cos(4 * at(:, 2));
variogram = @(a, b) 1 - exp(-sqrt(squared_distances(a, b)) / 0.5);
holes = rand(n, 2);
[east, north] = meshgrid(linspace(0.05, 0.95, side));
blocks = [east(:), north(:)];

equations = [variogram(holes, holes), ones(n, 1); ones(1, n), 0];
targets = [variogram(holes, blocks); ones(1, side ^ 2)];
weights = equations \ targets;
estimate = weights(1:n, :)' * grade(holes);
variance = dot(weights, targets);

probe = randn(side ^ 2, 1);
check("residual", relative_error(equations * (weights * probe), targets * probe), 1e-9, ...
      "grade", relative_error(estimate, grade(blocks)), 5 / n, ...
      "negative_variance", -min(variance), 0);
