# A bootstrap on forked workers, for bench/callers.py. Arguments: the order, and the replicates.
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
n <- arguments[1]
set.seed(1)
x <- matrix(runif(2 * n * n) - 0.5, 2 * n)

replicate_once <- function(seed) {
  set.seed(seed)
  s <- crossprod(x[sample(nrow(x), replace = TRUE), ])
  abs(sum(eigen(s, symmetric = TRUE)$values) / sum(diag(s)) - 1)
}

began <- proc.time()[["elapsed"]]
errors <- unlist(parallel::mclapply(seq_len(arguments[2]), replicate_once,
                                    mc.cores = length(parallel::mcaffinity())))
cat(sprintf('{"seconds": %f, "calls": %d, "error": %g}\n',
            proc.time()[["elapsed"]] - began, length(errors), max(errors)))
