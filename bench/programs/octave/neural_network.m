% Trains a classifier with one hidden layer by minibatch gradient descent.
common;
[samples, inputs, hidden] = pick([1024, 64, 32], [10240, 784, 400], [40960, 784, 1000]);
[classes, epochs, batch, rate] = deal(10, 10, 256, 0.2);
labels = randi(classes, samples + 500, 1);
X = randn(classes, inputs)(labels, :) * 5 / sqrt(inputs) + randn(samples + 500, inputs);
Y = double(labels == 1:classes);
[W1, b1] = deal(randn(inputs, hidden) / sqrt(inputs), zeros(1, hidden));
[W2, b2] = deal(randn(hidden, classes) / sqrt(hidden), zeros(1, classes));

for epoch = 1:epochs
  for chosen = reshape(randperm(samples), batch, [])
    x = X(chosen, :);
    active = max(x * W1 + b1, 0);
    scores = active * W2 + b2;
    odds = exp(scores - max(scores, [], 2));
    outer = (odds ./ sum(odds, 2) - Y(chosen, :)) * rate / batch;
    inner = (outer * W2') .* (active > 0);
    W2 -= active' * outer;
    b2 -= sum(outer);
    W1 -= x' * inner;
    b1 -= sum(inner);
  end
end

[~, guesses] = max(max(X(samples + 1:end, :) * W1 + b1, 0) * W2 + b2, [], 2);
check("misclassified", mean(guesses != labels(samples + 1:end)), 0.1);
