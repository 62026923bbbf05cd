# Fits a logistic regression, with standard errors.
source("common.R")
n <- pick(600, 40000, 100000)
covariates <- pick(30, 200, 400)
x <- noise(n, covariates)
slopes <- rnorm(covariates, sd = 1.5 / sqrt(covariates))
patients <- data.frame(x, outcome = rbinom(n, 1, plogis(x %*% slopes)))

fit <- glm(outcome ~ ., binomial, patients)
estimates <- coef(summary(fit))[-1, ]

check(
  score = c(max(abs(crossprod(x, residuals(fit, "response")))) / n, 1e-7),
  z_scores = c(max(abs(estimates[, "Estimate"] - slopes) / estimates[, "Std. Error"]), 5)
)
