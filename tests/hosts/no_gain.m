% Many small products, thin ones, and a single mid-sized one.
for n = [8, 16, 32, 64, 128]
  A = ones(n);
  B = ones(n);
  for i = 1:20000
    C = A * B;
  end
  assert(C(n, n), n);
end
assert(all(ones(2000) * ones(2000, 1) == 2000));
assert(all(all(ones(2000, 16) * ones(16, 2000) == 16)));
assert(all(all(ones(1000) * ones(1000) == 1000)));
