/* NVIDIA's libraries, opened when first used, so that the driver builds from headers alone and
 * its other modes never load them. */
#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#include "driver/problem.h"

/* The library is told from the name's prefix. */
void *gpu_symbol(const char *name);
void gpu_check(int status, const char *name);

/* A checked call with the header's prototype. The headers rename some functions by macro. */
#define GPU(function, ...) GPU_AS(function, GPU_TEXT(function), __VA_ARGS__)
#define GPU_AS(like, name, ...)                                                                    \
    gpu_check(((__typeof__(&(like)))gpu_symbol(name))(__VA_ARGS__), name)
#define GPU_TEXT(text) #text

/* Device memory that only grows. Its content does not survive that. */
void *gpu_reserve(struct buffer *buffer, size_t bytes);

/* Starts a cuBLAS routine of the problem's type, with arguments as in call.c. */
void gpu_cublas(const struct problem *p, const char *name, const char *arguments,
                void *const operands[OPERAND_COUNT]);

/* Starts cuSOLVER's counterpart of a LAPACK routine. */
void gpu_solve(const struct problem *p, void *const device[OPERAND_COUNT]);
