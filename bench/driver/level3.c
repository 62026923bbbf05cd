/* The Level 3 routines: their operands, and the identity that a right result satisfies. */
#include <math.h>
#include <string.h>

#include "driver/problem.h"
#include "driver/vector.h"

/* An input that is rows x cols after `trans`. */
static void describe_input(struct problem *p, int index, char trans, int rows, int cols)
{
    problem_operand(p, index, trans == 'N' ? rows : cols, trans == 'N' ? cols : rows,
                    CONTENT_RANDOM, SHAPE_FULL);
}

static void describe_c(struct problem *p, enum shape shape)
{
    enum content content = p->beta == 0 ? CONTENT_NONE : CONTENT_RANDOM;

    problem_output(problem_operand(p, C, p->m, p->n, content, shape), shape);
}

static void describe_gemm(struct problem *p)
{
    describe_input(p, A, p->transa, p->m, p->k);
    describe_input(p, B, p->transb, p->k, p->n);
    describe_c(p, SHAPE_FULL);
}

static void describe_gemmt(struct problem *p)
{
    p->m = p->n;
    describe_gemm(p);
    describe_c(p, problem_triangle(p));
}

static void describe_symm(struct problem *p)
{
    problem_operand(p, A, problem_order(p), problem_order(p), CONTENT_RANDOM, problem_triangle(p));
    describe_input(p, B, 'N', p->m, p->n);
    describe_c(p, SHAPE_FULL);
}

static void describe_syrk(struct problem *p)
{
    p->m = p->n;
    if (p->transa != 'N')
        p->transa = problem_is_hermitian(p) ? 'C' : 'T';
    describe_input(p, A, p->transa, p->n, p->k);
    describe_c(p, problem_triangle(p));
}

static void describe_syr2k(struct problem *p)
{
    describe_syrk(p);
    describe_input(p, B, p->transa, p->n, p->k);
}

static void describe_triangular(struct problem *p)
{
    problem_operand(p, A, problem_order(p), problem_order(p), CONTENT_DOMINANT,
                    problem_triangle(p));
    problem_output(problem_operand(p, B, p->m, p->n, CONTENT_RANDOM, SHAPE_FULL), SHAPE_FULL);
}

/* cuBLAS's trmm is fastest with its result apart from its input. */
static void describe_trmm(struct problem *p)
{
    describe_triangular(p);
    if (p->resident) {
        p->operand[B].written = false;
        p->beta = 0;
        describe_c(p, SHAPE_FULL);
    }
}

static struct vector times_c(const struct problem *p, struct matrix c, struct vector x)
{
    if (p->operand[C].shape_written == SHAPE_FULL)
        return times(c, x);
    return times_mirrored(matrix_shaped(c, problem_triangle(p)), problem_is_hermitian(p), x);
}

/* alpha product + beta c x, with c as it was */
static struct vector expected(const struct problem *p, struct vector product, struct vector x)
{
    struct vector old = p->beta == 0 ? product : times_c(p, p->operand[C].before, x);

    return vector_combine(p->alpha, product, p->beta, old);
}

static double check_c(const struct problem *p, struct vector product, struct vector x)
{
    return vector_distance(times_c(p, p->operand[C].view, x), expected(p, product, x));
}

static struct vector times_ab(const struct problem *p, struct vector x)
{
    return times(with_op(p->operand[A].view, p->transa),
                 times(with_op(p->operand[B].view, p->transb), x));
}

static double check_gemm(const struct problem *p)
{
    struct vector x = vector_random(p->n);

    return check_c(p, times_ab(p, x), x);
}

/* Half of a product satisfies no such identity, so this samples columns, the outer two included. */
static double check_gemmt(const struct problem *p)
{
    struct matrix c = matrix_shaped(p->operand[C].view, problem_triangle(p));
    double worst = 0;

    for (int64_t sample = 0; sample < 4; sample++) {
        int64_t col = sample * (p->n - 1) / 3;
        struct range rows = matrix_rows_used(c, (struct range){col, col + 1});
        struct vector x = vector_zero(p->n);

        x.at[col] = 1;
        struct vector want = expected(p, times_ab(p, x), x), got = vector_combine(1, want, 0, x);

        for (int64_t row = rows.begin; row < rows.end; row++)
            got.at[row] = element(c, row, col);
        worst = fmax(worst, vector_distance(got, want));
    }
    return worst;
}

static struct vector times_square(const struct problem *p, struct vector x)
{
    struct matrix a = matrix_shaped(p->operand[A].view, problem_triangle(p));

    if (p->operand[A].content == CONTENT_DOMINANT)
        return times_triangle(with_op(a, p->transa), p->diag, x);
    return times_mirrored(a, problem_is_hermitian(p), x);
}

/* a b x or b a x, by the side */
static struct vector times_sided(const struct problem *p, struct matrix b, struct vector x)
{
    return p->side == 'L' ? times_square(p, times(b, x)) : times(b, times_square(p, x));
}

static double check_sided(const struct problem *p)
{
    struct vector x = vector_random(p->n);

    return check_c(p, times_sided(p, p->operand[B].view, x), x);
}

/* left right' x */
static struct vector times_outer(const struct problem *p, int left, int right, struct vector x)
{
    struct matrix second = with_op(p->operand[right].view, p->transa);

    return times(with_op(p->operand[left].view, p->transa),
                 times(with_op(second, problem_is_hermitian(p) ? 'C' : 'T'), x));
}

static double check_syrk(const struct problem *p)
{
    struct vector x = vector_random(p->n);

    return check_c(p, times_outer(p, A, A, x), x);
}

static double check_syr2k(const struct problem *p)
{
    struct vector x = vector_random(p->n);

    return check_c(p, vector_combine(1, times_outer(p, A, B, x), 1, times_outer(p, B, A, x)), x);
}

static double check_triangular(const struct problem *p)
{
    if (p->operand[C].written)
        return check_sided(p);

    const struct operand *b = &p->operand[B];
    bool solve = strcmp(p->routine->name, "trsm") == 0;
    struct vector x = vector_random(p->n);
    struct vector got = solve ? times_sided(p, b->view, x) : times(b->view, x);
    struct vector want = solve ? times(b->before, x) : times_sided(p, b->before, x);

    return vector_distance(got, vector_combine(p->alpha, want, 0, want));
}

#define GEMMT "uplo transa transb n k alpha a lda b ldb beta c ldc"
#define SYMM "side uplo m n alpha a lda b ldb beta c ldc"
#define TRMM "side uplo transa diag m n alpha a lda b ldb"

const struct routine level3_routines[] = {
    {"gemm", "sdcz", "transa transb m n k alpha a lda b ldb beta c ldc", describe_gemm, check_gemm},
    {"gemmt", "sdcz", GEMMT, describe_gemmt, check_gemmt},
    {"gemmtr", "sdcz", GEMMT, describe_gemmt, check_gemmt},
    {"symm", "sdcz", SYMM, describe_symm, check_sided},
    {"hemm", "cz", SYMM, describe_symm, check_sided},
    {"syrk", "sdcz", "uplo transa n k alpha a lda beta c ldc", describe_syrk, check_syrk},
    {"herk", "cz", "uplo transa n k alpha% a lda beta% c ldc", describe_syrk, check_syrk},
    {"syr2k", "sdcz", "uplo transa n k alpha a lda b ldb beta c ldc", describe_syr2k, check_syr2k},
    {"her2k", "cz", "uplo transa n k alpha a lda b ldb beta% c ldc", describe_syr2k, check_syr2k},
    {"trmm", "sdcz", TRMM, describe_trmm, check_triangular},
    {"trsm", "sdcz", TRMM, describe_triangular, check_triangular},
    {0},
};
