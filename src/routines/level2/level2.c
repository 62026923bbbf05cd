/* gemv, symv, hemv, trmv and trsv. */
#include "routines/level2/level2.h"

#include <stdlib.h>

#include "cuda/cuda.h"
#include "pipeline/job.h"
#include "routines/method.h"
#include "routines/verify/result.h"

static enum blas_op op_of(enum routine_id routine)
{
    static const uint8_t ops[ROUTINE_COUNT] = {
        [ROUTINE_GEMV] = BLAS_GEMM, [ROUTINE_SYMV] = BLAS_SYMM, [ROUTINE_HEMV] = BLAS_HEMM,
        [ROUTINE_TRMV] = BLAS_TRMM, [ROUTINE_TRSV] = BLAS_TRSM,
    };

    return ops[routine];
}

/* Turns a strided vector round if `increment` is negative. */
static struct matrix directed(struct matrix vector, int64_t increment)
{
    if (increment < 0 && !matrix_is_empty(vector)) {
        vector.data = matrix_at(vector, vector.rows - 1, 0);
        vector.ld = -vector.ld;
    }
    return vector;
}

static struct matrix vector_of(const struct args *in, enum arg_name name, int64_t length)
{
    int64_t increment = arg_int(in, name == ARG_X ? ARG_INCX : ARG_INCY);
    struct matrix vector = matrix_make(in->type, arg_pointer(in, name), length, 1,
                                       increment == 1 ? length : llabs(increment));

    vector.trans = increment != 1;
    return directed(vector, increment);
}

int level2_read(const struct args *in, struct blas *call)
{
    int invalid = args_first_invalid(in);

    if (invalid)
        return invalid;

    int64_t n = arg_int(in, ARG_N);
    char trans = arg_flag(in, ARG_TRANSA);
    struct matrix a = arg_matrix(in, ARG_A, arg_int_or(in, ARG_M, n), n);

    if (!matrix_valid(a))
        return in->position[ARG_LDA];
    if (arg_int(in, ARG_INCX) == 0)
        return in->position[ARG_INCX];
    if (arg_int_or(in, ARG_INCY, 1) == 0)
        return in->position[ARG_INCY];
    if (arg_has(in, ARG_UPLO))
        a.shape = arg_shape(in);
    if (trans == 'T' || trans == 'C')
        a = trans == 'C' ? matrix_adjoint(a) : matrix_transpose(a);

    *call = (struct blas){op_of(in->routine), arg_flag(in, ARG_DIAG) == 'U', SCALAR(1), .a = a};
    if (blas_is_triangular(call->op)) {
        call->c = vector_of(in, ARG_X, n);
    } else {
        call->alpha = arg_scalar(in, ARG_ALPHA, in->type);
        call->beta = arg_scalar(in, ARG_BETA, in->type);
        call->b = vector_of(in, ARG_X, a.cols);
        call->c = vector_of(in, ARG_Y, a.rows);
    }
    return 0;
}

static void count(const struct blas *call, struct cost *cost)
{
    struct matrix a = call->a;
    double fmas = blas_flops(call) / type_fma_flops(a.type);

    if (call->op == BLAS_TRSM)
        cost_add(cost, PHASE_TRSV, fmas, a.rows, 1, a.rows);
    else
        cost_add(cost, blas_is_symm(call->op) ? PHASE_SYMV : PHASE_GEMV, fmas,
                 min_int(a.rows, a.cols), max_int(a.rows, a.cols), 1);
}

/* The operands have their elements in the order of memory. */
static enum status decode(const struct args *in, struct call *out)
{
    struct blas *call = &out->blas;

    if (level2_read(in, call))
        return STATUS_INVALID;
    if (matrix_is_empty(call->a) || scalar_is_zero(call->alpha))
        return STATUS_EMPTY;

    struct matrix c = directed(call->c, call->c.ld);
    out->operands[OPERAND_A].read = matrix_storage(call->a);
    out->operands[OPERAND_B].read = directed(call->b, call->b.ld);
    out->operands[OPERAND_C] = (struct operand){blas_reads_c(call) ? c : (struct matrix){0}, c};
    out->device_bytes =
        (double)matrix_packed_bytes(call->a) + matrix_bytes(call->b) + matrix_bytes(call->c);
    count(call, &out->cost);
    return STATUS_OK;
}

static struct matrix plain_like(struct matrix vector, void *data)
{
    return matrix_make(vector.type, data, vector.rows, 1, max_int(vector.rows, 1));
}

static bool is_plain(struct matrix vector)
{
    return !vector.trans && !vector.conj;
}

static void copy_vector(struct matrix from, struct matrix to)
{
    if (is_plain(from) && is_plain(to)) {
        matrix_copy(from, to);
        return;
    }
    for (int64_t i = 0; i < from.rows; i++) {
        struct scalar value = matrix_load(from, i, 0);

        matrix_store(to, i, 0, from.conj != to.conj ? scalar_conj(value) : value);
    }
}

bool level2_by_level3(const struct blas *call, bool row_major, const struct blas_sink *sink)
{
    struct blas packed = *call;

    if (matrix_is_empty(call->a)) /* gemm would still scale c */
        return true;
    if (scalar_is_zero(call->alpha)) { /* OpenBLAS's gemm for small sizes would still read a */
        for (int64_t i = 0; i < call->c.rows && (call->beta.re != 1 || call->beta.im != 0); i++)
            matrix_store(call->c, i, 0,
                         scalar_is_zero(call->beta)
                             ? SCALAR(0)
                             : scalar_times(call->beta, matrix_load(call->c, i, 0)));
        return true;
    }

    char *memory = malloc((size_t)(matrix_packed_bytes(call->c) + matrix_packed_bytes(call->b)));
    if (!memory)
        return false;
    packed.b.trans = packed.c.trans = row_major;
    packed.c = matrix_packed(packed.c, memory);
    copy_vector(call->c, packed.c);
    if (!matrix_is_empty(call->b)) {
        packed.b = matrix_packed(packed.b, memory + matrix_packed_bytes(call->c));
        copy_vector(call->b, packed.b);
    }
    sink->put(sink->context, &packed);
    copy_vector(packed.c, call->c);
    free(memory);
    return true;
}

static struct matrix staging_for(struct job *job, struct matrix vector)
{
    return plain_like(vector, job_host_memory(job, matrix_packed_bytes(vector)));
}

static struct matrix upload_vector(struct job *job, struct matrix host)
{
    struct matrix device = job_matrix(job, host.type, host.rows, 1);
    struct matrix plain = is_plain(host) ? host : staging_for(job, host);

    if (job_ok(job) && !is_plain(host))
        copy_vector(host, plain);
    job_upload(job, plain, device);
    return device;
}

static void deliver(struct job *job, struct matrix device, struct matrix host, bool was_read)
{
    if (is_plain(host) && job_is_short(host)) {
        job_download(job, device, host);
        return;
    }
    if (is_plain(host)) {
        (was_read ? job_keep : job_expect)(job, host);
        job_commit(job, device, host);
        return;
    }

    struct matrix own = staging_for(job, host);
    job_download(job, device, own);
    if (job_ok(job))
        copy_vector(own, host);
}

/* cuBLAS cannot conjugate a without transposing it, and the transpose of a Hermitian matrix is its
 * conjugate too. Those calls compute conj(c) = conj(alpha) conj(a) conj(b) + conj(beta) conj(c). */
static struct blas without_conjugate(struct blas call)
{
    if (call.op == BLAS_HEMM ? call.a.trans : call.a.conj && !call.a.trans) {
        call.a = matrix_storage(call.a);
        call.b.conj = call.c.conj = true;
        call.alpha = scalar_conj(call.alpha);
        call.beta = scalar_conj(call.beta);
    }
    return call;
}

static void run(struct job *job, const struct call *call)
{
    struct blas host = without_conjugate(call->blas), device = host;
    struct matrix a = job_input(job, call->operands[OPERAND_A].read);

    device.a.data = a.data;
    device.a.ld = a.ld;
    if (!matrix_is_empty(host.b))
        device.b = upload_vector(job, host.b);
    device.c = blas_reads_c(&host) ? upload_vector(job, host.c)
                                   : job_matrix(job, host.c.type, host.c.rows, 1);
    if (job_ok(job))
        job_check(job, cuda_blas_run_level2(job->blas, &device));
    deliver(job, device.c, host.c, blas_reads_c(&host));
}

static bool check(const struct result *result)
{
    struct result in_order = *result;

    in_order.c.before = directed(result->c.before, result->call->blas.c.ld);
    return result_level3_holds(&in_order);
}

const struct routine level2_routine = {decode, {&job_method},      run,
                                       check,  .needs_kept = true, .announces_outputs = true};
