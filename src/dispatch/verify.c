#include "dispatch/verify.h"

#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

#include "base/log.h"
#include "base/names.h"
#include "pipeline/job.h"

/* Between two views that differ in their address and leading dimension alone. */
static void copy_shape(struct matrix from, struct matrix to)
{
    from = matrix_storage(from);
    to = matrix_storage(to);
    for (int64_t j = 0; j < from.cols; j++) {
        struct range rows = matrix_rows_used(from, (struct range){j, j + 1});

        memcpy(matrix_at(to, rows.begin, j), matrix_at(from, rows.begin, j),
               (size_t)(range_size(rows) * type_bytes(from.type)));
    }
}

static bool is_kept(const struct operand *operand)
{
    return operand->before.data != operand->now.data;
}

static bool keep(struct operand *operand)
{
    if (matrix_is_empty(operand->now))
        return true;

    void *copy = malloc((size_t)matrix_packed_bytes(operand->now));
    if (!copy)
        return false;
    operand->before = matrix_packed(operand->now, copy);
    copy_shape(operand->now, operand->before);
    return true;
}

static void let_go(const struct operand *operand, bool put_back)
{
    if (!is_kept(operand))
        return;
    if (put_back)
        copy_shape(operand->before, operand->now);
    free(operand->before.data);
}

static bool conclude(const struct result *result, bool holds)
{
    let_go(&result->a, !holds);
    let_go(&result->b, !holds);
    free(result->probe.vectors);
    if (!holds)
        log_warn("verify: the GPU's result of %c%s is wrong, so the CPU computes it again",
                 type_letter(result->in->type), routine_name(result->in->routine));
    return holds;
}

/* Without the memory to check it, a call does not go to the GPU. */
static enum status prepare(struct result *result, bool keeps_a, bool keeps_b)
{
    static const enum arg_name dimensions[] = {ARG_M, ARG_N, ARG_K, ARG_NRHS};
    struct probe *probe = &result->probe;

    probe->type = result->in->type;
    probe->length = 1;
    for (int i = 0; i < COUNT_OF(dimensions); i++)
        probe->length = max_int(probe->length, arg_int_or(result->in, dimensions[i], 0));
    probe->vectors = calloc((size_t)probe->length, PROBE_VECTORS * sizeof(struct entry));
    result->a.before = result->a.now;
    result->b.before = result->b.now;
    if (probe->vectors && (!keeps_a || keep(&result->a)) && (!keeps_b || keep(&result->b)))
        return STATUS_OK;
    conclude(result, true);
    return STATUS_NO_MEMORY;
}

enum status verify_begin(struct result *result, const struct args *in, const struct blas *call)
{
    *result = (struct result){.in = in, .b.now = call->c};
    return prepare(result, false, blas_reads_c(call));
}

bool verify_end(struct result *result, const struct blas *call, bool is_done,
                const struct blas_sink *cpu)
{
    unsigned float_control = _mm_getcsr();

    /* The checks meet NaN and overflow, which the caller may have made traps. */
    _mm_setcsr(_MM_MASK_MASK);

    bool holds = !is_done || result_level3_holds(result, call, cpu);
    _mm_setcsr(float_control);
    return conclude(result, holds);
}

void verify_run(struct job *job, const struct family *family, const struct args *in)
{
    struct result result = {.in = in, .probe.all_finite = true};
    bool writes_a = result_lapack_operands(&result);

    if (!job_check(job, prepare(&result, writes_a, true)))
        return;
    family->run(job, in);

    bool holds = !job_ok(job) || result_lapack_holds(&result, job);
    if (!conclude(&result, holds || !job_ok(job)))
        job_check(job, STATUS_MISMATCH);
}
