# Draws a map of samples from their distances, by classical multidimensional scaling.
source("common.R")
n <- pick(100, 2400, 5200)
places <- noise(n, 3) %*% diag(3:1)
profiles <- tcrossprod(places, qr.Q(qr(noise(40, 3))))

map <- cmdscale(dist(profiles), k = 3)

some <- sample(n, 100)
check(distances = c(relative_error(dist(map[some, ]), dist(places[some, ])), 1e-9))
