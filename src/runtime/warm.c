/* Starts CUDA ahead of the first call. */
#include "base/loaded.h"
#include "cuda/solver.h"
#include "runtime/crowd.h"
#include "runtime/state.h"

/* cuBLAS loads its kernels at the first product in each precision. */
static enum status multiply(struct lease *lease)
{
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    enum status status = STATUS_OK;

    for (enum type type = TYPE_S; type <= TYPE_D && !runtime.closed; type++) {
        struct matrix m[2];

        for (int i = 0; i < COUNT_OF(m); i++) {
            void *memory = NULL;

            status = status
                         ?: pool_take(&lease->memory, type_bytes(type) * 256 * 256,
                                      lease->cap_bytes, &memory);
            m[i] = matrix_make(type, memory, 256, 256, 256);
        }

        struct blas gemm = {.op = BLAS_GEMM, .alpha = SCALAR(1), .a = m[0], .b = m[0], .c = m[1]};
        status = status ?: cuda_matrix_zero(gemm.a, stream) ?: cuda_blas_run(lease->blas, &gemm);
    }
    pool_recycle(&lease->memory);
    return status ?: cuda_stream_finish(stream);
}

enum status warm_libraries(struct lease *lease)
{
    enum status status = multiply(lease);

    if (status == STATUS_OK && !runtime.closed) {
        loaded_hold();
        solver_open(lease->streams[QUEUE_COMPUTE], &lease->solver);
        loaded_release();
        start_note_solver();
    }
    return status;
}

static void warm_up(struct lease *lease)
{
    if (lease_admit(lease, (struct matrix){0}) != STATUS_OK)
        return;

    enum status status = session_use(lease);
    status = status ?: warm_libraries(lease);
    if (status != STATUS_OK)
        session_recover(&lease, 1, status);
}

void warm_now(void)
{
    struct session session;
    struct card *ranked[GPUS_MAX];

    if (!room_claim(&(struct room){0}, start_host_bytes()))
        return;
    runtime.warms_behind = true;
    runtime.warming_since = time(NULL);
    if (session_enter(&session, SESSION_FOR_WARMING) == STATUS_OK) {
        /* A program that exits meanwhile waits for this thread, so it stops when it can. */
        if (!runtime.closed && cards_rank(session.cards, TYPE_D, ranked) > 0)
            warm_up(session_lease(&session, ranked[0]));
        session_leave(&session);
    }
    runtime.warming_since = 0;
    runtime.has_warmed = true;
}

static void *warm_in_thread(void *unused)
{
    loaded_await_linker();
    warm_now();
    runtime.has_warmed = true;
    crowd_end_start();
    return unused;
}

void warm_behind(void)
{
    fork_claim();
    if (runtime.closed)
        crowd_end_start();
    if (runtime.closed || atomic_exchange(&runtime.warms_behind, true))
        return;
    runtime.entered = false;
    exit_watch_again();
    if (!thread_start(NULL, warm_in_thread, NULL)) {
        runtime.has_warmed = true;
        crowd_end_start();
    }
}

enum warm_stage warm_stage(void)
{
    if (runtime.has_warmed)
        return WARM_OVER;
    return runtime.warms_behind ? WARM_UNDER_WAY : WARM_NOT_BEGUN;
}
