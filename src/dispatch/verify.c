#include "dispatch/verify.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

#include "base/log.h"
#include "base/names.h"
#include "base/room.h"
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

static void put_back(const struct operand *operand)
{
    if (is_kept(operand))
        copy_shape(operand->before, operand->now);
}

static bool conclude(const struct result *result, bool holds)
{
    if (holds)
        return true;
    put_back(&result->a);
    put_back(&result->b);
    log_warn("verify: the GPU's result of %c%s is wrong, so the CPU computes it again",
             type_letter(result->in->type), routine_name(result->in->routine));
    return false;
}

static int64_t vector_bytes(const struct probe *probe)
{
    return probe->length * PROBE_VECTORS * (int64_t)sizeof(struct entry);
}

static int64_t kept_bytes(const struct operand *operand, bool keeps)
{
    return keeps && !matrix_is_empty(operand->now) ? matrix_packed_bytes(operand->now) : 0;
}

/* Returns the size of the one block that `prepare` needs. */
static int64_t measure(struct result *result, bool keeps_a, bool keeps_b)
{
    static const enum arg_name dimensions[] = {ARG_M, ARG_N, ARG_K, ARG_NRHS};
    struct probe *probe = &result->probe;

    probe->type = result->in->type;
    probe->length = 1;
    for (int i = 0; i < COUNT_OF(dimensions); i++)
        probe->length = max_int(probe->length, arg_int_or(result->in, dimensions[i], 0));
    return vector_bytes(probe) + kept_bytes(&result->a, keeps_a) + kept_bytes(&result->b, keeps_b);
}

/* Returns the memory after the copy. */
static char *keep(struct operand *operand, bool keeps, char *memory)
{
    int64_t bytes = kept_bytes(operand, keeps);

    operand->before = bytes > 0 ? matrix_packed(operand->now, memory) : operand->now;
    if (bytes > 0)
        copy_shape(operand->now, operand->before);
    return memory + bytes;
}

static void prepare(struct result *result, bool keeps_a, bool keeps_b, char *memory)
{
    result->probe.vectors = memset(memory, 0, (size_t)vector_bytes(&result->probe));
    keep(&result->b, keeps_b, keep(&result->a, keeps_a, memory + vector_bytes(&result->probe)));
}

/* Without the memory to check it, a call does not go to the GPU. */
enum status verify_begin(struct result *result, const struct args *in, const struct blas *call)
{
    /* Of all threads that are here. The machine does not show a copy until it has been made. */
    static _Atomic int64_t unwritten_bytes;

    *result = (struct result){.in = in, .b.now = call->c};

    struct room room = {0};
    int64_t bytes = measure(result, false, blas_reads_c(call));
    int64_t all = atomic_fetch_add(&unwritten_bytes, bytes) + bytes;
    char *memory =
        room_claim_output(&room, call->c) && room_claim(&room, all) ? malloc((size_t)bytes) : NULL;
    if (memory)
        prepare(result, false, blas_reads_c(call), memory);
    unwritten_bytes -= bytes;
    return memory ? STATUS_OK : STATUS_NO_MEMORY;
}

bool verify_end(struct result *result, const struct blas *call, bool is_done,
                const struct blas_sink *cpu)
{
    unsigned float_control = _mm_getcsr();

    /* The checks meet NaN and overflow, which the caller may have made traps. */
    _mm_setcsr(_MM_MASK_MASK);

    bool holds = !is_done || result_level3_holds(result, call, cpu);
    _mm_setcsr(float_control);
    conclude(result, holds);
    free(result->probe.vectors);
    return holds;
}

void verify_run(struct job *job, const struct family *family, const struct args *in)
{
    struct result result = {.in = in, .probe.all_finite = true};
    bool writes_a = result_lapack_operands(&result);
    char *memory = job_host_memory(job, measure(&result, writes_a, true));

    if (!memory)
        return;
    prepare(&result, writes_a, true, memory);
    family->run(job, in);

    bool holds = !job_ok(job) || result_lapack_holds(&result, job);
    if (!conclude(&result, holds || !job_ok(job)))
        job_check(job, STATUS_MISMATCH);
}
