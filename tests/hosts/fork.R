# A product, then more in forked workers, then one more here.
multiply <- function(value) all(matrix(value, 120, 110) %*% matrix(2, 110, 100) == 220 * value)

stopifnot(multiply(1))
stopifnot(identical(parallel::mclapply(c(2, 3, 4, 5), multiply, mc.cores = 2), rep(list(TRUE), 4)))
stopifnot(multiply(6))
cat(Sys.getpid(), "\n")
