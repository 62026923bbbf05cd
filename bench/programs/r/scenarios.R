# Simulates a portfolio's returns. With fewer days than assets their covariance is singular, and
# needs a pivoted Cholesky factor.
source("common.R")
assets <- pick(120, 4500, 9700)
days <- pick(80, 2000, 4300)
draws <- pick(400, 2000, 4300)
returns <- 0.01 * (noise(days, 10) %*% noise(10, assets) / 3 + noise(days, assets))
holdings <- runif(assets)

covariance <- crossprod(returns) / days
root <- suppressWarnings(chol(covariance, pivot = TRUE))
root <- root[seq_len(attr(root, "rank")), order(attr(root, "pivot"))]
simulated <- matrix(rnorm(draws * nrow(root)), draws) %*% root
value_at_risk <- -quantile(simulated %*% holdings, 0.05)

exposure <- covariance %*% holdings
expected <- qnorm(0.95) * sqrt(sum(holdings * exposure))
check(
  factor = c(relative_error(crossprod(root, root %*% holdings), exposure), 1e-9),
  value_at_risk = c(relative_error(value_at_risk, expected), 6 / sqrt(draws))
)
