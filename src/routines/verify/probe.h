/* Tests an identity between products of matrices in O(n^2).
 *
 * The residual times a fixed random vector shows which of its rows is worst. That row is then
 * computed in full and held to the bound of the error analysis. So chance has a part in finding an
 * error, and none in calling it one. */
#pragma once

#include "routines/verify/factor.h"

enum { PROBE_VECTORS = 4 };

struct probe {
    enum type type;
    /* Every operand is finite if the result is right. Otherwise, an element counts as right if a
     * NaN, an Inf or an overflow can reach it from the right-hand side. */
    bool all_finite;
    int64_t length;        /* no operand has a larger dimension */
    struct entry *vectors; /* PROBE_VECTORS of that length */
};

/* The share of its scale by which a right result may be off. */
double probe_tolerance(const struct probe *probe, int64_t depth);

/* Each element is within the tolerance of the right-hand side's magnitudes: |a| |b| for a b. */
bool probe_elementwise(const struct probe *probe, struct identity is);

/* Each row's length is within the tolerance of `scale`. */
bool probe_normwise(const struct probe *probe, double scale, struct identity is);

/* The same for one number. */
bool probe_is_small(const struct probe *probe, double error, double scale, int64_t depth);

/* The length of (right - left) x, for a unit vector x that depends on `cols` alone. */
double probe_residual(const struct probe *probe, struct identity is);

/* An estimate of the 2-norm. */
double probe_norm(const struct probe *probe, struct factor f);
