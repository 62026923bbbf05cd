/* For the files of this folder: finding NVIDIA's libraries, and recording their errors. */
#pragma once

#include "base/status.h"

/* Opens lib<name>.so.<version> from the process, Python's packages, the system, a toolkit or
 * conda. Returns NULL, with the last error set, if there is none. */
void *library_open(const char *name, int version);

/* The major version of the cuBLAS that cuda_blas_load opened. */
int library_cublas_version(void);

/* After that: a function of it or NULL, and what one of its results means. */
void *library_cublas_function(const char *name);
enum status library_cublas_status(int result, const char *name);

/* Calls a function that sets an integer or enum of a handle. STATUS_OPTION if there is none. */
struct cuda_blas;
enum status library_cublas_set(struct cuda_blas *blas, const char *name, int value);

/* It makes the FP64 emulation take so many bits, whatever the data need. */
#define LIBRARY_FIXED_BITS_VARIABLE "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT"

/* Sets the text of cuda_last_error, and returns `status`. */
enum status library_fail(enum status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
