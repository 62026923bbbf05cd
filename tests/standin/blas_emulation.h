/* cuBLAS's FP64 emulation, which the stand-in for cuBLAS 12 lacks. */
#pragma once

#include <cublas_v2.h>

#include "base/blas.h"

/* A gemm whose operands and `bits` are where the host reaches them. */
struct emulated {
    bool is_wanted, keeps_special_values;
    int max_bits, *bits;
    struct blas gemm;
};

/* When the gemm is called. It is misuse to turn the emulation on and give too little workspace. */
struct emulated emulation_admit(cublasHandle_t handle, const struct blas *gemm);

/* When its turn comes. False if it is to be computed natively. */
bool emulation_compute(const struct emulated *call);
