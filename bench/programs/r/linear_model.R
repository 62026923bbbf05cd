# Regresses an outcome on many covariates and the fixed effects of a factor.
source("common.R")
n <- pick(400, 25000, 62500)
covariates <- pick(30, 300, 600)
sites <- pick(10, 200, 400)
x <- noise(n, covariates)
slopes <- rnorm(covariates)
survey <- data.frame(x, site = factor(sample(sites, n, replace = TRUE)))
survey$y <- drop(x %*% slopes) + rnorm(sites)[survey$site] + rnorm(n)

fit <- lm(y ~ ., survey)
estimates <- coef(summary(fit))[1 + seq_len(covariates), ]

check(
  orthogonality = c(max(abs(crossprod(x, residuals(fit)))) / n, 1e-10),
  z_scores = c(max(abs(estimates[, "Estimate"] - slopes) / estimates[, "Std. Error"]), 5)
)
