# Bootstraps the partial correlations of a few variables: one small inverse for each resample.
source("common.R")
resamples <- pick(200, 20000, 200000)
n <- 400
x <- matrix(rnorm(n * 8), n) %*% chol(0.5^abs(outer(1:8, 1:8, "-")))
partial <- function(rows) -cov2cor(solve(cov(x[rows, ])))[upper.tri(diag(8))]

estimates <- partial(seq_len(n))
draws <- replicate(resamples, partial(sample(n, replace = TRUE)))
errors <- apply(draws, 1, sd)

left_over <- residuals(lm(x[, 1:2] ~ x[, -(1:2)]))
check(
  estimate = c(relative_error(estimates[1], cor(left_over)[1, 2]), 1e-10),
  standard_errors = c(relative_error(errors, (1 - estimates^2) / sqrt(n - 8)), 0.15)
)
