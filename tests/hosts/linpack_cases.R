# R's QR functions on many designs. `linpack_cases.R GROUP ROWS save FILE` stores the results, and
# `compare` in place of `save` prints a line for each that differs from the stored one.
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
set.seed(1)

noise <- function(rows, cols) matrix(rnorm(rows * cols), rows)
with_columns <- function(x, at, values) replace(x, col(x) %in% at, values)

# A column that keeps this share of its length beside those of x.
nearly_in <- function(x, share) {
  inside <- x %*% rnorm(ncol(x))
  basis <- svd(x)$u
  outside <- rnorm(nrow(x))
  outside <- outside - basis %*% crossprod(basis, outside)
  inside + share * outside * sqrt(sum(inside^2) / sum(outside^2))
}

# Beyond the rank, what is left of an aliased column is rounding noise, and so is its reflector.
# Those are held to the identity X P = Q R alone, with all of the reflectors.
decomposed <- function(x, tol = 1e-7, is_noise = TRUE) {
  q <- qr(x, tol)
  whole <- replace(q, "rank", min(dim(x)))
  lengths <- pmax(sqrt(colSums(x^2)), 1e-300)[q$pivot]
  error <- (qr.qy(whole, qr.R(q, complete = TRUE)) - x[, q$pivot]) / rep(lengths, each = nrow(x))
  stopifnot(max(abs(error)) < 1e-12)
  q$qr[row(q$qr) <= col(q$qr)] <- (q$qr / rep(lengths, each = nrow(x)))[row(q$qr) <= col(q$qr)]
  if (is_noise) without_noise(q) else unclass(q)
}

without_noise <- function(q) {
  q$qr[row(q$qr) > q$rank & col(q$qr) > q$rank] <- 0
  q$qraux[-seq_len(q$rank)] <- 0
  unclass(q)
}

fitted_by <- function(fit) {
  c(fit[c("coefficients", "residuals", "fitted.values", "effects", "rank")], without_noise(fit$qr))
}

x <- noise(n, 30)
y <- noise(n, 5)
aliased <- cbind(x[, 1:3], x[, 1] - x[, 2], 0, x[, 4:20], x[, 20], x[, 21:30], rowSums(x))
d <- data.frame(
  y = y[, 1], u = x[, 1], v = x[, 2], w = runif(n), yes = rbinom(n, 1, 0.4),
  f = factor(sample(6, n, TRUE)), g = factor(sample(4, n, TRUE)), year = sample(1990:2020, n, TRUE)
)
d$coarse <- factor(as.integer(d$f) %/% 3)
d$born <- d$year - sample(20:60, n, TRUE)
d$g[d$f == 2 & d$g == 3] <- 1 # an empty cell

designs <- alist(
  tall = decomposed(x, is_noise = FALSE),
  blocks = decomposed(noise(560, 530), is_noise = FALSE),
  square = decomposed(noise(40, 40), is_noise = FALSE),
  wide = decomposed(noise(20, 50), is_noise = FALSE),
  one_column = decomposed(x[, 1, drop = FALSE], is_noise = FALSE),
  two_rows = decomposed(noise(2, 3), is_noise = FALSE),
  triangle = decomposed(upper.tri(diag(9), TRUE) * noise(9, 9), is_noise = FALSE),
  identity = decomposed(diag(1, 12, 7), is_noise = FALSE),
  negative_zeros = decomposed(-diag(8)[8:1, ], is_noise = FALSE),
  zero_columns = decomposed(with_columns(x, c(1, 2, 17, 30), 0), is_noise = FALSE),
  coarse_tolerance = decomposed(cbind(x, x[, 1:9] + 0.01 * noise(n, 9), y), 0.1, is_noise = FALSE),
  no_tolerance = decomposed(x, 0, is_noise = FALSE),
  aliased = decomposed(aliased),
  scales = decomposed(aliased * rep(10^seq(-90, 90, length = ncol(aliased)), each = n)),
  just_kept = decomposed(cbind(x, nearly_in(x, 1.01e-7), y))[c("rank", "pivot")],
  just_moved = decomposed(cbind(x, nearly_in(x, 0.99e-7), y)),
  # Without pivoting, the zero column takes the row that alone tells the next from the first.
  hidden = decomposed(cbind(diag(n)[, 1], 0, diag(n)[, 1] + diag(n)[, 2], x[, 1:3])),
  wide_twins = decomposed(noise(20, 30)[, rep(1:30, each = 2)]),
  wide_centred = decomposed(scale(noise(20, 50), scale = FALSE)),
  wide_low_rank = decomposed(noise(20, 6) %*% noise(6, 50))
)

models <- alist(
  factors = fitted_by(lm(y ~ u + f * g + coarse + v, d)),
  dates = fitted_by(lm(y ~ year + born + I(year - born) + u, d)),
  weights = fitted_by(lm(y ~ u * f + coarse, d, weights = w * (w > 0.1))),
  responses = fitted_by(lm(y ~ aliased)),
  saturated = fitted_by(lm(y[1:20, 1] ~ x[1:20, ])),
  summary = coef(summary(lm(y ~ u + f + coarse, d))),
  glm = fitted_by(glm(yes ~ u + f + coarse + v, binomial, d)),
  aov = unlist(summary(aov(y ~ f * g + coarse, d))),
  influence = lm.influence(lm(y ~ u + f + coarse, d)),
  cancor = cancor(aliased, y)$cor,
  solve = qr.solve(x, y),
  solve_square = qr.solve(x[1:30, ]),
  q = qr.Q(qr(aliased))[, 1:30],
  x = qr.X(qr(aliased)),
  sides = lapply(c(qr.coef, qr.qy, qr.qty, qr.resid, qr.fitted), function(f) f(qr(aliased), y)),
  lsfit = suppressWarnings(lsfit(aliased, y))[c("coefficients", "residuals")]
)

# Sparse columns of few values depend on each other in many ways. Pivots that are zero but for
# rounding leave the signs open.
patterns <- lapply(1:150, function(i) {
  bquote(decomposed(.(local({
    size <- sample(4:24, 2, TRUE)
    cbind(1, matrix(rbinom(prod(size), 1, runif(1, 0.05, 0.3)), size[1]))
  })))[c("rank", "pivot")])
})
names(patterns) <- seq_along(patterns)

# .Fortran would refuse NaN.
unchecked <- function(x, tol = 1e-7, pivot = seq_len(ncol(x))) {
  p <- ncol(x)
  .Fortran(.F_dqrdc2, x, nrow(x), nrow(x), p, tol, 0L, double(p), pivot, double(2 * p), NAOK = TRUE)
}

declined <- alist(
  at_the_tolerance = unchecked(cbind(x, nearly_in(x, 1e-7))),
  # The length falls in small steps, so R's running value of it is mostly rounding error.
  drifted = unchecked(cbind(diag(1, n, 12), c(10^-(0:11), rep(0, n - 12)))),
  cancelled = unchecked(cbind(1e10 + x[, 1], 1e10 + x[, 1] + 1e4 * x[, 2], x[, 2]), 1e-11),
  all_zero = unchecked(0 * x),
  nan = unchecked(replace(x, 77, NaN)),
  infinite = unchecked(replace(x, 77, Inf)),
  huge = unchecked(with_columns(x, 3, 1e200 * x[, 3])),
  tiny = unchecked(with_columns(x, 3, 1e-200 * x[, 3])),
  labels = unchecked(aliased, pivot = rev(seq_len(ncol(aliased)))),
  negative_tolerance = unchecked(aliased, -1)
)

# Runs the example of one of R's help pages, with its own assertions, and keeps each fit's results.
from_example <- function(topic) {
  set.seed(1)
  scope <- new.env()
  steps <- parse(text = example(topic, character.only = TRUE, give.lines = TRUE))
  capture.output(values <- suppressMessages(suppressWarnings(lapply(steps, eval, scope))))
  fits <- Filter(function(v) inherits(v, c("lm", "summary.lm", "qr")), c(values, as.list(scope)))
  lapply(fits, function(fit) {
    list(unclass(fit)[c("coefficients", "residuals", "rank", "pivot")], unclass(fit)$qr["pivot"])
  })
}

topics <- c(
  "lm", "lm.fit", "summary.lm", "predict.lm", "anova.lm", "glm", "anova.glm", "predict.glm", "aov",
  "alias", "dummy.coef", "manova", "lm.influence", "influence.measures", "lsfit", "ls.diag",
  "cancor", "poly", "step", "nls", "qr", "qr.X"
)
examples <- sapply(topics, function(topic) call("from_example", topic))

# Each number is held to the largest beside it, and all else must be the same.
differs <- function(got, want, tolerance) {
  if (is.list(want) || !is.double(want) || tolerance == 0) {
    if (!is.list(want)) return(!identical(got, want))
    return(length(got) != length(want) || any(unlist(Map(differs, got, want, tolerance))))
  }
  !identical(is.na(got), is.na(want)) ||
    any(abs(got - want) > tolerance * max(abs(want), 1, na.rm = TRUE), na.rm = TRUE)
}

options(device = function(...) pdf(NULL))
results <- lapply(get(arguments[1]), eval, globalenv())
if (arguments[3] == "save") {
  saveRDS(results, arguments[4], compress = FALSE)
} else {
  # Some examples fit ill-conditioned models. A declined call has the CPU's own bits.
  tolerance <- switch(arguments[1], declined = 0, examples = 1e-8, 1e-10)
  writeLines(names(which(mapply(differs, results, readRDS(arguments[4]), tolerance))))
}
