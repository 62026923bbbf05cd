/* Level 3 calls with an operand in GPU memory, under the `device_pointers` setting. */
#include <stdlib.h>

#include "pipeline/job.h"
#include "routines/method.h"

enum { OPERANDS = 3, OUTPUT = 2 };

static struct matrix *operand(struct blas *call, int index)
{
    return (struct matrix *[]){&call->a, &call->b, &call->c}[index];
}

static int owner_of(struct matrix m)
{
    return matrix_is_empty(m) ? -1 : cuda_owner(m.data);
}

static bool claims(const struct call *call)
{
    const struct blas *blas = &call->blas;

    return settings_get()->device_pointers && !matrix_is_empty(blas->c) &&
           cuda_driver_is_loaded() &&
           (owner_of(blas->a) >= 0 || owner_of(blas->b) >= 0 || owner_of(blas->c) >= 0);
}

/* One cuBLAS call on the card that has the device operands. */
static void run_in_place(struct job *job, const void *context)
{
    struct blas given = *(const struct blas *)context, call = given;
    struct matrix c = matrix_storage(given.c);
    bool c_on_host = owner_of(c) < 0;

    job_check(job, cuda_context_finish()); /* the program's own work on the operands */
    for (int i = 0; i < OPERANDS; i++) {
        struct matrix *m = operand(&call, i), host = matrix_storage(*m);

        if (matrix_is_empty(*m) || owner_of(*m) >= 0)
            continue;
        *m = matrix_packed(*m, job_memory(job, matrix_packed_bytes(*m)));
        if (i != OUTPUT || blas_reads_c(&call))
            job_upload(job, host, matrix_storage(*m));
    }
    if (c_on_host && blas_reads_c(&call))
        job_keep(job, c);

    /* trsm scales c before it solves, and a failure between the two must leave c as it was. */
    bool in_scratch =
        !c_on_host && call.op == BLAS_TRSM && (call.alpha.re != 1 || call.alpha.im != 0);
    if (in_scratch) {
        call.c = matrix_packed(call.c, job_memory(job, matrix_packed_bytes(c)));
        job_copy(job, c, matrix_storage(call.c));
    }
    job_blas_native(job, &call); /* a failure between steps would leave c half written */
    if (in_scratch)
        job_copy(job, matrix_storage(call.c), c);
    if (c_on_host)
        job_commit(job, matrix_storage(call.c), c);
}

/* A lease on the card that can run the call in place, or NULL. */
static struct lease *lease_for(const struct session *session, struct blas call)
{
    const struct cards *cards = session->cards;
    int ordinal = -1;

    /* cuBLAS would write gemmt's other triangle, and makes no promise for alpha = 0. */
    if ((call.op == BLAS_GEMMT && owner_of(call.c) >= 0) || scalar_is_zero(call.alpha) ||
        matrix_is_empty(call.a))
        return NULL;
    for (int i = 0; i < OPERANDS; i++) {
        int owner = owner_of(*operand(&call, i));

        if (owner >= 0 && ordinal >= 0 && owner != ordinal)
            return NULL;
        ordinal = (int)max_int(owner, ordinal);
    }
    for (int i = 0; i < cards->count; i++) {
        if (cards->at[i].ordinal == ordinal && !cards->at[i].lost)
            return session_lease(session, &cards->at[i]);
    }
    return NULL;
}

/* Copies between the program's GPU memory and pageable memory, within `to`'s shape. */
static enum status try_copy(int ordinal, struct matrix from, struct matrix to)
{
    struct cuda_context *context = NULL;
    int64_t width = to.shape == SHAPE_FULL ? to.cols : 1;
    enum status status =
        cuda_context_open(ordinal, &context) ?: cuda_context_use(context) ?: cuda_context_finish();

    for (int64_t col = 0; col < to.cols && status == STATUS_OK; col += width) {
        struct range cols = {col, col + width}, rows = matrix_rows_used(to, cols);

        status = cuda_copy(matrix_block(from, rows, cols), matrix_block(to, rows, cols), NULL);
    }
    return status ?: cuda_context_finish();
}

/* There is no other way to that memory, and only a lost card fails twice. */
static enum status copy_directly(int ordinal, struct matrix from, struct matrix to)
{
    return try_copy(ordinal, from, to) == STATUS_OK ? STATUS_OK : try_copy(ordinal, from, to);
}

/* The way that always works: the CPU computes on copies of the device operands. */
static enum status run_through_host(struct blas given, const struct blas_sink *cpu)
{
    struct blas call = given;
    void *copies[OPERANDS] = {0};
    enum status status = STATUS_OK;

    for (int i = 0; i < OPERANDS && status == STATUS_OK; i++) {
        struct matrix *m = operand(&call, i), device = matrix_storage(*m);

        if (owner_of(device) < 0)
            continue;
        *m = matrix_packed(*m, copies[i] = malloc((size_t)matrix_packed_bytes(*m)));
        status = copies[i] ? copy_directly(owner_of(device), device,
                                           matrix_shaped(matrix_storage(*m), SHAPE_FULL))
                           : STATUS_NO_MEMORY;
    }
    if (status == STATUS_OK) {
        cpu->put(cpu->context, &call);
        if (copies[OUTPUT])
            status =
                copy_directly(owner_of(given.c), matrix_storage(call.c), matrix_storage(given.c));
    }
    for (int i = 0; i < OPERANDS; i++)
        free(copies[i]);
    return status;
}

static void run(struct exec *exec, const struct call *whole)
{
    const struct blas *call = &whole->blas;
    struct outcome *outcome = exec->outcome;
    bool drops_digits = cuda_precision_override(call->c.type) != NULL;
    struct lease *lease = drops_digits ? NULL : lease_for(&exec->session, *call);
    if (lease)
        outcome->status = job_try(lease, run_in_place, call);
    else
        outcome->status = drops_digits ? STATUS_PRECISION : STATUS_OPTION;
    if (outcome->status == STATUS_OK) {
        /* The kernel is queued, so it must not be done again. If the card dies now, it takes the
         * operands along. */
        outcome->done = lease_settle(lease);
        outcome->status = outcome->done ? STATUS_OK : STATUS_FAILED;
    }
    if (lease && outcome->status != STATUS_OK)
        session_recover(&lease, 1, outcome->status);
    if (!outcome->done && run_through_host(*call, exec->cpu) != STATUS_OK)
        log_warn("operands in GPU memory are lost, so this call has no result (%s)",
                 cuda_last_error());
    outcome->done = true; /* the CPU library would crash on them */
    outcome->cards = 1;
}

const struct method resident_method = {.claims = claims, .run = run};
