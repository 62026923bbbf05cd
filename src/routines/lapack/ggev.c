/* ggev, as the eigenproblem of inverse(B) A. That is as accurate as the QZ algorithm if B is well
 * conditioned, as a mass matrix is. The residuals in A and B themselves decide. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "routines/lapack/balance.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/geev.h"
#include "routines/lapack/lu.h"
#include "routines/lapack/residual.h"

/* |A v - w B v| / ((|A| + |w| |B|) |v|) may be so many eps: in the root mean square, and for any
 * one vector. QZ's is about 1. */
static const double MEAN_EPSILONS = 8, MOST_EPSILONS = 20;

/* The products of so many probes with a vector give its length within about a quarter. */
enum { PROBES = 32 };

struct pair {
    struct matrix a, b;
    double a_norm, b_norm;
};

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);
    struct spectrum result = geev_destination(in);
    bool vectors =
        !matrix_is_empty(result.vectors[LEFT]) || !matrix_is_empty(result.vectors[RIGHT]);
    double least = (type_is_complex(in->type) ? 2 : 8) * (double)a.rows;

    call->operands[OPERAND_A] = (struct operand){a, result.vectors[LEFT]};
    call->operands[OPERAND_B].read = contract_square(in, ARG_B);
    call->operands[OPERAND_C].written = result.vectors[RIGHT];
    cost_add_square(&call->cost, PHASE_QZ, vectors ? 23 : 15, a.rows);
    contract_needs(call, 8 * matrix_bytes(a), SOLVER_GEEV, a);
    call->solver.vectors = true;
    return contract_screen(call, (struct workspace){.work = least}) ?: contract_unless_tiny(a.rows);
}

/* probes' m v, on the host. Of a left vector, it is probes' m' v. */
static struct matrix sketch(struct job *job, struct matrix probes, struct matrix m, enum side side,
                            struct matrix v)
{
    struct matrix rows = dense_product(job, matrix_adjoint(probes), geev_from_side(m, side).m);

    return dense_fetch(job, dense_product(job, rows, v));
}

/* Each vector has its own test, since a mean would hide one that is sqrt(n) times as far off. */
static void check_vectors(struct job *job, const struct pair *p, const struct spectrum *spectrum,
                          enum side side, struct matrix v)
{
    struct matrix probes = dense_upload(job, check_probes(job, v.type, v.rows, PROBES));
    struct matrix av = sketch(job, probes, p->a, side, v), bv = sketch(job, probes, p->b, side, v);
    double all_squares = 0;

    for (int64_t j = 0; job_ok(job) && j < v.cols; j += spectrum_width(spectrum, j)) {
        int64_t width = spectrum_width(spectrum, j);
        struct scalar w = scalar_conj_if(side == LEFT, spectrum_value(spectrum, j));
        struct matrix own = matrix_cols(spectrum->vectors[side], (struct range){j, j + width});
        double size = (p->a_norm + sqrt(scalar_square(w)) * p->b_norm) * sqrt(factor_squares(own));
        double squares = isnormal(size) ? 0 : NAN;

        for (int64_t i = 0; i < PROBES; i++) {
            struct scalar error = scalar_minus(spectrum_load(av, i, j, width),
                                               scalar_times(w, spectrum_load(bv, i, j, width)));

            squares += scalar_square(scalar_over(error, SCALAR(size)));
        }
        residual_check(job, sqrt(squares), MOST_EPSILONS * check_epsilon(v.type));
        all_squares += squares * (double)width;
    }
    residual_check(job, sqrt(all_squares / (double)v.cols), MEAN_EPSILONS * check_epsilon(v.type));
}

/* The right vectors are always found, since nothing else can show that the values are accurate. */
static struct spectrum decompose(struct job *job, const struct pair *p, bool left)
{
    struct matrix inverse =
        lu_inverse_adjoint(job, lu_factor(job, dense_copy(job, matrix_adjoint(p->b))));
    struct matrix c = dense_product(job, inverse, p->a);

    /* An ill-conditioned B shows here, before the long part. */
    residual_check(
        job,
        residual_of(job, identity_solution(factor_plain(p->a), 'N', TERM(factor_plain(p->b)), c),
                    residual_probes(job, c.type, c.cols), 0),
        check_tolerance(c));

    struct spectrum spectrum = geev_decompose(job, c, left, true);
    if (!job_ok(job))
        return spectrum;
    job_upload(job, spectrum.vectors[RIGHT], c);
    check_vectors(job, p, &spectrum, RIGHT, c);
    if (left) {
        job_upload(job, spectrum.vectors[LEFT], c);
        c = dense_product(job, matrix_adjoint(inverse), c);
        job_download(job, c, spectrum.vectors[LEFT]);
        check_vectors(job, p, &spectrum, LEFT, c);
    }
    return spectrum;
}

/* LAPACK's alpha and beta are at most as large as A and B. A power of two keeps their quotient. */
static double divisor_for(const struct pair *p, struct scalar value)
{
    double size = min_real(p->b_norm, p->a_norm / scalar_size(value)) / sqrt((double)p->a.rows);
    uint64_t bits;

    memcpy(&bits, &size, sizeof bits);
    bits &= UINT64_MAX << 52;
    memcpy(&size, &bits, sizeof size);
    return size;
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct spectrum result = geev_destination(in);
    struct balance balance = {.a = contract_square(in, ARG_A)};
    int64_t n = balance.a.rows;
    void *room = job_host_memory(job, BALANCE_ROW_BYTES * n);

    /* The CPU reads off the eigenvalues of triangles. */
    if (!room || !job_check(job, balance_find(&balance, room)))
        return;

    struct pair p = {.a = dense_upload(job, balance.a)};
    p.b = dense_upload(job, contract_square(in, ARG_B));
    p.a_norm = check_moderate(job, p.a);
    p.b_norm = check_moderate(job, p.b);

    struct spectrum found =
        decompose(job, &p, !matrix_is_empty(result.vectors[LEFT]) || n <= GEEV_SAME_BITS_SIZE);
    if (!job_ok(job))
        return;
    for (int64_t j = 0; j < n; j++) {
        struct scalar value = spectrum_value(&found, j);
        double divisor = divisor_for(&p, value);

        matrix_store(result.divisors, j, 0, SCALAR(divisor));
        matrix_store(result.values, j, 0, (struct scalar){value.re * divisor, value.im * divisor});
        if (!type_is_complex(in->type))
            matrix_store(result.imaginary, j, 0, SCALAR(value.im * divisor));
    }
    for (enum side side = LEFT; side <= RIGHT; side++) {
        if (!matrix_is_empty(result.vectors[side]))
            matrix_copy(found.vectors[side], result.vectors[side]);
    }
    spectrum_normalize(&result, room);
    contract_succeed(job, in, (struct workspace){0});
}

static struct identity pencil(struct matrix a, struct matrix b, struct matrix v,
                              const struct spectrum *spectrum, enum side side)
{
    struct identity is =
        identity_invariant(geev_from_side(a, side), v, geev_diagonal(spectrum, side));

    is.right[0] = TERM(geev_from_side(b, side), factor_plain(v), geev_diagonal(spectrum, side));
    return is;
}

static bool check(const struct result *result)
{
    struct spectrum given = geev_destination(result->in), quotients = given;
    struct matrix a = result->a.before, b = result->b.before;
    int64_t n = a.rows;
    char *room = malloc((size_t)(2 * n * type_bytes(a.type)));
    bool holds = room && spectrum_is_well_formed(&given);
    double largest = 0;

    quotients.values.data = room;
    quotients.imaginary.data = holds ? room + n * type_bytes(a.type) : NULL;
    for (int64_t j = 0; holds && j < n; j++) {
        struct scalar value = spectrum_eigenvalue(&given, j);

        matrix_store(quotients.values, j, 0, value);
        if (!type_is_complex(a.type))
            matrix_store(quotients.imaginary, j, 0, SCALAR(value.im));
        largest = max_real(largest, scalar_size(value));
    }

    double scale = (sqrt(factor_squares(a)) + largest * sqrt(factor_squares(b))) * sqrt((double)n);
    for (enum side side = LEFT; side <= RIGHT; side++)
        holds =
            holds &&
            (matrix_is_empty(given.vectors[side]) ||
             probe_normwise(&result->probe, scale,
                            identity_adjoint(pencil(a, b, given.vectors[side], &quotients, side))));
    free(room);
    return holds;
}

const struct routine ggev_routine = {
    decode, {&job_method}, run, check, .normalize = geev_normalize};
