% Compresses a volume to a Tucker core and three factors, by higher-order orthogonal iteration.
common;

% Contracts the first index with the rows of the matrix, and puts the new index last.
function result = contract(tensor, matrix)
  [~, second, third] = size(tensor);
  result = reshape(tensor(:, :)' * matrix, second, third, []);
end

[n, kept] = pick([30, 5], [280, 25], [520, 40]);
clean = randn(kept, kept, kept);
for side = 1:3
  clean = contract(clean, randn(kept, n) / sqrt(kept));
end
volume = clean + 0.1 * (rand(n, n, n) - 0.5);

factors = arrayfun(@(~) orth(randn(n, kept)), 1:3, "UniformOutput", false);
for sweep = 1:5
  for side = 1:3
    others = [1:side - 1, side + 1:3];
    partial = permute(volume, [others, side]);
    partial = contract(contract(partial, factors{others(1)}), factors{others(2)});
    [U, ~] = svd(partial(:, :), "econ");
    factors{side} = U(:, 1:kept);
  end
end
core = contract(partial, factors{3});

slice = factors{1} * reshape(reshape(core, [], kept) * factors{3}(1, :)', kept, kept) * factors{2}';
check("slice", relative_error(slice, clean(:, :, 1)), 0.02);
