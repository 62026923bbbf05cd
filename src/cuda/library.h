/* For the files of this folder: finding NVIDIA's libraries, and recording their errors. */
#pragma once

#include "base/status.h"

struct cuda_kernel;
struct cuda_module;
struct cuda_stream;

/* Opens lib<name>.so.<version> from the process, Python's packages, the system, a toolkit or
 * conda. Returns NULL, with the last error set, if there is none. */
void *library_open(const char *name, int version);

/* Of the cuBLAS that cuda_blas_load opened: its major version, and a function or NULL. */
int library_cublas_version(void);
void *library_cublas_function(const char *name);

/* Sets the text of cuda_last_error, and returns `status`. */
enum status library_fail(enum status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Translates what the cuBLAS function `name` returned. */
enum status library_cublas_status(int result, const char *name);

/* Loads a fat binary into the current context. */
enum status library_load_module(const void *image, struct cuda_module **module);
enum status library_find_kernel(struct cuda_module *module, const char *name,
                                struct cuda_kernel **kernel);

/* The address at which a kernel finds pinned memory. Not every card can use the host's. */
enum status library_map_pinned(void *pinned, void **mapped);

/* Launches a kernel that takes one argument. */
enum status library_launch(struct cuda_kernel *kernel, unsigned grid_x, unsigned grid_y,
                           unsigned threads, void *argument, struct cuda_stream *stream);
