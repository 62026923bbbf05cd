/* The time of a call on either side. docs/routing.md explains the parameters and their origin. */
#include "model/model.h"

/* OpenBLAS, on the core that model_cpu_rates assumes. */
static const struct cpu_phase {
    double share;     /* of gemm's rate, at large sizes */
    double grain;     /* the columns that keep one thread busy; 0: there is only one */
    double passes;    /* over the three operands, at the speed of memory */
    double reads;     /* elements that Level 2 steps read for each multiply-add */
    double serial_ns; /* on one thread, for each multiply-add */
    double panel_ns;  /* on one thread, for each of the rows x steps elements of the panels */
    double row_ns;    /* poorly shared, for each of the steps x cols elements of the pivot rows */
    double step_us;   /* the latency of a step */
} cpu_phases[PHASE_COUNT] = {
    /* clang-format off */
    /*                            share grain passes reads  serial panel   row   step */
    [PHASE_PRODUCT]            = {0.95,   33,    2,     0,      0,    0,    0,     0},
    [PHASE_RANK_K]             = {0.77,   59,  2.3,     0,      0,    0,    0,     0},
    [PHASE_RANK_2K]            = {0.93,   30,  1.4,     0,      0,    0,    0,     0},
    [PHASE_GEMMT]              = {   1,   16,    0,  0.78,      0,    0,    0,     0},
    [PHASE_TRMM]               = {0.85,   11,    2,     0,      0, 0.37,    0,     0},
    [PHASE_TRSM]               = {0.73,  2.6,  6.2,     0,      0, 0.14,    0,     0},
    [PHASE_GEMV]               = {   1,   16,    0,     1,      0,    0,    0,     0},
    [PHASE_SYMV]               = {   1,   16,    0,   0.5,      0,    0,    0,     0},
    [PHASE_TRSV]               = {   1,    0,    0,     1,      0,    0,    0,     0},
    [PHASE_LU]                 = {   1,   16,  4.3,     0,      0, 0.79,  3.7,   1.2},
    [PHASE_CHOLESKY]           = {0.63,   16,    0,     0,      0,  1.1,    0,  0.52},
    [PHASE_PIVOTED_CHOLESKY]   = { 0.5,   16,    0,  0.07,      0,   10,    0,   0.5},
    [PHASE_LDL]                = { 0.5,   16,    0,  0.07,      0,    9,    0,   0.5},
    [PHASE_SOLVE]              = {0.68,  7.4,  2.8,     0,      0,    0,  1.1, 0.086},
    [PHASE_SOLVE_LU]           = {0.67,   11,  2.4,     0,      0,    0,    3,  0.22},
    [PHASE_SOLVE_LDL]          = {   1,    1,    0,     1,      0,    0,    0,   0.3},
    [PHASE_SOLVE_SVD]          = {0.55,   16,    0,     0,   0.25,  120,   49,     0},
    [PHASE_INVERT]             = { 0.7,   16,    0,     0,      0, 0.57,    0,  0.63},
    [PHASE_INVERT_LU]          = {0.64,   16,    0,     0,      0,    3,    0,   1.4},
    [PHASE_INVERT_LDL]         = {   1,   16,    0,   0.5,      0,    6,    0,     2},
    [PHASE_NORM]               = {   1,    0,    0,  0.45,    0.3,    0,    0,     0},
    [PHASE_CONDITION_LDL]      = {   1,    0,    0,     1,      0,    0,    0,  0.45},
    [PHASE_CONDITION]          = {   1,    0,    0,  0.45,      0,    0,    0,  0.45},
    [PHASE_QR]                 = { 0.7,   16,    4,     0,      0,  8.3,  5.8,   2.1},
    [PHASE_LQ]                 = {0.66,   16,    0,     0,   0.21,   44,    0,     0},
    [PHASE_PIVOTED_QR]         = { 0.7,   16,    0,   0.5,      0,    8,    0,     4},
    [PHASE_FORM_Q]             = {   1,   16,    0, 0.096,      0,  5.1,  3.5,   1.9},
    [PHASE_APPLY_Q]            = {0.67,  4.6,  4.7,     0,  0.011,    0,  3.1,     1},
    [PHASE_LINPACK_QR]         = {   1,    0,    0,  0.25,      0,    1,    0,     0},
    [PHASE_LINPACK_Q]          = {   1,    0,    0,  0.25,      0,    0,    0,     0},
    [PHASE_REDUCE_PAIR]        = {0.91,   16,    0,     0,      0,   22,    0,  0.95},
    [PHASE_TRIDIAGONAL]        = {0.87,   16,    0,  0.16,  0.013,   20,    0,   1.4},
    [PHASE_SYMMETRIC_VECTORS]  = {   1,   16,    0,     0,      0,   30,    0,     0},
    [PHASE_SELECTED_VECTORS]   = {0.81,   16,    0,     0,  0.034,   48,    0,     0},
    [PHASE_BIDIAGONAL]         = {0.67,   16,    0,     0,      0,   66,    0,   1.9},
    [PHASE_SINGULAR_VECTORS]   = {0.82,   16,    0,     0,  0.015,   15,    0,   1.9},
    [PHASE_ROTATIONS]          = {   1,   16,    0,     0,   0.48,    0,    0,     0},
    [PHASE_HESSENBERG]         = { 0.7,   16,    0,   0.2,      0,   25,    0,     4},
    [PHASE_SYLVESTER]          = {   1,    0,    0,     0,    0.5,    0,    0,     0},
    [PHASE_SCHUR]              = {0.77,   16,    0,     0,  0.041,  270,    0,     0},
    [PHASE_SCHUR_VECTORS]      = {0.76,   16,    0,     0, 0.0011,  130,    0,     2},
    [PHASE_QZ]                 = {   1,    0,    0,     0,    0.1,  100,    0,     0},
    /* clang-format on */
};

/* An H100. It always computes singular vectors, with the values, and makes no rotations. */
static const struct gpu_phase {
    double share, reads; /* as above */
    double passes;       /* over the rows x cols matrix, in the card's memory */
    double start_us;     /* launches, waits and checks */
    double step_us;      /* the latency of a step, */
    double word_us;      /* and what it grows by with each 8 bytes of an element */
} gpu_phases[PHASE_COUNT] = {
    /* clang-format off */
    /*                             share reads passes start step  word */
    [PHASE_PRODUCT]            = { 0.95,    0,    0,    0,    0,    0},
    [PHASE_RANK_K]             = { 0.85,    0,    0,    0,    0,    0},
    [PHASE_RANK_2K]            = { 0.85,    0,    0,   13,    0,    0},
    [PHASE_GEMMT]              = { 0.85,    0,    0,    0,    0,    0},
    [PHASE_TRMM]               = {  0.8,    0,    0,    0, 0.07,    0},
    [PHASE_TRSM]               = {  0.8,    0,    0,    0, 0.29,    0},
    [PHASE_GEMV]               = {    1,    1,    0,    0,    0,    0},
    [PHASE_SYMV]               = {    1,  0.7,    0,    0,    0,    0},
    [PHASE_TRSV]               = {    1,    1,    0,    0, 0.06,    0},
    [PHASE_LU]                 = { 0.45,    0,   44,  100,  2.2,    0},
    [PHASE_CHOLESKY]           = {  0.8,    0,    0,   45, 0.51, 0.16},
    [PHASE_PIVOTED_CHOLESKY]   = {  0.4, 0.05,    0,  200,   13,  1.5},
    [PHASE_LDL]                = {  0.4, 0.05,    0,  300,   17,    2},
    [PHASE_SOLVE]              = {  0.6,    0,    0,   64, 0.17, 0.24},
    [PHASE_SOLVE_LU]           = {  0.6,    0,   93,   75, 0.61,  0.5},
    [PHASE_SOLVE_LDL]          = {  0.6,    0,    0,  200, 0.25, 0.15},
    [PHASE_SOLVE_SVD]          = {  0.6,    0,    0,  400,    5,    0},
    [PHASE_INVERT]             = {  0.3,    0,    0,   56, 0.34, 0.11},
    [PHASE_INVERT_LU]          = {  0.3,    0,    0,   75,  1.2, 0.34},
    [PHASE_INVERT_LDL]         = { 0.14,    0,    0,  600,  1.4,  0.3},
    [PHASE_NORM]               = {    1,    1,    0,   60,  0.3,    0},
    [PHASE_CONDITION_LDL]      = {    1,    1,    0,  400,  1.2,  0.5},
    [PHASE_CONDITION]          = {    1,    1,    0,  170, 0.38, 0.51},
    [PHASE_QR]                 = { 0.45,    0,   80,  160,  3.7, 0.67},
    [PHASE_LQ]                 = { 0.45,    0,   65,  100,  5.3,    0},
    [PHASE_PIVOTED_QR]         = { 0.45,    0,   80,  500,  3.7, 0.67},
    [PHASE_GRAM]               = {  0.5, 0.02,    0,  200,   12,  1.5},
    [PHASE_FORM_Q]             = {  0.5,    0,    0,  140,  0.3, 0.24},
    [PHASE_APPLY_Q]            = {  0.5,    0,   53,  160, 0.48,    0},
    [PHASE_LINPACK_QR]         = { 0.45,    0,  100,  400,  3.7, 0.67},
    [PHASE_LINPACK_Q]          = {  0.5,    0,   53,  300, 0.48,    0},
    [PHASE_REDUCE_PAIR]        = {  0.5,    0,    0,    0,    0,  1.4},
    [PHASE_TRIDIAGONAL]        = {  0.4, 0.35,    0,    0,  6.8,  1.8},
    [PHASE_SYMMETRIC_VECTORS]  = {  0.4, 0.02,    0,  590,    0,    0},
    [PHASE_SELECTED_VECTORS]   = {  0.4, 0.02,    0,  570,    0,    0},
    [PHASE_BIDIAGONAL]         = {0.045, 0.32,    0,  430,   23,    7},
    [PHASE_HESSENBERG]         = {  0.4,  0.3,    0,  300,   36,    2},
    [PHASE_SYLVESTER]          = {  0.5,    0,12000,  400,    6,    0},
    [PHASE_SCHUR]              = {  0.3,  1.7,    0,    0,   92,   69},
    [PHASE_SCHUR_VECTORS]      = {  0.3,  0.2,    0,    0,    0,   23},
    [PHASE_QZ]                 = {  0.3,  0.5,    0, 1000,   95,   92},
    /* clang-format on */
};

double model_cpu_phase_s(const struct cpu_rates *cpu, enum type type, const struct phase *phase)
{
    /* A thread is woken only for SHARE_S of work. Operands in the cache are read twice as fast. */
    static const double SHARE_S = 35e-6, WAKE_S = 10e-6, CACHE_BYTES = 32 << 20;

    /* Only OpenBLAS builds gemmt from gemv. */
    const struct cpu_phase *is =
        &cpu_phases[phase->kind == PHASE_GEMMT && !cpu->is_openblas ? PHASE_RANK_K : phase->kind];

    if (is->share == 0) /* only the card has such work */
        return 0;

    double m = phase->rows, n = phase->cols, k = phase->steps, fmas = phase->fmas;
    double core_s = fmas * type_fma_flops(type) / cpu->core_flops[type];
    double fed = is->grain > 0 ? min_real(n / is->grain, core_s / SHARE_S) : 1;
    double busy = min_real(max_real(fed, 1), cpu->threads);

    double bytes = (double)type_bytes(type), held = (m * n + m * k + n * k) * bytes;
    double read_bytes = fmas * (is->passes * (1 / m + 1 / n + 1 / k) + is->reads) * bytes;
    double memory_s = read_bytes / min_real(cpu->core_bytes_s * busy, cpu->all_bytes_s) *
                      (held + CACHE_BYTES / 2) / (held + CACHE_BYTES);

    /* A panel is at most 64 wide. Scalar code slows with wider elements, by less than gemm does. */
    double panel_ns = is->panel_ns * m * k * (min_real(k, 64) + 16) / (64 + 16);
    double row_ns = is->row_ns * k * n / __builtin_sqrt(busy);
    double serial_ns = (is->serial_ns * fmas + panel_ns + row_ns) *
                       (type_real(type) == TYPE_D ? 1.4 : 1) * (type_is_complex(type) ? 2.5 : 1);

    /* What more than 16 threads cost was not measured. */
    double met = min_real(busy, 16);
    double latency_s = 1e-6 * is->step_us * k * __builtin_sqrt(met) + WAKE_S * (met - 1);

    return core_s / (is->share * busy) + memory_s + (1e-9 * serial_ns + latency_s) / cpu->pace;
}

double model_gpu_s(const struct gpu_rates *gpu, const struct cost *cost, bool overlapped)
{
    double bytes_up = cost->bytes_up - (overlapped ? 0 : cost->bytes_kept);

    /* The host's threads fill the first slot and drain the last one while nothing else moves. */
    double latency_s =
        gpu->call_s + 24e-9 * __builtin_sqrt(bytes_up) + 68e-9 * __builtin_sqrt(cost->bytes_down);
    double copying_s = (bytes_up + cost->bytes_down) / gpu->link_bytes_s, computing_s = 0;
    double bytes = (double)type_bytes(cost->type);

    for (const struct phase *at = cost->phases; at < cost->phases + cost->phase_count; at++) {
        const struct gpu_phase *is = &gpu_phases[at->kind];

        if (is->share == 0)
            continue;

        /* A warp's 32 threads are spent on a thin matrix too. */
        double elements = is->reads * at->fmas + is->passes * (at->rows + 32) * (at->cols + 32);
        computing_s +=
            at->fmas * type_fma_flops(cost->type) / (is->share * gpu->flops[cost->type]) +
            elements * bytes / gpu->memory_bytes_s;
        latency_s += 1e-6 * (is->start_us + at->steps * (is->step_us + is->word_us * bytes / 8));
    }
    return latency_s + (overlapped ? max_real(copying_s, computing_s) : copying_s + computing_s);
}

double model_gpu_waits(const struct cost *cost)
{
    static const double WAIT_US = 30; /* of a phase's start, on a free card */
    double waits = 1;

    for (const struct phase *at = cost->phases; at < cost->phases + cost->phase_count; at++)
        waits += 1 + gpu_phases[at->kind].start_us / WAIT_US;
    return waits;
}
