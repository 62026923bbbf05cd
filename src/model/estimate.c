/* The cost model's formulas. Their weights are fitted by bench/fit.py. */
#include "model/model.h"

static const struct weights {
    double cpu[MODEL_CPU_TERMS], gpu[MODEL_GPU_TERMS];
} weights[ROUTINE_COUNT][WORKLOAD_FORMS] = {
#include "model/weights.inc"
};

/* At large sizes: the share of gemm's rate, and the elements that Level 2 steps read for each
 * multiply-add. These are not fitted, since one card cannot tell them apart. */
static const struct {
    double efficiency, reads;
} gpu_limits[PHASE_COUNT] = {
    [PHASE_GEMM] = {0.95, 0},          [PHASE_SYMM] = {0.95, 0},
    [PHASE_RANK_K] = {0.85, 0},        [PHASE_TRMM] = {0.8, 0},
    [PHASE_TRSM] = {0.8, 0},           [PHASE_LU] = {0.45, 0},
    [PHASE_CHOLESKY] = {0.8, 0},       [PHASE_SOLVE] = {0.6, 0},
    [PHASE_INVERT] = {0.3, 0},         [PHASE_QR] = {0.45, 0},
    [PHASE_FORM_Q] = {0.5, 0},         [PHASE_APPLY_Q] = {0.5, 0},
    [PHASE_TRIDIAGONAL] = {0.4, 0.25}, [PHASE_SYMMETRIC_VECTORS] = {0.4, 0.02},
    [PHASE_REDUCE_PAIR] = {0.5, 0},    [PHASE_BIDIAGONAL] = {0.045, 0.3},
    [PHASE_SCHUR] = {0.3, 0.3},        [PHASE_SCHUR_VECTORS] = {0.3, 0.2},
    [PHASE_CONDITION] = {1, 1},
};

/* Scalar code slows down with wider elements, though less than their flops grow. */
static double scalar_cost(enum type type)
{
    return (type_real(type) == TYPE_D ? 1.3 : 1) * (type_is_complex(type) ? 2 : 1);
}

struct model_terms model_cpu_terms(const struct cpu_rates *cpu, const struct cost *work)
{
    double m = work->m, n = work->n, k = work->k, order = min_real(m, n), all = cpu->threads;
    double fmas = work->flops / type_fma_flops(work->type);
    double ns = 1e-9 / cpu->pace, scalar_s = ns * scalar_cost(work->type),
           bytes = (double)type_bytes(work->type);
    /* What one core with AVX-512 would take. A slower gemm does not slow down all else. */
    double core_s = work->flops * ns / (type_real(work->type) == TYPE_S ? 128 : 64);
    double shared_s = bytes / min_real(cpu->core_bytes_s * all, cpu->all_bytes_s);
    double thinnest = min_real(k ?: order, order), panels = m * n * min_real(order, 128);

    /* A library gives each thread about 30 us of work and some columns, and none to a small matrix.
     * What more than 16 threads cost was not measured. */
    double busy = min_real(max_real(core_s / 30e-6, 1), all), known = min_real(all, 16);
    double meeting_s = 1e-6 * max_real(min_real(min_real(busy, known), max_real(m, n) / 8) - 1, 0);
    bool is_small = m * n < 1e4;
    double gathering_s = all > 1 && !is_small ? 1e-6 * __builtin_sqrt(known) : 0;
    double waking_s = 1e-6 * __builtin_sqrt(known - 1);

    return (struct model_terms){{
        /* Arithmetic. */
        work->flops / cpu->core_flops[work->type] / all,
        core_s / all,
        core_s / busy,
        is_small ? core_s : 0,
        /* Rotations, Level 2 steps, and the panels of a factorization. */
        fmas * scalar_s,
        fmas * shared_s,
        fmas / (thinnest + 8) * scalar_s,
        panels * scalar_s * type_is_complex(work->type),
        panels * bytes / cpu->core_bytes_s / __builtin_sqrt(all),
        /* Passes over the operands, by one thread and by all. */
        order * order * scalar_s,
        m * k * bytes * ns / 10,
        n * k * scalar_s,
        m * k * shared_s,
        n * k * shared_s,
        /* Costs for each column or term. */
        order * 1000 * ns,
        k * 1000 * ns,
        order * meeting_s,
        k * meeting_s,
        n * gathering_s,
        k * gathering_s,
        /* And for each call. */
        gathering_s,
        waking_s,
    }};
}

struct model_terms model_gpu_terms(const struct gpu_rates *gpu, const struct cost *work,
                                   bool overlapped)
{
    double order = min_real(work->m, work->n), moved = work->bytes_up + work->bytes_down;
    double step_s = 1e-6 * scalar_cost(work->type);

    return (struct model_terms){{
        /* Level 3 kernels below full speed, or passes over a matrix on the card. */
        overlapped ? work->flops / gpu->flops[TYPE_S]
                   : work->m * work->n * (double)type_bytes(work->type) / gpu->memory_bytes_s,
        /* Copies below full speed, and filling the pipeline. */
        moved / gpu->link_bytes_s,
        1e-9 * __builtin_sqrt(moved),
        /* Serial steps. Few columns get unblocked code. */
        order * 1e-6,
        order * 1e-6 * (type_real(work->type) == TYPE_D),
        order * 1e-6 * (order < 128),
        max_real(order - 128, 0) * step_s,
        max_real(order - 128, 0) * 1e-6,
        work->n * step_s,
        work->k * step_s,
        work->k * 1e-6,
        /* Launches and waits. */
        gpu->call_s,
    }};
}

double model_gpu_floor_s(const struct gpu_rates *gpu, const struct cost *work, bool overlapped)
{
    const struct cost *cost = work;
    double moving_s = (cost->bytes_up + cost->bytes_down) / gpu->link_bytes_s, computing_s = 0;

    for (const struct phase *at = cost->phases; at < cost->phases + cost->phase_count; at++) {
        if (gpu_limits[at->kind].efficiency > 0)
            computing_s +=
                at->fmas *
                (type_fma_flops(work->type) /
                     (gpu_limits[at->kind].efficiency * gpu->flops[work->type]) +
                 gpu_limits[at->kind].reads * (double)type_bytes(work->type) / gpu->memory_bytes_s);
    }
    return overlapped ? max_real(moving_s, computing_s) : moving_s + computing_s;
}

/* A routine that has not been fitted counts as a kind of gemm. */
static const struct weights *weights_of(enum routine_id routine, int form)
{
    return weights[routine][form].cpu[0] > 0 ? &weights[routine][form] : weights[ROUTINE_GEMM];
}

static double weigh(struct model_terms terms, const double *weight, int count)
{
    double seconds = 0;

    for (int i = 0; i < count; i++)
        seconds += terms.seconds[i] * weight[i];
    return seconds;
}

double model_cpu_s(const struct cpu_rates *cpu, const struct cost *work)
{
    /* Only OpenBLAS builds gemmt from gemv. */
    enum routine_id routine =
        work->routine == ROUTINE_GEMMT && !cpu->is_openblas ? ROUTINE_SYRK : work->routine;

    return weigh(model_cpu_terms(cpu, work), weights_of(routine, work->form)->cpu, MODEL_CPU_TERMS);
}

double model_gpu_s(const struct gpu_rates *gpu, const struct cost *work, bool overlapped)
{
    return model_gpu_floor_s(gpu, work, overlapped) +
           weigh(model_gpu_terms(gpu, work, overlapped), weights_of(work->routine, work->form)->gpu,
                 MODEL_GPU_TERMS);
}
