/* The same case through cuBLAS or cuSOLVER, with its operands already on the first GPU. */
#pragma once

#include "driver/problem.h"

/* Uploads the operands. False if NVIDIA's libraries have no such routine. */
bool resident_prepare(const struct problem *p);
/* Both return once the GPU is idle. */
void resident_restore(const struct problem *p);
void resident_run(const struct problem *p);
/* Brings the results back, to be checked. */
void resident_fetch(const struct problem *p);
