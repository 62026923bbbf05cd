/* geev and geevx. The host balances the matrix, and cuSOLVER finds the eigenvalues and the right
 * vectors. It cannot find left ones: they are the rows of the inverse of the right ones. */
#include "routines/lapack/geev.h"

#include <math.h>
#include <stdlib.h>

#include "routines/lapack/balance.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/lu.h"
#include "routines/lapack/residual.h"
#include "routines/lapack/scales.h"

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

    call->operands[OPERAND_A].read = a;
    call->operands[OPERAND_B].written = destination(in, LEFT);
    call->operands[OPERAND_C].written = destination(in, RIGHT);

    enum status status = contract_screen(call, (struct workspace){.work = columns * (double)a.rows})
                             ?: contract_unless_tiny(a.rows);
    if (status != STATUS_OK)
        return status;
    /* cuSOLVER cannot be told not to scale, and gives no Schur form from which to find condition
     * numbers. */
    if (expert && (arg_flag(in, ARG_BALANC) != 'B' || arg_flag(in, ARG_SENSE) != 'N' ||
                   a.rows <= GEEV_SAME_BITS_SIZE))
        return STATUS_OPTION;
    cost_add_square(&call->cost, PHASE_SCHUR, 5, a.rows);
    cost_add_square(&call->cost, PHASE_SCHUR_VECTORS, vectors ? 7.5 : 0, a.rows);
    contract_needs(call, (2 + vectors) * matrix_bytes(a), SOLVER_GEEV, a);
    call->solver.vectors = vectors;
    return STATUS_OK;
}

struct factor geev_diagonal(const struct spectrum *spectrum, enum side side)
{
    struct factor w = {FORM_DIAGONAL, spectrum->values, .adjoint = side == LEFT};

    if (!type_is_complex(w.m.type))
        w.extra = spectrum->imaginary;
    return w;
}

struct factor geev_from_side(struct matrix a, enum side side)
{
    return factor_plain(side == LEFT ? matrix_adjoint(a) : a);
}

/* Probes that weigh each vector as if its length were 1. */
static struct matrix weighted_probes(struct job *job, const struct spectrum *spectrum,
                                     enum side side)
{
    struct matrix v = spectrum->vectors[side];
    struct matrix probes = check_probes(job, v.type, v.rows, RESIDUAL_PROBES);

    for (int64_t j = 0; job_ok(job) && j < v.rows; j += spectrum_width(spectrum, j)) {
        struct range cols = {j, j + spectrum_width(spectrum, j)};
        double square = factor_squares(matrix_cols(v, cols));
        double weight = isnormal(square) ? 1 / sqrt(square) : NAN;

        for (int64_t row = cols.begin; row < cols.end; row++) {
            for (int64_t col = 0; col < probes.cols; col++)
                matrix_store(probes, row, col, SCALAR(matrix_load(probes, row, col).re * weight));
        }
    }
    return dense_upload(job, probes);
}

/* Fetches the vectors, and tests the root mean square of |b v - w v| / |v| over them. */
static bool take_vectors(struct job *job, struct spectrum *spectrum, enum side side,
                         struct matrix b, struct matrix v, double tolerance)
{
    spectrum->vectors[side] = dense_fetch(job, v);

    struct identity is =
        identity_invariant(geev_from_side(b, side), v, geev_diagonal(spectrum, side));
    return residual_of(job, is, weighted_probes(job, spectrum, side),
                       check_norm(job, b) * sqrt((double)b.rows)) <= tolerance;
}

/* Without vectors, all that can be tested is that the values and their squares add up to the traces
 * of b and b^2. The latter's real part is 2 |(b + b') / 2|^2 - |b|^2. */
static bool has_traces(struct job *job, const struct spectrum *spectrum, struct matrix b,
                       double norm)
{
    int mark = job_mark(job);
    struct matrix diagonal = dense_fetch(job, dense_diagonal(b));
    double half = check_norm(job, dense_hermitian_part(job, b));
    double second = 2 * half * half - norm * norm, sizes = norm;
    struct scalar first = {0};

    for (int64_t j = 0; job_ok(job) && j < b.rows; j++) {
        struct scalar value = spectrum_value(spectrum, j), entry = matrix_load(diagonal, j, 0);

        first = (struct scalar){first.re + entry.re - value.re, first.im + entry.im - value.im};
        second -= scalar_times(value, value).re;
        sizes += scalar_size(value);
    }
    job_release(job, mark);
    return scalar_size(first) <= check_tolerance(b) * sizes &&
           fabs(second) <= 2 * check_tolerance(b) * norm * norm;
}

/* cuSOLVER 12.0's QR sweep in complex double runs an illegal instruction where it meets two zeros
 * in a row on the diagonal, as it does for a permutation. That ends every context of the process on
 * the card. So the diagonal is shifted by just enough to outlast rounding, which costs no digit
 * unless the rows' scales are far apart. */
static double safe_shift(struct job *job, struct matrix b)
{
    if (b.type != TYPE_Z)
        return 0;

    struct matrix diagonal = dense_fetch_later(job, dense_diagonal(b));
    struct scales rows = scales_of_rows(job, b);
    double shift = 0x1p-40 * rows.largest, least = INFINITY;

    for (int64_t i = 0; job_ok(job) && i < b.rows; i++)
        least = min_real(least, scalar_size(matrix_load(diagonal, i, 0)));

    /* Either is at most the scale of a graded matrix's smallest eigenvalue. */
    if (shift > 0x1p4 * max_real(least, rows.smallest * (rows.smallest / rows.largest)))
        job_check(job, STATUS_RANGE);
    return shift;
}

static enum status attempt(struct job *job, struct spectrum *spectrum,
                           const struct solver_call *call, struct matrix b, double norm,
                           double shift)
{
    job_copy(job, b, call->a);
    dense_shift(job, SCALAR(shift), call->a);
    if (dense_try_solver(job, call) != 0)
        return STATUS_INFO;

    struct matrix values = dense_fetch(job, call->values);
    if (!job_ok(job))
        return STATUS_OK;
    spectrum->values = matrix_cols(values, dense_first(1));
    spectrum->imaginary = matrix_cols(values, (struct range){1, values.cols});
    for (int64_t j = 0; j < b.rows; j++) {
        struct scalar value = matrix_load(values, j, 0);

        matrix_store(values, j, 0, (struct scalar){value.re - shift, value.im});
    }

    bool holds =
        spectrum_is_well_formed(spectrum) && has_traces(job, spectrum, b, norm) &&
        (!call->vectors || take_vectors(job, spectrum, RIGHT, b, call->v, check_tolerance(b)));
    return holds ? STATUS_OK : STATUS_INACCURATE;
}

struct spectrum geev_decompose(struct job *job, struct matrix b, bool left, bool right)
{
    int64_t n = b.rows;
    double norm = check_moderate(job, b), root = sqrt((double)n);
    struct solver_call call = {SOLVER_GEEV, .vectors = left || right,
                               .a = job_matrix(job, b.type, n, n)};
    struct spectrum spectrum = {0};

    call.values = job_matrix(job, b.type, n, type_is_complex(b.type) ? 1 : 2);
    call.v = job_matrix(job, b.type, n, call.vectors ? n : 0);

    /* A large shift keeps rounding errors from shrinking until they underflow. It would swamp the
     * small values of a graded matrix. */
    enum status verdict = attempt(job, &spectrum, &call, b, norm, safe_shift(job, b));
    if (verdict != STATUS_OK && scales_of_rows(job, b).small_rows == 0)
        verdict = attempt(job, &spectrum, &call, b, norm, norm / root / 7);
    job_check(job, verdict);

    /* The left residual grows with the condition of the right vectors. */
    if (left &&
        !take_vectors(job, &spectrum, LEFT, b, lu_inverse_adjoint(job, lu_factor(job, call.v)),
                      max_real(4, root) * check_epsilon(b.type)))
        job_check(job, STATUS_INACCURATE);
    return spectrum;
}

static void write_unbalanced(const struct balance *balance, enum side side, struct matrix from,
                             struct matrix to)
{
    for (int64_t j = 0; j < to.cols; j++) {
        for (int64_t row = 0; row < to.rows; row++) {
            double scale = side == LEFT ? 1 / balance->scale[row] : balance->scale[row];
            struct scalar value = matrix_load(from, row, j);

            matrix_store(to, balance->order[row], j,
                         (struct scalar){value.re * scale, value.im * scale});
        }
    }
}

struct spectrum geev_destination(const struct args *in)
{
    int64_t n = arg_int(in, ARG_N);
    struct spectrum spectrum = {
        contract_vector(in, type_is_complex(in->type) ? ARG_W : ARG_WR, in->type, n),
        .vectors = {destination(in, LEFT), destination(in, RIGHT)}};

    if (!type_is_complex(in->type))
        spectrum.imaginary = contract_vector(in, ARG_WI, in->type, n);
    if (arg_has(in, ARG_BETA))
        spectrum.divisors = contract_vector(in, ARG_BETA, in->type, n);
    return spectrum;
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

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct balance balance = {.a = contract_square(in, ARG_A)};
    void *room = job_host_memory(job, BALANCE_ROW_BYTES * balance.a.rows);

    if (!room || !job_check(job, balance_find(&balance, room)))
        return;

    struct matrix host_b = balance_apply(job, &balance), b = dense_upload(job, host_b);
    struct spectrum result = geev_destination(in);
    int64_t *places = job_host_memory(job, 2 * b.rows * (int64_t)sizeof *places);

    struct spectrum found =
        geev_decompose(job, b, wants(in, LEFT) || b.rows <= GEEV_SAME_BITS_SIZE, wants(in, RIGHT));
    job_finish(job);
    if (!job_ok(job))
        return;
    contract_write_vector(in, type_is_complex(in->type) ? ARG_W : ARG_WR, found.values);
    if (!type_is_complex(in->type))
        contract_write_vector(in, ARG_WI, found.imaginary);
    for (enum side side = LEFT; side <= RIGHT; side++)
        write_unbalanced(&balance, side, found.vectors[side], result.vectors[side]);
    spectrum_normalize(&result, places);
    if (arg_has(in, ARG_BALANC))
        write_balance(in, &balance, host_b);
    contract_succeed(job, in, (struct workspace){0});
}

void geev_normalize(const struct call *call)
{
    struct spectrum spectrum = geev_destination(call->in);
    int64_t *places = malloc(2 * (size_t)spectrum.values.rows * sizeof *places);

    if (places && spectrum_is_well_formed(&spectrum))
        spectrum_normalize(&spectrum, places);
    free(places);
}

/* Residuals are small for the balanced matrix. Undoing its scaling can enlarge them this much. */
static double balancing_spread(const struct result *result)
{
    struct balance balance = {.a = result->a.before};
    double least = INFINITY, most = 0;

    _Static_assert(BALANCE_ROW_BYTES <= PROBE_VECTORS * sizeof(struct entry), "no room");
    balance_find(&balance, result->probe.vectors);
    for (int64_t i = 0; i < balance.a.rows; i++) {
        least = min_real(least, balance.scale[i]);
        most = max_real(most, balance.scale[i]);
    }
    return most / least;
}

static bool check(const struct result *result)
{
    struct spectrum spectrum = geev_destination(result->in);
    double norm = sqrt(factor_squares(result->a.before));
    double scale =
        wants(result->in, LEFT) || wants(result->in, RIGHT) ? norm * balancing_spread(result) : 0;
    bool holds =
        spectrum_is_well_formed(&spectrum) && result_has_trace(result, spectrum.values, norm);

    for (enum side side = LEFT; side <= RIGHT; side++)
        holds =
            holds && result_is_invariant(result, scale, geev_from_side(result->a.before, side),
                                         spectrum.vectors[side], geev_diagonal(&spectrum, side));
    return holds;
}

const struct routine geev_routine = {
    decode, {&job_method}, run, check, .normalize = geev_normalize};
