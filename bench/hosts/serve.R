# R's workloads. For each line "NAME N" on stdin, times one run and prints a line of JSON.
# A workload is a function to time and one that gives its result's error, at O(n^2).

distance <- function(got, want) max(abs(got - want)) / max(abs(want))

noise <- function(rows, cols = rows) matrix(runif(rows * cols, -0.5, 0.5), rows)

symmetric <- function(n, shift) {
  a <- noise(n)
  a <- a + t(a)
  a[cbind(1:n, 1:n)] <- diag(a) + shift
  a
}

# Well conditioned, and with its heavy entries off the diagonal, so that LU has to pivot.
general <- function(n) {
  a <- noise(n)
  a[cbind(c(2:n, 1), 1:n)] <- sqrt(n)
  a
}

repeated <- function(lefts, rights, count) {
  last <- length(lefts)
  x <- rnorm(ncol(rights[[last]]))
  list(function() {
    for (i in seq_len(count)) {
      j <- (i - count - 1) %% last + 1
      product <- lefts[[j]] %*% rights[[j]]
    }
    product
  }, function(p) distance(p %*% x, lefts[[last]] %*% (rights[[last]] %*% x)))
}

# A fit's residuals are orthogonal to its columns, and its coefficients give its fitted values.
fit_error <- function(fit, rank) {
  a <- model.matrix(fit)
  b <- replace(coef(fit), is.na(coef(fit)), 0)
  e <- residuals(fit, "response")
  slope <- max(abs(crossprod(a, e))) / nrow(a)
  max(slope, distance(a %*% b, predict(fit)), abs(fit$rank - rank))
}

workload <- function(name, n) {
  set.seed(1)
  x <- rnorm(n)
  switch(name,
    small = repeated(lapply(2^(3:7), noise), lapply(2^(3:7), noise), n), # n counts the products
    vector = repeated(list(noise(n)), list(noise(n, 1)), 100),
    thin = repeated(list(noise(n, 16)), list(noise(16, n)), 20),
    product = repeated(list(noise(n)), list(noise(n)), 1),
    gram = {
      a <- noise(n)
      list(function() crossprod(a), function(g) distance(g %*% x, crossprod(a, a %*% x)))
    },
    solve = {
      a <- general(n)
      b <- noise(n)
      list(function() solve(a, b), function(s) distance(a %*% (s %*% x), b %*% x))
    },
    inverse = {
      a <- general(n)
      list(function() solve(a), function(s) distance(a %*% (s %*% x), x))
    },
    chol = {
      a <- symmetric(n, n)
      list(function() chol(a), function(r) distance(crossprod(r, r %*% x), a %*% x))
    },
    eigen = {
      a <- symmetric(n, 0)
      list(function() eigen(a, symmetric = TRUE), function(e) {
        distance(e$vectors %*% (e$values * crossprod(e$vectors, x)), a %*% x)
      })
    },
    svd = {
      a <- noise(n)
      list(function() svd(a), function(s) distance(s$u %*% (s$d * crossprod(s$v, x)), a %*% x))
    },
    pca = {
      a <- noise(4 * n, n)
      list(function() prcomp(a), function(p) {
        distance(p$x %*% crossprod(p$rotation, x), a %*% x - sum(colMeans(a) * x))
      })
    },
    regression = {
      a <- general(n)
      list(function() solve(crossprod(a), crossprod(a, x)), function(s) distance(a %*% s, x))
    },
    values = {
      a <- noise(n)
      list(function() eigen(a, symmetric = FALSE, only.values = TRUE), function(e) {
        distance(sum(e$values^2), sum(a * t(a)))
      })
    },
    det = { # det(I + u u') = 1 + u'u
      a <- diag(n) + outer(x, x)
      list(function() det(a), function(d) distance(d, 1 + sum(x^2)))
    },
    # In these four, n counts the columns.
    lm = {
      a <- noise(60 * n, n - 1)
      y <- rnorm(nrow(a))
      list(function() lm(y ~ a), function(fit) fit_error(fit, n))
    },
    aliased = { # two factors, a third that is nested in the first, and covariates
      rows <- (5000 * n) %/% 3
      f <- sample(n %/% 3, rows, TRUE)
      d <- data.frame(f = factor(f), h = factor(f %% max(n %/% 15, 2)))
      d$g <- factor(sample(n %/% 3, rows, TRUE))
      d$a <- noise(rows, n + 2 - nlevels(d$f) - nlevels(d$g) - nlevels(d$h))
      d$y <- rnorm(rows)
      list(function() lm(y ~ f + h + g + a, d), function(fit) fit_error(fit, n + 1 - nlevels(d$h)))
    },
    glm = {
      a <- noise((2000 * n) %/% 3, n - 1)
      y <- rbinom(nrow(a), 1, plogis(a %*% x[-1] / sqrt(n)))
      list(function() glm(y ~ a, binomial), function(fit) fit_error(fit, n))
    },
    qrsolve = {
      a <- noise((40 * n) %/% 13, n)
      y <- a %*% x
      list(function() qr.solve(a, y), function(s) distance(s, x))
    },
    stop("no workload named ", name)
  )
}

input <- file("stdin", "r")
current <- ""
while (length(line <- readLines(input, 1)) > 0) {
  if (line != current) {
    words <- strsplit(line, " ")[[1]]
    steps <- workload(words[1], as.integer(words[2]))
    current <- line
  }
  start <- Sys.time()
  result <- steps[[1]]()
  ms <- 1e3 * as.numeric(Sys.time() - start, units = "secs")
  residual <- min(steps[[2]](result), 1e300, na.rm = TRUE)
  rm(result)
  cat(sprintf('{"ms": %.6g, "error": %.2g}\n', ms, residual))
  flush(stdout())
}
