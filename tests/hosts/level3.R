# Products of small whole numbers, which are exact, against sums of outer products.
by_hand <- function(a, b) {
  Reduce(`+`, lapply(seq_len(ncol(a)), function(p) outer(a[, p], b[p, ], function(x, y) x * y)))
}
draw <- function(m, n) matrix(as.double(sample(-8:8, m * n, replace = TRUE)), m, n)

set.seed(1)
a <- draw(70, 50)
b <- draw(50, 90)
d <- draw(70, 90)
za <- a + 1i * draw(70, 50)
zb <- b + 1i * draw(50, 90)
upper <- draw(50, 50) * upper.tri(diag(50)) + diag(50)
stopifnot(
  a %*% b == by_hand(a, b),
  crossprod(a, d) == by_hand(t(a), d),
  crossprod(a) == by_hand(t(a), a),
  tcrossprod(a) == by_hand(a, t(a)),
  za %*% zb == by_hand(za, zb)
)

# The diagonal dominates, so the error of the solve is a small multiple of n times epsilon.
diag(upper) <- 1024
stopifnot(abs(backsolve(upper, by_hand(upper, b)) - b) < 8 * 50 * .Machine$double.eps)
cat("right\n")
