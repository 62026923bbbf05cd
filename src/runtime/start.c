/* Starts the driver, and tells callers that hold no lock how far the start has come. */
#include <unistd.h>

#include "runtime/state.h"

enum { LOOK_EVERY_US = 500 };

static _Atomic enum status closed_to[TYPE_COUNT];
static const struct gpu_rates *_Atomic best[TYPE_COUNT];
static atomic_bool solver_started;

struct readiness start_readiness(enum type type)
{
    /* Read first, since the thread may begin at any moment. */
    struct readiness now = {runtime.closed ?: closed_to[type], best[type], runtime.started,
                            solver_started};

    return runtime.warms_behind && !runtime.entered && !state_inside ? (struct readiness){0} : now;
}

struct readiness start_await_readiness(enum type type)
{
    int cancel;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    while (runtime.warming_since && !runtime.discovered && fork_is_owner() &&
           !state_warming_is_stuck())
        usleep(LOOK_EVERY_US);
    pthread_setcancelstate(cancel, NULL);
    if (runtime.discovered)
        runtime.entered = true;
    return start_readiness(type);
}

int64_t start_host_bytes(void)
{
    /* A start that is under way has had its room. */
    if (runtime.started || runtime.warming_since)
        return 0;
    return (runtime.discovered ? 0 : DRIVER_HOST_BYTES) + CARD_HOST_BYTES;
}

void start_publish_cards(void)
{
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        struct card *ranked[GPUS_MAX];

        if (cards_rank(&runtime.cards, type, ranked) > 0)
            best[type] = &ranked[0]->rates;
        else
            runtime.closed = STATUS_NO_GPU;
    }
}

void start_discover(void)
{
    enum status status = cards_discover(settings_get(), &runtime.cards);

    if (status != STATUS_OK && status != STATUS_NO_GPU)
        log_warn("using the CPU: %s", cuda_last_error());
    for (enum type type = 0; type < TYPE_COUNT && status == STATUS_OK; type++) {
        const char *variable = cuda_precision_override(type);

        closed_to[type] = variable ? STATUS_PRECISION : STATUS_OK;
        if (variable && !type_is_complex(type))
            log_warn("%s makes cuBLAS drop digits, so %s precision stays on the CPU", variable,
                     type == TYPE_S ? "single" : "double");
    }
    exit_watch_again();
    start_publish_cards();
    runtime.discovered = true;
}

void start_note_solver(void)
{
    if (!atomic_exchange(&solver_started, true))
        exit_watch_again();
}
