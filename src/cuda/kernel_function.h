/* Marks arithmetic that kernels and host code both compile. */
#pragma once

#ifdef __CUDACC__
#define KERNEL_FUNCTION static inline __host__ __device__
#else
#define KERNEL_FUNCTION static inline
#endif
