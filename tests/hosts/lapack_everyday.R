# R's everyday linear algebra, checked by residuals. The argument is the size.
n <- as.integer(commandArgs(trailingOnly = TRUE))
frobenius <- function(x) sqrt(sum(Mod(x)^2))
near <- function(x, y) frobenius(x - y) <= 30 * n * .Machine$double.eps * frobenius(y)
adjoint <- function(x) Conj(t(x))

set.seed(1)
for (imaginary in list(0, 1i)) {
  draw <- function(m, n) matrix(rnorm(m * n) + imaginary * rnorm(m * n), m, n) / sqrt(8 * m)
  a <- draw(n, n) + diag(2, n)
  s <- a + adjoint(a)
  tall <- draw(2 * n, n)
  x <- draw(n, 3)
  symmetric <- eigen(s)
  general <- eigen(a)
  parts <- svd(tall)
  factors <- qr(tall, LAPACK = TRUE)
  stopifnot(
    near(solve(a, a %*% x), x),
    near(solve(a) %*% a, diag(n)),
    near(symmetric$vectors %*% (symmetric$values * adjoint(symmetric$vectors)), s),
    near(general$vectors %*% diag(general$values), a %*% general$vectors),
    near(parts$u %*% (parts$d * adjoint(parts$v)), tall),
    near(qr.Q(factors) %*% qr.R(factors), tall[, factors$pivot])
  )
  if (!is.complex(a)) {
    r <- chol(s)
    pivoted <- chol(s, pivot = TRUE)
    order <- attr(pivoted, "pivot")
    stopifnot(
      near(crossprod(pivoted), s[order, order]),
      near(crossprod(r), s),
      near(chol2inv(r) %*% s, diag(n)),
      near(determinant(s)$modulus, 2 * sum(log(diag(r))))
    )
  }
}
cat("right\n")
