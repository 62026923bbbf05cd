# Estimates a trait's heritability from genetic markers, and predicts breeding values (GBLUP).
source("common.R")
n <- pick(200, 2200, 4800)
markers <- pick(100, 5000, 11000)
genotypes <- scale(matrix(rbinom(n * markers, 2, 0.3), n))
merit <- drop(genotypes %*% rnorm(markers, sd = sqrt(0.5 / markers)))
trait <- merit + rnorm(n, sd = sqrt(0.5))

kinship <- tcrossprod(genotypes) / markers
spectrum <- eigen(kinship, symmetric = TRUE)
rotated <- drop(crossprod(spectrum$vectors, trait))
variances <- function(share) share * spectrum$values + 1 - share
deviance <- function(share) n * log(sum(rotated^2 / variances(share))) + sum(log(variances(share)))
heritability <- optimize(deviance, c(0.01, 0.99))$minimum
weights <- spectrum$vectors %*% (rotated / variances(heritability))
predicted <- heritability * kinship %*% weights

check(
  residual = c(relative_error(predicted + (1 - heritability) * weights, trait), 1e-9),
  heritability = c(abs(heritability - 0.5), 0.2),
  breeding_values = c(1 - cor(predicted, merit), 0.5)
)
