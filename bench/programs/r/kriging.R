# Estimates the range of a spatial field by maximum likelihood, and predicts it at new sites.
source("common.R")
n <- pick(150, 2200, 5500)
new <- n + seq_len(n / 5)
distances <- as.matrix(dist(matrix(runif(2 * max(new)), ncol = 2)))
covariance <- function(h, range) exp(-h / range) + 0.1 * (h == 0)
field <- drop(crossprod(chol(covariance(distances, 0.1)), rnorm(max(new))))
known <- distances[-new, -new]

deviance <- function(range) {
  root <- chol(covariance(known, range))
  2 * sum(log(diag(root))) + sum(backsolve(root, field[-new], transpose = TRUE)^2)
}
range <- optimize(deviance, c(0.01, 0.5), tol = 1e-3)$minimum
within <- covariance(known, range)
between <- covariance(distances[-new, new], range)
weights <- solve(within, between)
errors <- (field[new] - crossprod(weights, field[-new])) / sqrt(1.1 - colSums(weights * between))

check(
  residual = c(relative_error(within %*% rowSums(weights), rowSums(between)), 1e-9),
  range = c(abs(log(range / 0.1)), 20 / sqrt(n)),
  error_bars = c(abs(sd(errors) - 1), 4 / sqrt(length(new)))
)
