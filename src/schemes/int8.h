/* Double-precision products on the INT8 units, by cuBLAS's emulation. */
#pragma once

#include "schemes/scheme.h"

/* The rate of a whole call with the scheme, by the card's rates alone; 0 if it would not serve. */
double int8_expected_flops(const struct gpu_rates *rates, const struct blas *call);
