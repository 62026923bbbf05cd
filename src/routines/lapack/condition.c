/* gecon, pocon, sycon, hecon and trcon. Octave, R and SciPy call them after every factorization,
 * and on the CPU their serial solves take ten times as long as the GPU's factorization did. */
#include <math.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/indefinite.h"
#include "routines/lapack/inverse_norm.h"
#include "routines/lapack/norm.h"

enum { TYPICAL_SOLVES = 5 };

/* The product of one or two triangles. */
struct triangles {
    int count;
    struct blas solves[2];
    bool of_adjoint; /* the infinity norm is the 1-norm of the adjoint */
};

static struct blas solve_with(struct matrix t, bool unit)
{
    return (struct blas){BLAS_TRSM, unit, SCALAR(1), .a = t};
}

static struct matrix solve_triangles(struct job *job, const void *factors, bool adjoint,
                                     struct matrix x)
{
    const struct triangles *t = factors;

    adjoint ^= t->of_adjoint;
    for (int i = 0; i < t->count; i++) {
        struct blas solve = t->solves[adjoint ? t->count - 1 - i : i];

        solve.a = adjoint ? matrix_adjoint(solve.a) : solve.a;
        solve.c = x;
        job_blas(job, &solve);
    }
    return x;
}

/* LAPACK takes a complex symmetric matrix for its own adjoint too. */
static struct matrix solve_ldl(struct job *job, const void *factors, bool adjoint, struct matrix x)
{
    (void)adjoint;
    return ldl_solve(job, factors, x);
}

static double given_norm(const struct args *in)
{
    return arg_scalar(in, ARG_ANORM, type_real(in->type)).re;
}

static void finish(struct job *job, const struct args *in, inverse_solver *solve,
                   const void *factors, double norm)
{
    struct matrix witness = dense_host(job, in->type, arg_int(in, ARG_N), 1);
    double estimate = inverse_norm(job, solve, factors, witness);

    if (!job_ok(job))
        return;
    scalar_store(type_real(in->type), SCALAR(1 / estimate / norm), arg_pointer(in, ARG_RCOND));

    /* LAPACK leaves this in work(n + 1 : 2 n), and its own latdf reads it from there. */
    int64_t bytes = matrix_packed_bytes(witness);
    memcpy((char *)arg_pointer(in, ARG_WORK) + bytes, witness.data, (size_t)bytes);
    contract_succeed(job, in, (struct workspace){0});
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);
    bool is_ldl = arg_has(in, ARG_IPIV), has_norm = arg_has(in, ARG_ANORM);

    call->operands[OPERAND_A].read = arg_flag(in, ARG_DIAG) == 'U' ? dense_strict(a) : a;
    cost_add(&call->cost, is_ldl ? PHASE_CONDITION_LDL : PHASE_CONDITION,
             TYPICAL_SOLVES * (double)a.rows * (double)a.rows, a.rows, 1, a.rows);
    contract_needs(call, contract_whole_bytes(a) * (is_ldl && a.shape == SHAPE_UPPER ? 2 : 1),
                   SOLVER_NONE, a);
    if (given_norm(in) < 0)
        return STATUS_INVALID;
    return contract_screen(call, (struct workspace){0})
               ?: has_norm && (given_norm(in) == 0 || !isfinite(given_norm(in))) ? STATUS_RANGE
                                                                                 : STATUS_OK;
}

static void run(struct job *job, const struct call *call)
{
    struct matrix a = check_upload(job, call->operands[OPERAND_A].read);
    struct triangles t = {2, .of_adjoint = arg_flag(call->in, ARG_NORM) == 'I'};

    if (a.shape == SHAPE_FULL) {
        t.solves[0] = solve_with(matrix_shaped(a, SHAPE_LOWER), true);
        t.solves[1] = solve_with(matrix_shaped(a, SHAPE_UPPER), false);
    } else {
        t.solves[0] = solve_with(dense_lower(a), false);
        t.solves[1] = solve_with(matrix_adjoint(dense_lower(a)), false);
    }
    check_regular(job, a);
    finish(job, call->in, solve_triangles, &t, given_norm(call->in));
}

static void ldl_condition_run(struct job *job, const struct call *call)
{
    struct ldl ldl = indefinite_upload_factors(job, call->in);

    finish(job, call->in, solve_ldl, &ldl, given_norm(call->in));
}

static void triangle_run(struct job *job, const struct call *call)
{
    struct matrix a = check_upload(job, call->operands[OPERAND_A].read);
    bool unit = arg_flag(call->in, ARG_DIAG) == 'U';
    struct triangles t = {1, {solve_with(a, unit)}, arg_flag(call->in, ARG_NORM) == 'I'};
    double norm = norm_of(job, arg_flag(call->in, ARG_NORM), a, unit);

    if (!unit)
        check_regular(job, a);
    finish(job, call->in, solve_triangles, &t, norm);
}

/* An estimate satisfies no identity. */
const struct routine condition_routine = {decode, {&job_method}, run, .small_order = 680};
const struct routine ldl_condition_routine = {
    decode, {&job_method}, ldl_condition_run, .example = indefinite_example, .small_order = 680};
const struct routine triangle_condition_routine = {
    decode, {&job_method}, triangle_run, .small_order = 680};
