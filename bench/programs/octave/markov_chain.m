% Goes from a Markov chain's rates to its yearly and half-yearly transitions, and back to the rates.
common;
n = pick(40, 600, 1290);
rates = rand(n) .* exp(-abs((1:n)' - (1:n)) / (n / 10));
rates = rates ./ sum(rates, 2) - eye(n);

yearly = expm(rates);
half_yearly = sqrtm(yearly);
recovered = logm(yearly);

check("row_sums", norm(sum(yearly, 2) - 1, Inf), 1e-10, ...
      "root", relative_error(half_yearly * half_yearly(:, 1), yearly(:, 1)), 1e-9, ...
      "rates", relative_error(recovered, rates), 1e-9);
