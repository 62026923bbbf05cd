% Iterates the pi electrons of a polyene to self-consistency, in the Pariser-Parr-Pople model.
% Energies are in eV, and lengths in angstroms.
common;
n = pick(40, 400, 860);
positions = 1.22 * (1:n)';
repulsion = 11.13 ./ sqrt(1 + 0.6 * (positions - positions') .^ 2);
hopping = diag(-2.4 + 0.3 * (-1) .^ (1:n - 1), 1);
core = hopping + hopping' + diag(0.1 * randn(n, 1) - sum(repulsion, 2) + diag(repulsion) / 2);
fock = @(density) core + diag(repulsion * diag(density)) - density .* repulsion / 2;

density = eye(n);
for iteration = 1:100
  [orbitals, levels] = eig(fock(density), "vector");
  occupied = orbitals(:, 1:n / 2);
  change = 2 * (occupied * occupied') - density;
  density += 0.7 * change;
  if max(abs(change(:))) < 1e-6
    break;
  end
end

check("orbitals", relative_error(fock(density) * occupied, occupied .* levels(1:n / 2)'), 1e-5, ...
      "electrons", relative_error(trace(density), n), 1e-10);
