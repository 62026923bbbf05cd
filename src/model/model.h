/* The cost model: how long a call takes on either side, from its cost and the machine's rates.
 * The estimates are pure functions of their arguments. */
#pragma once

#include "cuda/cuda.h"
#include "model/cost.h"

/* The CPU library that would get the call. */
struct cpu_library {
    int (*count_threads)(void); /* NULL: it uses every core */
    int vector_bytes;           /* of its kernels; 0 for the reference BLAS */
    bool has_fma;
    bool is_openblas;         /* which the model describes */
    void (*set_threads)(int); /* NULL unless it can be undone with what count_threads gave */
};

struct cpu_rates {
    int threads;
    bool is_openblas;
    double core_flops[TYPE_COUNT]; /* one core, in a large gemm */
    double pace; /* of one core, over that of the core that model_cpu_rates assumes */
    double core_bytes_s, all_bytes_s;
};

struct gpu_rates {
    double flops[TYPE_COUNT]; /* in a large gemm */
    double emulated_flops;    /* in a large dgemm on the INT8 units; 0 if the card cannot do that */
    double memory_bytes_s;
    double link_bytes_s; /* one way, from and to pageable memory */
    double call_s;       /* what the smallest call takes */
};

/* What CUDA takes before its first result, and cuSOLVER on top of that. */
#define MODEL_CUDA_START_S 0.35
#define MODEL_SOLVER_START_S 0.05

/* The threads that the library would use now. */
int model_cpu_threads(const struct cpu_library *library);

struct cpu_rates model_cpu_rates(const struct cpu_library *library, int threads);

/* `card` is NULL before the driver has been asked; a fast card is then assumed, so that no call
 * that could gain is ruled out. `pcie_bytes_s` is 0 if unknown. */
struct gpu_rates model_gpu_rates(const struct cuda_card *card, double pcie_bytes_s,
                                 int copy_threads);

/* The rate of an emulated dgemm, from the published rate of the INT8 units without sparsity. */
double model_emulated_flops(double int8_ops_s);

/* What the copy threads move in all, whichever way and to whichever card. */
double model_host_bytes_s(int copy_threads);

double model_cpu_phase_s(const struct cpu_rates *cpu, enum type type, const struct phase *phase);

/* `overlapped`: copies and computation run side by side, as in a Level 3 plan. That uses no kept
 * matrix. */
double model_gpu_s(const struct gpu_rates *gpu, const struct cost *cost, bool overlapped);

/* How often the host waits for the card in such a call. Beside another job, each takes a turn. */
double model_gpu_waits(const struct cost *cost);
