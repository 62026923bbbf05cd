/* Every routine states that a sum of products is zero. The sum is formed from dense double-complex
 * copies by the CPU's gemm, beside the sum of its terms' magnitudes, which bounds the error. */
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/problem.h"

/* Column-major. */
struct dense {
    int rows, cols;
    double complex *value;
    double *magnitude;
};

static struct dense dense_zero(int rows, int cols)
{
    size_t count = (size_t)rows * cols + 1;
    struct dense dense = {rows, cols, calloc(count, sizeof(double complex)),
                          calloc(count, sizeof(double))};

    if (!dense.value || !dense.magnitude)
        abort();
    return dense;
}

static void dense_free(struct dense dense)
{
    free(dense.value);
    free(dense.magnitude);
}

/* Within a factor of sqrt(2) of the modulus, and it also bounds each part of a product. */
static double magnitude(double complex value)
{
    return fabs(creal(value)) + fabs(cimag(value));
}

static void dense_set(struct dense dense, int row, int col, double complex value)
{
    dense.value[row + (size_t)col * dense.rows] = value;
    dense.magnitude[row + (size_t)col * dense.rows] = magnitude(value);
}

static double complex load(const struct problem *p, int index, int row, int col)
{
    struct scalar value = scalar_load(p->type, operand_at(&p->operands[index], p->type, row, col));
    double complex result;

    __real__ result = value.re;
    __imag__ result = value.im;
    return result;
}

/* The matrix that an operand stands for, after `op`. `as_input` applies the rules for diagonals. */
static struct dense dense_read(const struct problem *p, int index, char op, bool as_input)
{
    const struct operand *operand = &p->operands[index];
    bool swap = (op != 'N') != (p->interface == CBLAS_ROWS), hermitian = p->routine->hermitian;
    bool mirror = index == OPERAND_A && p->routine->form == FORM_SYMMETRIC;
    bool unit = index == OPERAND_A && problem_takes(p, 'D') && p->flags[DIAG] == 'U';
    struct dense dense =
        swap ? dense_zero(operand->cols, operand->rows) : dense_zero(operand->rows, operand->cols);

    for (int j = 0; j < operand->cols; j++) {
        for (int i = operand_begin(operand, j); i < operand_end(operand, j); i++) {
            double complex value = op == 'C' ? conj(load(p, index, i, j)) : load(p, index, i, j);
            int first = swap ? j : i, second = swap ? i : j;

            if (i == j && as_input && operand->part)
                value = unit ? 1 : hermitian ? creal(value) : value;
            dense_set(dense, first, second, value);
            if (mirror)
                dense_set(dense, second, first, hermitian ? conj(value) : value);
        }
    }
    return dense;
}

typedef void gemm_routine(const char *, const char *, const int *, const int *, const int *,
                          const void *, const void *, const int *, const void *, const int *,
                          const void *, void *, const int *);

/* A look-up on the handle passes by a preloaded library. */
static gemm_routine *cpu_gemm(const char *name)
{
    static void *library;

    if (!library)
        library = dlopen("libopenblas.so.0", RTLD_LAZY);
    if (!library)
        abort();
    return (gemm_routine *)dlsym(library, name);
}

/* sum += factor left op(right) */
static void add_product(struct dense sum, double complex factor, struct dense left, char op,
                        struct dense right)
{
    double complex one = 1;
    double size = magnitude(factor);

    if (factor == 0 || sum.rows == 0 || sum.cols == 0 || left.cols == 0)
        return;
    cpu_gemm("zgemm_")("N", &op, &sum.rows, &sum.cols, &left.cols, &factor, left.value, &left.rows,
                       right.value, &right.rows, &one, sum.value, &sum.rows);
    cpu_gemm("dgemm_")("N", &op, &sum.rows, &sum.cols, &left.cols, &size, left.magnitude,
                       &left.rows, right.magnitude, &right.rows, &one, sum.magnitude, &sum.rows);
}

static void add_scaled(struct dense sum, double complex factor, struct dense term)
{
    for (size_t i = 0; factor != 0 && i < (size_t)sum.rows * sum.cols; i++) {
        sum.value[i] += factor * term.value[i];
        sum.magnitude[i] += magnitude(factor) * term.magnitude[i];
    }
}

static void add_sided(const struct problem *p, struct dense sum, double complex factor,
                      struct dense a, struct dense other)
{
    bool left = p->flags[SIDE] == 'L';

    add_product(sum, factor, left ? a : other, 'N', left ? other : a);
}

/* What should be zero, given c before and after the call. */
static struct dense residual(const struct problem *p, struct dense before, struct dense after)
{
    enum form form = p->routine->form;
    char prime = p->routine->hermitian ? 'C' : 'T';
    char op_a = problem_takes(p, 'T') ? p->flags[TRANSA] : 'N';
    char op_b = problem_takes(p, 'V') ? p->flags[TRANSB] : op_a;
    struct dense a = dense_read(p, OPERAND_A, op_a, true), b = dense_read(p, OPERAND_B, op_b, true);
    struct dense sum = dense_zero(p->m, p->n);

    if (form == FORM_SOLVE && p->alpha != 0) {
        add_sided(p, sum, -1, a, after);
        add_scaled(sum, p->alpha, before);
    } else {
        add_scaled(sum, -1, after);
        add_scaled(sum, problem_takes(p, 'y') ? p->beta : 0, before);
    }
    if (form == FORM_PRODUCT)
        add_product(sum, p->alpha, a, 'N', b);
    if (form == FORM_SYMMETRIC || form == FORM_MULTIPLY)
        add_sided(p, sum, p->alpha, a, form == FORM_SYMMETRIC ? b : before);
    if (form == FORM_RANK_K || form == FORM_RANK_2K)
        add_product(sum, p->alpha, a, prime, form == FORM_RANK_K ? a : b);
    if (form == FORM_RANK_2K)
        add_product(sum, p->routine->hermitian ? conj(p->alpha) : p->alpha, b, prime, a);
    dense_free(a);
    dense_free(b);
    return sum;
}

/* A sum of t real products, in any order, is off by at most t u times the sum of their magnitudes.
 * Scaling by alpha and beta adds a few roundings, and the check's own sum as much again: 2u is the
 * machine epsilon. */
static double tolerance(const struct problem *p)
{
    double terms = (double)p->k * (p->routine->form == FORM_RANK_2K ? 2 : 1) + 4;

    return terms * (type_is_complex(p->type) ? 2 : 1) *
           (type_real(p->type) == TYPE_S ? FLT_EPSILON : DBL_EPSILON);
}

static bool result_is_right(const struct problem *p, struct dense before)
{
    struct dense after = dense_read(p, OPERAND_C, 'N', false), sum = residual(p, before, after);
    bool triangle = !problem_takes(p, 'm');
    double relative = tolerance(p);
    int64_t wrong = 0;

    for (int j = 0; j < p->n; j++) {
        int begin = triangle && p->flags[UPLO] == 'L' ? j : 0;
        int end = triangle && p->flags[UPLO] == 'U' ? j + 1 : p->m;

        for (int i = begin; i < end; i++) {
            size_t at = i + (size_t)j * p->m;
            double error = magnitude(sum.value[at]), bound = relative * sum.magnitude[at];
            bool real = triangle && i == j && p->routine->hermitian;

            if (error <= bound && isfinite(bound) && (!real || cimag(after.value[at]) == 0))
                continue;
            if (wrong++ == 0)
                fprintf(stderr, "c(%d, %d) = %g%+gi is off by %g; the bound is %g\n", i, j,
                        creal(after.value[at]), cimag(after.value[at]), error, bound);
        }
    }
    if (wrong)
        fprintf(stderr, "%ld elements are wrong\n", wrong);
    dense_free(after);
    dense_free(sum);
    return wrong == 0;
}

static uint64_t fingerprint_output(const struct problem *p)
{
    const struct operand *c = &p->operands[OPERAND_C];
    uint64_t sum = 0;

    for (int j = 0; j < c->cols; j++) {
        int begin = operand_begin(c, j);

        sum += buffer_fingerprint_range(c->buffer->base, operand_at(c, p->type, begin, j),
                                        (operand_end(c, j) - begin) * type_bytes(p->type));
    }
    return sum;
}

/* Of all that the call could write but must not. A sealed buffer needs none. */
static uint64_t fingerprint_rest(const struct problem *p)
{
    uint64_t sum = -fingerprint_output(p);

    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (p->on_device[i] || &p->buffers[i] == p->operands[OPERAND_C].buffer)
            sum += buffer_fingerprint(&p->buffers[i]);
    }
    return sum;
}

static void call_in_place(struct problem *p)
{
    for (int i = 0; i < OPERAND_COUNT; i++) {
        struct buffer *buffer = &p->buffers[i];

        if (buffer->base && p->on_device[i])
            buffer_to_device(buffer, p->on_device[i] - 1);
        else if (buffer->base && buffer != p->operands[OPERAND_C].buffer)
            buffer_seal(buffer);
    }
    problem_call(p);
    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (p->buffers[i].device)
            buffer_from_device(&p->buffers[i]);
    }
}

static void describe(const struct problem *p)
{
    static const char *const interfaces[] = {"Fortran", "Fortran", "column-major", "row-major"};

    fprintf(stderr, "in %c%s %.5s %d %d %d (%s), alpha %g%+gi, beta %g%+gi, layout %d",
            type_letter(p->type), p->routine->name, p->flags, p->m, p->n, p->k,
            interfaces[p->interface], creal(p->alpha), cimag(p->alpha), creal(p->beta),
            cimag(p->beta), p->layout);
    for (int i = 0; i < OPERAND_COUNT; i++)
        fprintf(stderr, ", ld%c %d%s", 'a' + i, p->operands[i].ld, p->on_device[i] ? " (GPU)" : "");
    fputc('\n', stderr);
}

bool problem_run(struct problem problem, uint64_t *digest)
{
    problem_lay_out(&problem);
    struct dense before = dense_read(&problem, OPERAND_C, 'N', true);
    uint64_t rest = fingerprint_rest(&problem);

    call_in_place(&problem);
    bool kept = fingerprint_rest(&problem) == rest, right = result_is_right(&problem, before);

    if (!kept)
        fprintf(stderr, "memory outside the result was written\n");
    if (!kept || !right)
        describe(&problem);
    if (digest)
        *digest += fingerprint_output(&problem);
    dense_free(before);
    problem_release(&problem);
    return kept && right;
}
