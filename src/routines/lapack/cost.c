#include "routines/lapack/cost.h"

#include "base/arith.h"

/* How a step runs on each side. An efficiency of zero means that it adds no Level 3 work there. */
struct model {
    double cpu_efficiency;
    double cpu_serial_per_element; /* flops in panels and iterations, for 64 columns or more */
    double cpu_serial_per_fma;
    double cpu_reads_per_fma; /* elements, at the memory's speed */
    double gpu_efficiency;
    double gpu_reads_per_fma;
    double gpu_passes; /* over the matrix, for panels, checks and transposes */
    double gpu_column_us;
};

/* Fitted to double precision at n = 1024 to 8192, on an H100 (57 TFLOP/s, 2.5 TB/s) and 16 cores
 * with OpenBLAS (950 GFLOP/s, 100 GB/s, 4 GFLOP/s serial). */
static const struct model models[STEP_COUNT] = {
    /* clang-format off */
    [STEP_LU]                = {0.50,   12, 0,    0,    0.35,    0,  2,  2.7},
    [STEP_CHOLESKY]          = {0.50,   12, 0,    0,    0.80,    0,  2,  0.5},
    [STEP_SOLVE]             = {0.60,  0.5, 0,    0,    0.55,    0,  3, 0.25},
    [STEP_INVERT]            = {0.30,   12, 0,    0,    0.30,    0,  6,  0.5},
    [STEP_QR]                = {0.25,   64, 0,    0,    0.45,    0, 16,  4.8},
    [STEP_REFLECT]           = {0.25,   32, 0,    0,    0.40,    0,  4,  1.5},
    [STEP_TRIDIAGONAL]       = {0.25,  100, 0, 0.25,    0.40, 0.25,  2,    8},
    [STEP_SYMMETRIC_VECTORS] = {0.25,  200, 0,    0,    0.40, 0.05,  2,    3},
    [STEP_BIDIAGONAL]        = {0.25,   40, 0,  0.5,   0.045,  0.3,  8,   33},
    [STEP_SINGULAR_VECTORS]  = {0.10,  300, 0,    0,       0,    0,  0,    0},
    [STEP_ROTATIONS]         = {   0,    0, 2,    0,       0,    0,  0,    0},
    [STEP_SCHUR]             = {0.50, 1700, 0, 0.07,    0.30, 0.38,  2,  200},
    [STEP_SCHUR_VECTORS]     = {0.50, 1000, 0,    0,    0.30, 0.38,  2,   20},
    /* clang-format on */
};

/* Each step ends with a few waits for the device. */
static const double STEP_LATENCY_S = 100e-6;

/* The efficiency at which `flops` more take as long as they and the earlier ones do together. */
static double blend(double earlier_flops, double earlier, double flops, double efficiency)
{
    return (earlier_flops + flops) /
           (earlier_flops / earlier + (efficiency > 0 ? flops / efficiency : 0));
}

void cost_start(struct cost *cost, double bytes_up, double bytes_down)
{
    *cost = (struct cost){
        .bytes_up = bytes_up, .bytes_down = bytes_down, .cpu_efficiency = 1, .gpu_efficiency = 1};
}

void cost_add(struct cost *cost, enum step step, struct matrix a, double fmas)
{
    const struct model *model = &models[step];
    double columns = (double)min_int(a.rows, a.cols);
    double flops = fmas * type_fma_flops(a.type);
    double fma_bytes = fmas * (double)type_bytes(a.type);
    double serial = model->cpu_serial_per_element * matrix_elements(a) * min_real(columns / 64, 1);

    if (flops <= 0)
        return;
    cost->cpu_efficiency = blend(cost->flops, cost->cpu_efficiency, flops, model->cpu_efficiency);
    cost->gpu_efficiency = blend(cost->flops, cost->gpu_efficiency, flops, model->gpu_efficiency);
    cost->flops += flops;
    /* Serial complex code has four times the flops, at twice the rate. */
    cost->cpu_serial_flops +=
        (serial + model->cpu_serial_per_fma * fmas) * (type_is_complex(a.type) ? 2 : 1);
    cost->cpu_streamed_bytes += model->cpu_reads_per_fma * fma_bytes;
    cost->gpu_streamed_bytes +=
        model->gpu_reads_per_fma * fma_bytes + model->gpu_passes * matrix_bytes(a);
    cost->gpu_latency_s += STEP_LATENCY_S + model->gpu_column_us * 1e-6 * columns;
}

double cost_elimination(struct matrix a)
{
    double shorter = (double)min_int(a.rows, a.cols);

    return shorter * shorter * ((double)max_int(a.rows, a.cols) / 2 - shorter / 6);
}

void cost_add_reflections(struct cost *cost, struct matrix a, int64_t vectors)
{
    double count = (double)min_int(a.rows, a.cols);

    cost_add(cost, STEP_REFLECT, a,
             (2 * (double)max_int(a.rows, a.cols) - count) * count * (double)vectors);
}

void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors)
{
    int64_t n = min_int(a.rows, a.cols);
    struct matrix square = matrix_make(a.type, a.data, n, n, a.ld);

    if (a.rows != a.cols) {
        cost_add(cost, STEP_QR, a, 2 * cost_elimination(a));
        cost_add_reflections(cost, a, reflected);
    }
    cost_add(cost, STEP_BIDIAGONAL, square, cost_cube(n) * 4 / 3);
    if (vectors)
        cost_add(cost, STEP_SINGULAR_VECTORS, square, cost_cube(n) * 3.5);
}
