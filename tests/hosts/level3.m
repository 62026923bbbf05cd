% Products of small whole numbers, which are exact, against sums of outer products.
1;

function C = by_hand(A, B)
  C = 0;
  for p = 1:columns(A)
    C += A(:, p) .* B(p, :);
  end
end

rand("seed", 1);
for precision = {"single", "double"}
  for imaginary = [0, 1i]
    draw = @(m, n) cast(randi([-8, 8], m, n) + imaginary * randi([-8, 8], m, n), precision{1});
    A = draw(70, 50);
    B = draw(50, 90);
    D = draw(70, 90);
    assert(A * B, by_hand(A, B));
    assert(A' * D, by_hand(A', D));
    assert(D * B.', by_hand(D, B.'));
    assert(A' * A, by_hand(A', A));
    assert(A * A.', by_hand(A, A.'));
  end
end
disp("right");
