/* Marks arithmetic that kernels and host code both compile. The second is for a large function
 * with many callers. */
#pragma once

#ifdef __CUDACC__
#define KERNEL_FUNCTION static __forceinline__ __host__ __device__
#define KERNEL_SUBROUTINE static __noinline__ __host__ __device__
#else
#define KERNEL_FUNCTION static inline
#define KERNEL_SUBROUTINE static inline
#endif
