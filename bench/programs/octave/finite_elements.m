% Assembles a plate of distorted quadrilaterals from their 8 x 8 matrices, and pulls on one edge.
common;
[nx, ny] = pick([8, 5], [140, 90], [440, 285]);
[x, y] = ndgrid(0:nx, 0:ny);
inside = x > 0 & x < nx & y > 0 & y < ny;
nodes = [x(:), y(:)] + 0.3 * inside(:) .* (rand(numel(x), 2) - 0.5);
poisson = 0.3;
D = [1, poisson, 0; poisson, 1, 0; 0, 0, (1 - poisson) / 2] / (1 - poisson ^ 2);
corners = [-1, 1, 1, -1; -1, -1, 1, 1];

firsts = find(x < nx & y < ny);
[at_row, at_column, entries] = deal(zeros(64, numel(firsts)));
for element = 1:numel(firsts)
  own = firsts(element) + [0, 1, nx + 2, nx + 1];
  stiffness = zeros(8);
  for point = corners / sqrt(3)
    slopes = corners .* (1 + corners([2, 1], :) .* point([2, 1])) / 4;
    J = slopes * nodes(own, :);
    slopes = J \ slopes;
    B = zeros(3, 8);
    B([1, 3], 1:2:end) = slopes;
    B([3, 2], 2:2:end) = slopes;
    stiffness += B' * D * B * det(J);
  end
  unknowns = [2 * own - 1; 2 * own](:)(:, ones(1, 8));
  at_row(:, element) = unknowns(:);
  at_column(:, element) = unknowns'(:);
  entries(:, element) = stiffness(:);
end
K = sparse(at_row, at_column, entries);
K = (K + K') / 2;

[force, displacement] = deal(zeros(2 * numel(x), 1));
force(2 * find(x == nx) - 1) = [0.5, ones(1, ny - 1), 0.5];
free = setdiff(1:2 * numel(x), [2; 2 * find(x == 0) - 1]);
displacement(free) = K(free, free) \ force(free);

% The elements represent a uniform stress exactly.
check("displacement", relative_error(displacement, (nodes .* [1, -poisson])'(:)), 1e-8);
