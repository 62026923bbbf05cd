# Finds the signals that two sets of measurements share.
source("common.R")
n <- pick(500, 12000, 30000)
p <- pick(30, 280, 560)
signals <- noise(n, 5)
x <- signals %*% noise(5, p) + noise(n, p)
y <- signals %*% noise(5, p) + noise(n, p)

fit <- cancor(x, y)

correlations <- cor(x %*% fit$xcoef[, 1:6], y %*% fit$ycoef[, 1:6])
check(
  variates = c(relative_error(correlations, diag(fit$cor[1:6])), 1e-9),
  signals = c(abs(sum(fit$cor > 0.8) - 5), 0)
)
