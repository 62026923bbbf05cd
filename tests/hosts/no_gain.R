# Many small products, thin ones, and a single mid-sized one.
ones <- function(m, n = m) matrix(1, m, n)

for (n in c(8, 16, 32, 64, 128)) {
  a <- ones(n)
  b <- ones(n)
  for (i in 1:20000) product <- a %*% b
  stopifnot(product == n)
}
stopifnot(
  ones(2000) %*% ones(2000, 1) == 2000,
  ones(2000, 16) %*% ones(16, 2000) == 16,
  ones(1000) %*% ones(1000) == 1000
)
