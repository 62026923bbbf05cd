/* potrf and posv, by halves. */
#include "routines/lapack/cholesky.h"

#include "routines/blocked/blocked.h"
#include "routines/blocked/solve.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"

static void panel_run(struct job *job, const struct call *call)
{
    struct matrix host = call->operands[OPERAND_C].written;

    cholesky_commit(job, cholesky_factor(job, dense_upload(job, host), host), host);
}

/* `t` is a triangle as it is stored. */
static int64_t factor_panel(struct steps *steps, struct matrix t)
{
    static const struct routine panel = {.run = panel_run};
    struct call call = {&panel, .operands[OPERAND_C] = operand_inout(t)};
    int64_t info = 0;

    /* An upper factor is turned once more on its way back. */
    cholesky_count(&call, t,
                   steps_check_bytes(t) + (t.shape == SHAPE_UPPER ? contract_whole_bytes(t) : 0));

    void (*potrf)(const char *, int64_t *, void *, int64_t *, int64_t *, size_t) =
        steps_job(steps, "potrf", &call);
    if (potrf)
        potrf(t.shape == SHAPE_UPPER ? "U" : "L", &t.rows, t.data, &t.ld, &info, 1);
    return info;
}

/* `l` is a lower triangle. Returns info. */
static int64_t factor(struct steps *steps, struct matrix l)
{
    struct range first = dense_first(steps_split(steps, l.rows)), rest = {first.end, l.rows};

    if (range_size(rest) == 0)
        return factor_panel(steps, matrix_storage(l));

    struct matrix l11 = matrix_block(l, first, first), l22 = matrix_block(l, rest, rest);
    struct matrix l21 = matrix_shaped(matrix_block(l, rest, first), SHAPE_FULL);
    int64_t info = factor(steps, l11);
    if (info != 0)
        return info;

    /* L21 = A21 inverse(L11'), as its transpose; then A22 = A22 - L21 L21'. */
    solve_triangle(steps, matrix_adjoint(l11), false, 'T', matrix_transpose(l21));
    steps_blas(steps, &(struct blas){type_is_complex(l.type) ? BLAS_HERK : BLAS_SYRK,
                                     .alpha = SCALAR(-1), .beta = SCALAR(1), .a = l21, .c = l22});
    info = factor(steps, l22);
    return info != 0 ? first.end + info : 0;
}

int64_t blocked_cholesky(struct steps *steps, const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].written;

    /* If A = U' U, then its transpose is L L', with the transpose of U for L. */
    int64_t info = factor(steps, a.shape == SHAPE_UPPER ? matrix_transpose(a) : a);
    if (info == 0)
        solve_cholesky(steps, a, call->operands[OPERAND_B].written);
    return info;
}
