/* The LAPACK routines: their operands, and the identity that a right result satisfies. A routine
 * that takes factors gets made-up ones, which saves factoring a matrix first. */
#include <err.h>
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "driver/call.h"
#include "driver/vector.h"

static bool named(const struct problem *p, const char *part)
{
    return strstr(p->routine->name, part) != NULL;
}

static void describe_in_place(struct problem *p, int index, int rows, int cols,
                              enum content content, enum shape shape)
{
    problem_output(problem_operand(p, index, rows, cols, content, shape), shape);
}

static void describe_w(struct problem *p, enum type type, int64_t size, enum content content)
{
    p->operand[W] = (struct operand){.view = matrix_make(type, NULL, size, 1, size),
                                     .content = content,
                                     .written = content == CONTENT_NONE};
}

/* Pivots are stored as the real type of their width. cuSOLVER's have 64 bits. */
static void describe_pivots(struct problem *p, enum content content)
{
    describe_w(p, p->resident ? TYPE_D : TYPE_S, min_int(p->m, p->n), content);
}

static void describe_getrf(struct problem *p)
{
    describe_in_place(p, A, p->m, p->n, CONTENT_ROTATED, SHAPE_FULL);
    describe_pivots(p, CONTENT_NONE);
    p->transa = 'N';
}

/* The square systems: ge, po or tr, then trf (factor), trs (solve), sv (both) or tri (invert). */
static void describe_system(struct problem *p)
{
    bool general = named(p, "ge"), factors = named(p, "trf") || named(p, "sv");
    bool inverts = strcmp(p->routine->name + 2, "tri") == 0;
    enum shape shape = general ? SHAPE_FULL : problem_triangle(p);

    p->m = p->n;
    if (!named(p, "trs"))
        p->transa = 'N';
    problem_operand(p, A, p->n, p->n, general && factors ? CONTENT_ROTATED : CONTENT_DOMINANT,
                    shape);
    if (general)
        describe_pivots(p, factors ? CONTENT_NONE : CONTENT_PIVOTS);
    if (general && inverts && p->resident) /* cuSOLVER has no getri: it solves for the identity */
        describe_in_place(p, B, p->n, p->n, CONTENT_IDENTITY, SHAPE_FULL);
    else if (factors || inverts)
        problem_output(&p->operand[A], shape);
    if (!inverts && !named(p, "trf"))
        describe_in_place(p, B, p->n, p->nrhs, CONTENT_RANDOM, SHAPE_FULL);
}

static void describe_condition(struct problem *p)
{
    p->m = p->n;
    problem_operand(p, A, p->n, p->n, CONTENT_DOMINANT,
                    named(p, "ge") ? SHAPE_FULL : problem_triangle(p));
    describe_w(p, type_real(p->type), 1, CONTENT_NONE);
}

static void require_tall(const struct problem *p)
{
    if (p->m < p->n)
        errx(2, "%s: m must be at least n", p->name);
}

static void describe_geqrf(struct problem *p)
{
    describe_in_place(p, A, p->m, p->n, CONTENT_RANDOM, SHAPE_FULL);
    describe_w(p, p->type, min_int(p->m, p->n), CONTENT_NONE);
}

static void describe_orgqr(struct problem *p)
{
    require_tall(p);
    p->k = p->n;
    problem_output(problem_operand(p, A, p->m, p->n, CONTENT_RANDOM, SHAPE_LOWER), SHAPE_FULL);
    describe_w(p, p->type, p->k, CONTENT_TAU);
}

static void describe_ormqr(struct problem *p)
{
    p->k = (int)min_int(p->k, problem_order(p));
    if (p->transa != 'N')
        p->transa = type_is_complex(p->type) ? 'C' : 'T';
    problem_operand(p, A, problem_order(p), p->k, CONTENT_RANDOM, SHAPE_LOWER);
    describe_in_place(p, C, p->m, p->n, CONTENT_RANDOM, SHAPE_FULL);
    describe_w(p, p->type, p->k, CONTENT_TAU);
}

static void describe_gels(struct problem *p)
{
    require_tall(p);
    describe_in_place(p, A, p->m, p->n, CONTENT_ROTATED, SHAPE_FULL);
    describe_in_place(p, B, p->m, p->nrhs, CONTENT_RANDOM, SHAPE_FULL);
    describe_w(p, p->type, p->n, CONTENT_NONE);
}

/* Room for vectors, which count as output only if they are asked for. */
static void describe_vectors(struct problem *p, int index, int rows, int cols)
{
    problem_operand(p, index, rows, cols, CONTENT_NONE, SHAPE_FULL)->written = p->jobz == 'V';
}

static void describe_syev(struct problem *p)
{
    p->m = p->n;
    problem_output(problem_operand(p, A, p->n, p->n, CONTENT_RANDOM, problem_triangle(p)),
                   SHAPE_FULL);
    describe_w(p, type_real(p->type), p->n, CONTENT_NONE);
    if (named(p, "evr") && !p->resident)
        describe_vectors(p, C, p->n, p->n);
    p->operand[A].scratch = p->jobz == 'N' || p->operand[C].written;
    if (named(p, "gv") && p->jobz == 'N')
        errx(2, "%s: only jobz=V can be checked", p->name);
    if (named(p, "gv"))
        describe_in_place(p, B, p->n, p->n, CONTENT_DOMINANT, problem_triangle(p));
}

static void describe_svd(struct problem *p)
{
    int rank = (int)min_int(p->m, p->n);

    if (p->resident) { /* a wide matrix stands for its transpose */
        p->m = (int)max_int(p->m, p->n);
        p->n = rank;
    }
    describe_in_place(p, A, p->m, p->n, CONTENT_RANDOM, SHAPE_FULL);
    p->operand[A].scratch = true;
    describe_vectors(p, B, p->m, rank);
    describe_vectors(p, C, rank, p->n);
    if (p->resident) /* cuSOLVER returns V, and LAPACK V' */
        p->operand[C].view = matrix_adjoint(p->operand[C].view);
    describe_w(p, type_real(p->type), rank, CONTENT_NONE);
}

/* In a real type, W holds the real parts and then the imaginary ones. */
static void describe_geev(struct problem *p)
{
    p->m = p->n;
    describe_in_place(p, A, p->n, p->n, CONTENT_RANDOM, SHAPE_FULL);
    p->operand[A].scratch = true;
    describe_vectors(p, C, p->n, p->n);
    describe_w(p, p->type, (int64_t)p->n * (type_is_complex(p->type) ? 1 : 2), CONTENT_NONE);
}

/* P x or P' x, in place. A pivot out of range spoils the vector. */
static struct vector permute(struct matrix pivots, bool transposed, struct vector x)
{
    for (int64_t step = 0; step < pivots.rows; step++) {
        int64_t i = transposed ? step : pivots.rows - 1 - step;
        const void *at = matrix_at(pivots, i, 0);
        int64_t j = (pivots.type == TYPE_D ? *(const int64_t *)at : *(const int32_t *)at) - 1;
        double complex moved = x.at[i];

        x.at[i] = j >= i && j < x.size ? x.at[j] : NAN;
        if (j >= i && j < x.size)
            x.at[j] = moved;
    }
    return x;
}

/* The triangles of an LU or QR factorization, without the rows or columns that are all zero. */
static struct matrix upper_factor(struct matrix a)
{
    return matrix_shaped(matrix_rows(a, (struct range){0, min_int(a.rows, a.cols)}), SHAPE_UPPER);
}

static struct matrix lower_factor(struct matrix a)
{
    return matrix_transpose(upper_factor(matrix_transpose(a)));
}

/* op(P L U) x, L L' x or op(T) x, from the factors in `a` */
static struct vector times_factors(const struct problem *p, struct matrix a, struct vector x)
{
    struct matrix triangle = matrix_shaped(a, problem_triangle(p)), pivots = p->operand[W].view;
    struct matrix l = with_op(triangle, p->uplo == 'L' ? 'N' : 'C');
    char trans = p->transa;

    if (named(p, "po"))
        return times(l, times(matrix_adjoint(l), x));
    if (!named(p, "ge"))
        return times_triangle(with_op(triangle, trans), p->diag, x);
    if (trans == 'N')
        return permute(pivots, false,
                       times_triangle(lower_factor(a), 'U', times(upper_factor(a), x)));
    x = permute(pivots, true, vector_combine(1, x, 0, x));
    return times(with_op(upper_factor(a), trans),
                 times_triangle(with_op(lower_factor(a), trans), 'U', x));
}

/* The operand as it was, times x. A triangle stands for a Hermitian matrix. */
static struct vector times_input(const struct operand *a, struct vector x)
{
    if (a->shape_read == SHAPE_FULL)
        return times(a->before, x);
    return times_mirrored(matrix_shaped(a->before, a->shape_read), true, x);
}

static double check_factor(const struct problem *p)
{
    struct vector x = vector_random(p->n);

    return vector_distance(times_factors(p, p->operand[A].view, x), times_input(&p->operand[A], x));
}

static double check_solve(const struct problem *p)
{
    struct vector x = vector_random(p->operand[B].view.cols);
    double error =
        vector_distance(times_factors(p, p->operand[A].view, times(p->operand[B].view, x)),
                        times_input(&p->operand[B], x));

    return p->operand[A].written ? fmax(error, check_factor(p)) : error;
}

static double check_inverse(const struct problem *p)
{
    const struct operand *a = &p->operand[A];
    struct matrix inverse = matrix_shaped(a->view, a->shape_written);
    struct vector x = vector_random(p->n), y;

    if (!a->written)
        return check_solve(p);
    if (named(p, "po"))
        y = times_mirrored(inverse, true, x);
    else
        y = times_triangle(inverse, (char)(named(p, "ge") ? 'N' : p->diag), x);
    return vector_distance(times_factors(p, a->before, y), x);
}

/* An estimate satisfies no identity, so it is set against the CPU library's. */
static double check_condition(const struct problem *p)
{
    double complex estimate = element(p->operand[W].view, 0, 0);
    struct call call;

    call_prepare(&call, p);
    call.function = call.cpu_function;
    call_run(&call);
    return cabs(estimate / element(p->operand[W].view, 0, 0) - 1);
}

/* Q x or Q' x, from the reflectors in `v`. A short x is extended with zeros. */
static struct vector times_q(const struct problem *p, struct matrix v, char trans, struct vector x)
{
    struct matrix taus = p->operand[W].view;
    struct vector y = vector_zero(v.rows), column = vector_zero(v.rows);

    memcpy(y.at, x.at, (size_t)x.size * sizeof(*x.at));
    for (int64_t step = 0; step < taus.rows; step++) {
        int64_t j = trans == 'N' ? taus.rows - 1 - step : step;
        const char *stored = matrix_at(v, 0, j);
        double complex tau = element(taus, j, 0), dot = 0;

        for (int64_t i = j; i < v.rows; i++) {
            struct scalar value = scalar_load(v.type, stored + i * type_bytes(v.type));

            column.at[i] = i == j ? 1 : value.re + value.im * I;
            dot += conj(column.at[i]) * y.at[i];
        }
        dot *= trans == 'N' ? tau : conj(tau);
        for (int64_t i = j; i < v.rows; i++)
            y.at[i] -= dot * column.at[i];
    }
    return y;
}

static double check_geqrf(const struct problem *p)
{
    const struct operand *a = &p->operand[A];
    struct vector x = vector_random(p->n);

    return vector_distance(times_q(p, a->view, 'N', times(upper_factor(a->view), x)),
                           times(a->before, x));
}

static double check_orgqr(const struct problem *p)
{
    struct vector x = vector_random(p->n);

    return vector_distance(times(p->operand[A].view, x), times_q(p, p->operand[A].before, 'N', x));
}

static double check_ormqr(const struct problem *p)
{
    struct matrix v = p->operand[A].view, c = p->operand[C].before;
    struct vector x = vector_random(p->n);

    return vector_distance(times(p->operand[C].view, x),
                           p->side == 'L' ? times_q(p, v, p->transa, times(c, x))
                                          : times(c, times_q(p, v, p->transa, x)));
}

/* The normal equations: a' a solution = a' b */
static double check_gels(const struct problem *p)
{
    struct matrix a = p->operand[A].before;
    struct matrix solution = matrix_rows(p->operand[B].view, (struct range){0, p->n});
    struct vector x = vector_random(p->nrhs);

    return vector_distance(times(matrix_adjoint(a), times(a, times(solution, x))),
                           times(matrix_adjoint(a), times(p->operand[B].before, x)));
}

/* diag(W) x */
static struct vector times_values(const struct problem *p, struct vector x)
{
    struct vector y = vector_zero(x.size);

    for (int64_t i = 0; i < x.size; i++)
        y.at[i] = element(p->operand[W].view, i, 0) * x.at[i];
    return y;
}

/* Values without vectors: their squares add up to those of the matrix's elements. */
static double check_values(const struct problem *p)
{
    struct matrix a = matrix_shaped(p->operand[A].before, p->operand[A].shape_read);
    double squares = norm_squared(a);

    if (a.shape != SHAPE_FULL) {
        a.diagonal = a.shape == SHAPE_LOWER ? 1 : -1;
        squares += norm_squared(a);
    }
    return fabs(norm_squared(p->operand[W].view) / squares - 1);
}

/* a v = b v diag(w) and v' b v = I, where b is the identity unless the routine takes one */
static double check_syev(const struct problem *p)
{
    if (p->jobz == 'N')
        return check_values(p);

    struct matrix v = p->operand[p->operand[C].written ? C : A].view;
    struct vector x = vector_random(p->n), vx = times(v, x), bvx = vx;
    struct vector want = times(v, times_values(p, x));

    if (p->operand[B].written) {
        bvx = times_input(&p->operand[B], vx);
        want = times_input(&p->operand[B], want);
    }
    return fmax(vector_distance(times_input(&p->operand[A], vx), want),
                vector_distance(times(matrix_adjoint(v), bvx), x));
}

static double check_svd(const struct problem *p)
{
    if (p->jobz == 'N')
        return check_values(p);

    struct vector x = vector_random(p->n), scaled = times_values(p, times(p->operand[C].view, x));

    return check_values(p) +
           vector_distance(times(p->operand[B].view, scaled), times(p->operand[A].before, x));
}

/* The values add up to the trace, and a v = v diag(w), where a real type's conjugate pair
 * re +- i im makes the block [re im; -im re]. */
static double check_geev(const struct problem *p)
{
    struct matrix a = p->operand[A].before, v = p->operand[C].view, w = p->operand[W].view;
    struct vector x = vector_random(p->n), y = times_values(p, x);
    double complex excess = 0;

    for (int64_t i = 0; i < p->n; i++) {
        double im = type_is_complex(p->type) ? 0 : creal(element(w, p->n + i, 0));

        excess += element(w, i, 0) - element(a, i, i);
        y.at[i] += im * x.at[clamp_int(im > 0 ? i + 1 : i - 1, 0, p->n - 1)];
    }
    double error = cabs(excess) / sqrt(norm_squared(a));

    return p->jobz == 'N' ? error : error + vector_distance(times(a, times(v, x)), times(v, y));
}

#define WORK "work lwork *rwork"
#define WORKS "work lwork *rwork *lrwork iwork liwork info"
#define CONDITION "n a lda alpha% w work -iwork *rwork info"
#define ORMQR "side transa m n k a lda w c ldc work lwork info"
#define SYEV "jobz uplo n a lda w "
#define SYEVR "jobz =A uplo n a lda 0 0 1 1 0 spare w c ldc spare " WORKS
#define SYGV "1 jobz uplo n a lda b ldb w "
#define SVD "m n a lda w b ldb c ldc " WORK
#define GEEV "n a lda w -wi spare 1 c ldc "

const struct routine lapack_routines[] = {
    {"getrf", "sdcz", "m n a lda w info", describe_getrf, check_factor},
    {"getrs", "sdcz", "transa n nrhs a lda w b ldb info", describe_system, check_solve},
    {"gesv", "sdcz", "n nrhs a lda w b ldb info", describe_system, check_solve},
    {"getri", "sdcz", "n a lda w work lwork info", describe_system, check_inverse},
    {"potrf", "sdcz", "uplo n a lda info", describe_system, check_factor},
    {"potrs", "sdcz", "uplo n nrhs a lda b ldb info", describe_system, check_solve},
    {"posv", "sdcz", "uplo n nrhs a lda b ldb info", describe_system, check_solve},
    {"potri", "sdcz", "uplo n a lda info", describe_system, check_inverse},
    {"trtrs", "sdcz", "uplo transa diag n nrhs a lda b ldb info", describe_system, check_solve},
    {"trtri", "sdcz", "uplo diag n a lda info", describe_system, check_inverse},
    {"gecon", "sdcz", "=1 " CONDITION, describe_condition, check_condition},
    {"pocon", "sdcz", "uplo " CONDITION, describe_condition, check_condition},
    {"geqrf", "sdcz", "m n a lda w work lwork info", describe_geqrf, check_geqrf},
    {"orgqr", "sd", "m n k a lda w work lwork info", describe_orgqr, check_orgqr},
    {"ungqr", "cz", "m n k a lda w work lwork info", describe_orgqr, check_orgqr},
    {"ormqr", "sd", ORMQR, describe_ormqr, check_ormqr},
    {"unmqr", "cz", ORMQR, describe_ormqr, check_ormqr},
    {"gels", "sdcz", "=N m n nrhs a lda b ldb work lwork info", describe_gels, check_gels},
    {"gelsd", "sdcz", "m n nrhs a lda b ldb w rcond% spare " WORK " iwork info", describe_gels,
     check_gels},
    {"syev", "sd", SYEV WORK " info", describe_syev, check_syev},
    {"heev", "cz", SYEV WORK " info", describe_syev, check_syev},
    {"syevd", "sd", SYEV WORKS, describe_syev, check_syev},
    {"heevd", "cz", SYEV WORKS, describe_syev, check_syev},
    {"syevr", "sd", SYEVR, describe_syev, check_syev},
    {"heevr", "cz", SYEVR, describe_syev, check_syev},
    {"sygv", "sd", SYGV WORK " info", describe_syev, check_syev},
    {"hegv", "cz", SYGV WORK " info", describe_syev, check_syev},
    {"sygvd", "sd", SYGV WORKS, describe_syev, check_syev},
    {"hegvd", "cz", SYGV WORKS, describe_syev, check_syev},
    {"gesvd", "sdcz", "jobs jobs " SVD " info", describe_svd, check_svd},
    {"gesdd", "sdcz", "jobs " SVD " iwork info", describe_svd, check_svd},
    {"geev", "sdcz", "=N jobz " GEEV WORK " info", describe_geev, check_geev},
    {"geevx", "sdcz",
     "=B =N jobz =N " GEEV "spare spare spare spare spare spare " WORK " -iwork info",
     describe_geev, check_geev},
    {0},
};
