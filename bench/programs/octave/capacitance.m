% Finds the capacitance and polarizability of a conducting sphere, by boundary elements and GMRES.
common;
n = pick(150, 6000, 17500);
height = 1 - (2 * (1:n)' - 1) / n;
longitude = pi * (3 - sqrt(5)) * (1:n)';
centres = [sqrt(1 - height .^ 2) .* [cos(longitude), sin(longitude)], height];
panel = 4 * pi / n;

influence = panel / (4 * pi) ./ sqrt(squared_distances(centres, centres));
influence(1:n + 1:end) = sqrt(panel / pi) / 2;
potentials = [ones(n, 1), centres];
charges = zeros(n, 4);
for k = 1:4
  [charges(:, k), ~] = gmres(influence, potentials(:, k), 50, 1e-10, 20);
end
moments = panel * sum(charges .* potentials);

check("residual", relative_error(influence * charges, potentials), 1e-9, ...
      "moments", relative_error(moments, 4 * pi * ones(1, 4)), 1 / sqrt(n));
