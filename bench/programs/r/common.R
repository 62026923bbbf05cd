# What the R programs share. Each runs in this folder, with one argument: tiny, small or large.
set.seed(1)

pick <- function(tiny, small, large) {
  list(tiny = tiny, small = small, large = large)[[commandArgs(trailingOnly = TRUE)]]
}

# Mean 0 and variance 1. Uniform, since rnorm would take as long as some of the analyses.
noise <- function(rows, columns) matrix(runif(rows * columns, -sqrt(3), sqrt(3)), rows, columns)

relative_error <- function(found, expected) sqrt(sum((found - expected)^2) / sum(expected^2))

# check(NAME = c(ERROR, LIMIT), ...) prints them for bench/programs.py to judge.
check <- function(...) {
  pairs <- rbind(...)
  pairs[is.na(pairs)] <- NaN
  text <- sprintf('"%s": ["%g", "%g"]', rownames(pairs), pairs[, 1], pairs[, 2])
  cat(sprintf('{"checks": {%s}}\n', toString(text)))
}
