/* The cost model's formulas. Their weights are fitted by bench/fit.py. */
#include "dispatch/model.h"

static const struct {
    double cpu[MODEL_TERMS], gpu[MODEL_TERMS];
} weights[PHASE_COUNT] = {
#include "dispatch/weights.inc"
    /* The benchmark has no such calls. The CPU's weight is half of what OpenBLAS takes. */
    [PHASE_CONDITION] = {{0, 0, 0, 5, 0, 0, 1}, {0, 2, 0, 12, 0.3, 100, 0}},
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

static double moved_bytes(const struct cost *cost, int phase)
{
    return phase == 0 ? cost->bytes_up + cost->bytes_down : 0;
}

void model_cpu_terms(const struct cpu_rates *cpu, enum type type, const struct cost *cost,
                     int phase, double terms[MODEL_TERMS])
{
    const struct phase *work = &cost->phases[phase];
    double core_s = work->fmas * type_fma_flops(type) / cpu->core_flops[type];
    double bytes_s = min_real(cpu->core_bytes_s * cpu->threads, cpu->all_bytes_s);
    double meeting_s = 1e-6 * __builtin_sqrt(cpu->threads);
    double element_s = 1e-9 * scalar_cost(type) * work->elements;

    terms[0] = core_s / cpu->threads;                           /* arithmetic on all threads */
    terms[1] = core_s * 512 / (512 + work->order);              /* and in serial panels */
    terms[2] = work->fmas * (double)type_bytes(type) / bytes_s; /* Level 2 steps */
    terms[3] = element_s * (work->kind > PHASE_TRSM ? min_real(work->order / 64, 1)
                                                    : 1); /* packing, iterations */
    terms[4] = moved_bytes(cost, phase) / bytes_s;        /* passes over the operands */
    terms[5] = meeting_s * work->order;                   /* threads meet at each column */
    terms[6] = meeting_s;                                 /* and once a call */
}

void model_gpu_terms(const struct gpu_rates *gpu, enum type type, const struct cost *cost,
                     int phase, double terms[MODEL_TERMS])
{
    const struct phase *work = &cost->phases[phase];
    double column_s = 1e-6 * __builtin_sqrt(scalar_cost(type));

    terms[0] =
        work->elements * (double)type_bytes(type) / gpu->memory_bytes_s; /* passes on the card */
    terms[1] = column_s * work->order;                                   /* serial panels */
    terms[2] =
        column_s * (work->order < 128 ? work->order : 0);       /* unblocked code for few columns */
    terms[3] = gpu->call_s;                                     /* launches and waits */
    terms[4] = moved_bytes(cost, phase) / gpu->link_bytes_s;    /* copies below full speed */
    terms[5] = 1e-9 * __builtin_sqrt(moved_bytes(cost, phase)); /* filling the pipeline */
    terms[6] = column_s * work->elements / work->order / 1000;  /* the length of those panels */
}

double model_gpu_floor_s(const struct gpu_rates *gpu, enum type type, const struct cost *cost,
                         bool overlapped)
{
    double moving_s = moved_bytes(cost, 0) / gpu->link_bytes_s, computing_s = 0;

    for (const struct phase *work = cost->phases; work < cost->phases + cost->phase_count; work++) {
        if (gpu_limits[work->kind].efficiency > 0)
            computing_s +=
                work->fmas *
                (type_fma_flops(type) / (gpu_limits[work->kind].efficiency * gpu->flops[type]) +
                 gpu_limits[work->kind].reads * (double)type_bytes(type) / gpu->memory_bytes_s);
    }
    return overlapped ? max_real(moving_s, computing_s) : moving_s + computing_s;
}

static double weigh(const double terms[MODEL_TERMS], const double weight[MODEL_TERMS])
{
    double seconds = 0;

    for (int i = 0; i < MODEL_TERMS; i++)
        seconds += terms[i] * weight[i];
    return seconds;
}

double model_cpu_s(const struct cpu_rates *cpu, enum type type, const struct cost *cost)
{
    double seconds = 0, terms[MODEL_TERMS];

    for (int phase = 0; phase < cost->phase_count; phase++) {
        model_cpu_terms(cpu, type, cost, phase, terms);
        seconds += weigh(terms, weights[cost->phases[phase].kind].cpu);
    }
    return seconds;
}

double model_gpu_s(const struct gpu_rates *gpu, enum type type, const struct cost *cost,
                   bool overlapped)
{
    double seconds = model_gpu_floor_s(gpu, type, cost, overlapped), terms[MODEL_TERMS];

    for (int phase = 0; phase < cost->phase_count; phase++) {
        model_gpu_terms(gpu, type, cost, phase, terms);
        seconds += weigh(terms, weights[cost->phases[phase].kind].gpu);
    }
    return seconds;
}
