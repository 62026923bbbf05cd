% Times two single-precision products of size DEMO_N, and checks a sample of the result.
n = str2double(getenv("DEMO_N"));
A = rand(n, "single");
B = rand(n, "single");

tic; C = A * B; first = toc;
clear C
tic; C = A * B; second = toc;

sample = round(linspace(1, n, 200));
exact = double(A(sample, :)) * double(B(:, sample));
relative = abs(double(C(sample, sample)) - exact) ./ exact;
if !all(relative(:) <= n * eps("single") / 2)
  error("wrong result: relative error %g", max(relative(:)));
end
printf("first %6.2f s   second %6.2f s   result correct (error %.0e)\n", ...
       first, second, max(relative(:)));
