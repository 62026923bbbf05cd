/* Starts the driver, and tells callers that hold no lock how far the start has come. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "runtime/state.h"

enum { LOOK_EVERY_US = 500 };

static _Atomic enum status closed_to[TYPE_COUNT];
static const struct gpu_rates *_Atomic best[TYPE_COUNT];
static _Atomic enum status rest_cause;
static _Atomic double rest_until_s; /* of all cards */
static char absence[128];           /* why the driver gave no card */
static atomic_bool is_absence_news;

enum status start_closure(void)
{
    return runtime.closed
               ?: rest_until_s > 0 && clock_seconds() < rest_until_s ? rest_cause
                                                                     : STATUS_OK;
}

struct readiness start_readiness(enum type type)
{
    /* Read first, since the thread may begin at any moment. */
    struct readiness now = {start_closure() ?: closed_to[type], best[type], runtime.started,
                            runtime.has_let_go};

    return runtime.warms_behind && !runtime.entered && !state_inside
               ? (struct readiness){.has_let_go = now.has_let_go}
               : now;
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

bool start_fits_a_seat(double bytes)
{
    static const double WORKSPACE = 8; /* an SVD's is the largest, in all */
    bool fits = runtime.started;

    /* exclusive_prepare needs the GPU side to itself, and a further card may be opened any time. */
    for (int i = 0; fits && i < runtime.cards.count; i++)
        fits = (bytes * WORKSPACE + (double)runtime.cards.at[i].kept_bytes) * SEATS <=
                   (double)runtime.cards.at[i].cap_bytes &&
               !(runtime.cards.count > 1 && runtime.cards.at[i].properties.is_exclusive);
    return fits;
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
    double first_free_s = __builtin_inf();

    for (enum type type = 0; type < TYPE_COUNT; type++) {
        struct card *ranked[GPUS_MAX];

        if (cards_rank(&runtime.cards, type, ranked) > 0)
            best[type] = &ranked[0]->rates;
    }
    for (int i = 0; i < runtime.cards.count; i++) {
        if (!runtime.cards.at[i].lost)
            first_free_s = min_real(first_free_s, runtime.cards.at[i].rests_until_s);
    }
    if (first_free_s == __builtin_inf())
        runtime.closed = STATUS_NO_GPU;
    rest_until_s = first_free_s;
}

void start_rest_card(struct card *card, enum status cause, double until_s)
{
    card->rests_until_s = until_s;
    rest_cause = cause;
    start_publish_cards();
}

void start_discover(void)
{
    enum status status = cards_discover(settings_get(), &runtime.cards);

    if (status != STATUS_OK && status != STATUS_NO_GPU)
        log_warn("using the CPU: %s", cuda_last_error());

    /* Whoever hides all cards with an empty list knows that there are none. */
    if (status == STATUS_NO_GPU && *(getenv("CUDA_VISIBLE_DEVICES") ?: "all")) {
        *stpncpy(absence, cuda_last_error(), sizeof absence - 1) = '\0';
        is_absence_news = true;
    }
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

void start_tell_absence(double cpu_s)
{
    static const int64_t WORTH_A_LINE_NS = 100000000;
    static _Atomic int64_t missed_ns;

    if (!is_absence_news)
        return;
    missed_ns += (int64_t)(1e9 * cpu_s);
    if (missed_ns >= WORTH_A_LINE_NS && atomic_exchange(&is_absence_news, false))
        log_warn("large calls stay on the CPU: %s", *absence ? absence : "no GPU can be used");
}

void start_note_solver(void)
{
    static atomic_bool is_noted;

    if (!atomic_exchange(&is_noted, true))
        exit_watch_again();
}
