/* geev and geevx. The host balances the matrix, and cuSOLVER finds the eigenvalues and the right
 * vectors. It cannot find left ones: they are the rows of the inverse of the right ones. */
#include <math.h>

#include "routines/lapack/balance.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/lu.h"

/* Up to this size (hseqr's NMIN) LAPACK gives the same bits whatever else is asked for, and its
 * own tests rely on that. So whether the GPU's answer stands must not depend on the options. */
enum { SAME_BITS_SIZE = 75 };

enum side { LEFT, RIGHT };

struct spectrum {
    struct balance balance;
    struct matrix values;     /* on the host; for a real matrix, wr and then wi */
    struct matrix vectors[2]; /* on the host, by side; of the balanced matrix, of any length */
};

static bool wants(const struct args *in, enum side side)
{
    return arg_flag(in, side == LEFT ? ARG_JOBVL : ARG_JOBVR) == 'V';
}

static struct matrix destination(const struct args *in, enum side side)
{
    int64_t n = wants(in, side) ? arg_int(in, ARG_N) : 0;

    return arg_matrix(in, side == LEFT ? ARG_VL : ARG_VR, n, n);
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);
    bool expert = arg_has(in, ARG_BALANC);
    bool vectors = wants(in, LEFT) || wants(in, RIGHT);
    double columns = type_is_complex(in->type) ? 2 : 2 + !expert + vectors;
    bool valid = arg_flag_in(in, ARG_BALANC, "NPSB") && arg_flag_in(in, ARG_SENSE, "NEVB") &&
                 arg_flag_in(in, ARG_JOBVL, "NV") && arg_flag_in(in, ARG_JOBVR, "NV") &&
                 matrix_valid(a) && matrix_valid(destination(in, LEFT)) &&
                 matrix_valid(destination(in, RIGHT));
    enum status status =
        contract_screen(in, valid, (struct workspace){.work = columns * (double)a.rows});

    if (status != STATUS_OK)
        return status;
    /* cuSOLVER cannot be told not to scale, and gives no Schur form from which to find condition
     * numbers. */
    if (expert && (arg_flag(in, ARG_BALANC) != 'B' || arg_flag(in, ARG_SENSE) != 'N' ||
                   a.rows <= SAME_BITS_SIZE))
        return STATUS_OPTION;
    cost_start(&call->cost, matrix_bytes(a),
               matrix_bytes(destination(in, LEFT)) + matrix_bytes(destination(in, RIGHT)));
    cost_add(&call->cost, PHASE_SCHUR, a.type, cost_cube(a.rows) * 5);
    if (vectors)
        cost_add(&call->cost, PHASE_SCHUR_VECTORS, a.type, cost_cube(a.rows) * 7.5);
    return STATUS_OK;
}

static struct scalar eigenvalue(const struct spectrum *spectrum, int64_t j)
{
    struct matrix values = spectrum->values;
    struct scalar value = matrix_load(values, j, 0);

    if (!type_is_complex(values.type))
        value.im = matrix_load(values, j, 1).re;
    return value;
}

/* The columns that the vector at column j takes: two, if it stands for a conjugate pair. */
static int64_t width(const struct spectrum *spectrum, int64_t j)
{
    return !type_is_complex(spectrum->values.type) && eigenvalue(spectrum, j).im != 0 ? 2 : 1;
}

static inline struct scalar component(struct matrix v, int64_t row, int64_t j, int64_t columns)
{
    struct scalar value = matrix_load(v, row, j);

    if (columns == 2)
        value.im = matrix_load(v, row, j + 1).re;
    return value;
}

static inline void set_component(struct matrix v, int64_t row, int64_t j, int64_t columns,
                                 struct scalar value)
{
    matrix_store(v, row, j, value);
    if (columns == 2)
        matrix_store(v, row, j + 1, SCALAR(value.im));
}

static struct scalar times(struct scalar a, struct scalar b)
{
    return (struct scalar){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Conjugates must be neighbours, with the positive imaginary part first. */
static void check_pairs(struct job *job, const struct spectrum *spectrum)
{
    int64_t n = spectrum->values.rows;

    for (int64_t j = 0; job_ok(job) && j < n; j += width(spectrum, j)) {
        struct scalar value = eigenvalue(spectrum, j);

        if (width(spectrum, j) == 2 &&
            (j + 1 == n || value.im < 0 || eigenvalue(spectrum, j + 1).re != value.re ||
             eigenvalue(spectrum, j + 1).im != -value.im))
            job_check(job, STATUS_INACCURATE);
    }
}

/* Divides the rows of the probes `x` that meet the vector at column j by its length, and sets those
 * of wx to W x. A pair's two rows act as one complex row, which meets the conjugate eigenvalue. */
static void weigh_probes(const struct spectrum *spectrum, enum side side, int64_t j,
                         struct matrix x, struct matrix wx)
{
    int64_t columns = width(spectrum, j);
    struct scalar w = eigenvalue(spectrum, j);
    double square = 0;

    for (int64_t row = 0; row < x.rows; row++)
        square += scalar_square(component(spectrum->vectors[side], row, j, columns));
    if ((side == LEFT) != (columns == 2))
        w = scalar_conj(w);

    double weight = isnormal(square) ? 1 / sqrt(square) : NAN;
    for (int64_t probe = 0; probe < x.cols; probe++) {
        struct scalar value = SCALAR(matrix_load(x, j, probe).re * weight);

        if (columns == 2)
            value.im = matrix_load(x, j + 1, probe).re * weight;
        set_component(matrix_transpose(x), probe, j, columns, value);
        set_component(matrix_transpose(wx), probe, j, columns, times(w, value));
    }
}

/* Estimates the root mean square of |b v - w v| / |v| over the vectors of one side, from
 * |b V x - V W x|. */
static double residual(struct job *job, const struct spectrum *spectrum, enum side side,
                       struct matrix b, struct matrix v)
{
    int64_t n = b.rows;
    struct matrix x = check_probes(job, b.type, n);
    struct matrix wx = dense_host(job, b.type, n, CHECK_PROBES);

    for (int64_t j = 0; job_ok(job) && j < n; j += width(spectrum, j))
        weigh_probes(spectrum, side, j, x, wx);

    struct matrix error = dense_product(job, side == LEFT ? matrix_adjoint(b) : b,
                                        dense_product(job, v, dense_upload(job, x)));
    dense_subtract_product(job, v, dense_upload(job, wx), error);
    return check_norm(job, error) / sqrt((double)n);
}

static void take_vectors(struct job *job, struct spectrum *spectrum, enum side side,
                         struct matrix b, struct matrix v, double tolerance)
{
    spectrum->vectors[side] = dense_fetch(job, v);
    if (!(residual(job, spectrum, side, b, v) <= tolerance))
        job_check(job, STATUS_INACCURATE);
}

static void decompose(struct job *job, struct spectrum *spectrum, struct matrix b, bool left,
                      bool right)
{
    int64_t n = b.rows;
    double norm = check_moderate(job, b);
    struct solver_call call = {SOLVER_GEEV, .vectors = left || right, .a = b};

    call.values = job_matrix(job, b.type, n, type_is_complex(b.type) ? 1 : 2);
    if (call.vectors) {
        call.a = dense_copy(job, b);
        call.v = job_matrix(job, b.type, n, n);
    }
    dense_solver(job, &call);
    check_finite(job, call.values);
    spectrum->values = dense_fetch(job, call.values);
    check_pairs(job, spectrum);
    if (call.vectors)
        take_vectors(job, spectrum, RIGHT, b, call.v, check_tolerance(b) * norm);
    /* The left residual grows with the condition of the right vectors. */
    if (left)
        take_vectors(job, spectrum, LEFT, b, lu_inverse_adjoint(job, lu_factor(job, call.v)),
                     max_real(4, sqrt((double)n)) * check_epsilon(b.type) * norm);
}

/* Undoes the balancing, and gives each vector length 1 and a real largest component. */
static void write_vectors(const struct spectrum *spectrum, enum side side, struct matrix to)
{
    const struct balance *balance = &spectrum->balance;
    struct matrix from = spectrum->vectors[side];

    for (int64_t j = 0; j < to.cols; j += width(spectrum, j)) {
        int64_t columns = width(spectrum, j);
        int64_t peak = 0;
        double peak_square = 0;
        double sum = 0;

        for (int64_t row = 0; row < to.rows; row++) {
            double scale = side == LEFT ? 1 / balance->scale[row] : balance->scale[row];
            double square = scalar_square(component(from, row, j, columns)) * scale * scale;

            sum += square;
            peak = square > peak_square ? row : peak;
            peak_square = max_real(peak_square, square);
        }

        struct scalar phase = component(from, peak, j, columns);
        double length = sqrt(scalar_square(phase)) * sqrt(sum);
        struct scalar factor = {phase.re / length, -phase.im / length};
        for (int64_t row = 0; row < to.rows; row++) {
            double scale = side == LEFT ? 1 / balance->scale[row] : balance->scale[row];
            struct scalar value = times(component(from, row, j, columns), factor);

            set_component(to, balance->order[row], j, columns,
                          (struct scalar){value.re * scale, row == peak ? 0 : value.im * scale});
        }
    }
}

static void write_values(const struct args *in, struct matrix values)
{
    contract_write_vector(in, type_is_complex(in->type) ? ARG_W : ARG_WR, values);
    if (!type_is_complex(in->type))
        contract_write_vector(in, ARG_WI, matrix_cols(values, (struct range){1, 2}));
}

/* geevx's account of the balancing, of which `b` is the result. */
static void write_balance(const struct args *in, const struct balance *balance, struct matrix b)
{
    enum type real = type_real(in->type);
    struct matrix scale = contract_vector(in, ARG_SCALE, real, b.rows);
    double norm = 0;

    for (int64_t j = 0; j < b.cols; j++) {
        bool in_core = j >= balance->core.begin && j < balance->core.end;
        double sum = 0;

        for (int64_t row = 0; row < b.rows; row++) {
            struct scalar value = matrix_load(b, row, j);

            sum += value.im == 0 ? fabs(value.re) : sqrt(scalar_square(value));
        }
        norm = max_real(norm, sum);
        matrix_store(scale, j, 0,
                     SCALAR(in_core ? balance->scale[j] : (double)balance->swaps[j] + 1));
    }
    scalar_store(real, SCALAR(norm), arg_pointer(in, ARG_ABNRM));
    arg_set_int_at(in, ARG_ILO, 0, balance->core.begin + 1);
    arg_set_int_at(in, ARG_IHI, 0, balance->core.end);
}

static void run(struct job *job, const struct args *in)
{
    struct spectrum spectrum = {.balance = balance_find(job, contract_square(in, ARG_A))};
    struct matrix host_b = balance_apply(job, &spectrum.balance);
    struct matrix b = dense_upload(job, host_b);

    job_expect(job, destination(in, LEFT));
    job_expect(job, destination(in, RIGHT));
    decompose(job, &spectrum, b, wants(in, LEFT) || b.rows <= SAME_BITS_SIZE, wants(in, RIGHT));
    job_finish(job);
    if (!job_ok(job))
        return;
    write_values(in, spectrum.values);
    write_vectors(&spectrum, LEFT, destination(in, LEFT));
    write_vectors(&spectrum, RIGHT, destination(in, RIGHT));
    if (arg_has(in, ARG_BALANC))
        write_balance(in, &spectrum.balance, host_b);
    contract_succeed(job, in, (struct workspace){0});
}

const struct family geev_family = {decode, run};
