# Conjugate gradients, for bench/kept.py. The argument divides the order.
n <- round(12000 / as.numeric(commandArgs(trailingOnly = TRUE)[1]))
points <- seq_len(n) / n
first <- exp(-20 * (points - points[1])) + 0.1 * (points == points[1])
kernel <- vapply(seq_len(n), function(j) first[abs(seq_len(n) - j) + 1], first)
invisible(matrix(1, 2000, 2000) %*% matrix(1, 2000, 2000))

cg <- function(a, b, steps) {
  x <- 0 * b
  r <- p <- b
  for (step in seq_len(steps)) {
    q <- drop(a %*% p)
    squares <- sum(r^2)
    alpha <- squares / sum(p * q)
    x <- x + alpha * p
    r <- r - alpha * q
    p <- r + sum(r^2) / squares * p
  }
  x
}

# The default scans the matrix for NaN at each product, on one core.
for (matprod in c("blas", "default")) {
  options(matprod = matprod)
  own <- kernel + 0
  steps <- if (matprod == "blas") 200 else 20
  seconds <- system.time(x <- cg(own, sin(50 * points^2), steps))[["elapsed"]]
  cat(sprintf('{"name": "R cg, %d steps, matprod %s", "seconds": %f, "value": %.17g}\n',
              steps, matprod, seconds, sqrt(sum(x^2))))
}
