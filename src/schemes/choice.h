/* Which scheme a call gets: the faster one on the card at hand. */
#pragma once

#include "schemes/scheme.h"

/* The converting scheme of this type's precision. */
const struct scheme *scheme_for(enum type type);

/* That scheme if it has a rate for the call, and else the native one. */
const struct scheme *scheme_choose(const struct card *card, const struct blas *call);

/* Makes a converting scheme ready on the current lease, with a trial if the card has had none. Sets
 * its rate for the call, which is 0 if it is not to be used after all. After a failure the lease
 * needs session_recover. */
enum status scheme_prepare(const struct scheme *scheme, struct lease *lease,
                           const struct blas *call, double *flops);

/* The rate at which a card is expected to get through a call. Routes rest on it, so no trial
 * changes it. */
double scheme_expected_flops(const struct gpu_rates *rates, const struct blas *call);
