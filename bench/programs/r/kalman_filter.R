# Filters the factors of a panel of time series, and sums the likelihood of the state-space model.
source("common.R")
series <- pick(40, 350, 750)
factors <- pick(8, 40, 86)
periods <- pick(20, 500, 500)
transition <- 0.9 * qr.Q(qr(noise(factors, factors)))
loadings <- noise(series, factors) / sqrt(factors)

truth <- rnorm(factors)
state <- numeric(factors)
p <- diag(factors)
squares <- log_determinants <- numeric(periods)
for (period in seq_len(periods)) {
  truth <- transition %*% truth + rnorm(factors)
  y <- loadings %*% truth + rnorm(series)

  state <- transition %*% state
  p <- transition %*% p %*% t(transition) + diag(factors)
  innovation <- y - loadings %*% state
  root <- chol(loadings %*% p %*% t(loadings) + diag(series))
  precision <- chol2inv(root)
  gain <- p %*% t(loadings) %*% precision
  state <- state + gain %*% innovation
  p <- p - gain %*% loadings %*% p
  p <- (p + t(p)) / 2
  squares[period] <- t(innovation) %*% precision %*% innovation
  log_determinants[period] <- 2 * sum(log(diag(root)))
}
log_likelihood <- -sum(squares, log_determinants, periods * series * log(2 * pi)) / 2

check(
  gain = c(relative_error(gain, p %*% t(loadings)), 1e-9),
  chi_squared = c(abs(mean(squares) / series - 1), 5 * sqrt(2 / (series * periods))),
  log_likelihood = c(log_likelihood, 0)
)
