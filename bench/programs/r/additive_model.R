# Fits a sum of penalized splines, and chooses their smoothness by generalized cross-validation.
source("common.R")
n <- pick(500, 40000, 100000)
terms <- pick(3, 20, 40)
knots <- 20
x <- matrix(runif(n * terms), n)
signal <- rowSums(sin(sweep(x, 2, runif(terms, 2, 8), "*")))
y <- signal + rnorm(n, sd = 0.5)

bases <- lapply(seq_len(terms), function(j) splines::bs(x[, j], df = knots))
design <- cbind(1, do.call(cbind, bases))
roughness <- cbind(0, diag(terms) %x% diff(diag(knots + 1), differences = 2)[, -1])
decomposition <- qr(design, LAPACK = TRUE)
r <- qr.R(decomposition)[, order(decomposition$pivot)]
rotated <- qr.qty(decomposition, y)
top <- seq_len(ncol(design))

smooth <- function(log_penalty) {
  stacked <- qr(rbind(r, exp(log_penalty / 2) * roughness), LAPACK = TRUE)
  beta <- qr.coef(stacked, c(rotated[top], numeric(nrow(roughness))))
  squares <- sum(rotated[-top]^2, (rotated[top] - r %*% beta)^2)
  list(beta = beta, score = n * squares / (n - sum(qr.Q(stacked)[top, ]^2))^2)
}
log_penalty <- optimize(function(value) smooth(value)$score, c(-5, 10), tol = 0.05)$minimum
beta <- smooth(log_penalty)$beta
fitted <- design %*% beta

pull <- exp(log_penalty) * crossprod(roughness, roughness %*% beta)
check(
  optimality = c(relative_error(crossprod(design, fitted) + pull, crossprod(design, y)), 1e-10),
  signal = c(sqrt(mean((fitted - signal)^2)), 0.5 * sqrt(ncol(design) / n))
)
