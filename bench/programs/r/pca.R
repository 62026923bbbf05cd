# Finds the principal components of standardized measurements.
source("common.R")
n <- pick(200, 5000, 10800)
p <- pick(60, 1400, 3000)
factors <- 8
x <- noise(n, factors) %*% noise(factors, p) + noise(n, p)

fit <- prcomp(x, scale. = TRUE)

# The scores have mean 0, so x need not be centred.
covariances <- crossprod(x, fit$x[, 1:factors]) / fit$scale / (n - 1)
expected <- sweep(fit$rotation[, 1:factors], 2, fit$sdev[1:factors]^2, "*")
check(
  residual = c(relative_error(covariances, expected), 1e-9),
  total_variance = c(relative_error(sum(fit$sdev^2), p), 1e-10),
  factors = c(abs(sum(fit$sdev^2 > p / 50) - factors), 0)
)
