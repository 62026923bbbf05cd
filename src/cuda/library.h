/* For the files of this folder: finding NVIDIA's libraries, and recording their errors. */
#pragma once

#include "base/status.h"

/* Opens lib<name>.so.<version> from the process, Python's packages, the system, a toolkit or
 * conda. Returns NULL, with the last error set, if there is none. */
void *library_open(const char *name, int version);

/* The major version of the cuBLAS that cuda_blas_load opened. */
int library_cublas_version(void);

/* Sets the text of cuda_last_error, and returns `status`. */
enum status library_fail(enum status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
