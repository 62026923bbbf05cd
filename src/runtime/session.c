/* One caller's turn on the GPU side. */
#include <string.h>
#include <xmmintrin.h>

#include "base/clock.h"
#include "base/loaded.h"
#include "runtime/crowd.h"
#include "runtime/state.h"

static const unsigned DEFAULT_FLOAT_CONTROL = 0x1f80; /* round to nearest, no traps */

bool session_is_inside(void)
{
    return state_inside;
}

static enum status refusal(enum session_purpose purpose)
{
    return purpose == SESSION_FOR_DEVICE_MEMORY && fork_is_owner() ? STATUS_OK : start_closure();
}

/* A call that was to start CUDA itself has done so, or has failed. */
static void end_start(double queued_s)
{
    if (queued_s > 0 && warm_stage() != WARM_UNDER_WAY)
        crowd_end_start();
}

static void restore_thread(struct session *session)
{
    if (state_inside)
        seats_give(session->seat);
    state_inside = false;
    if (session->queued_s > 0)
        crowd_queue(-1, -session->queued_s);
    end_start(session->queued_s);
    _mm_setcsr(session->float_control);
    pthread_setcancelstate(session->cancel_state, NULL);
    signals_resume(&session->signals);
}

enum status session_enter(struct session *session, enum session_purpose purpose)
{
    return session_queue(session, purpose, 0);
}

enum status session_queue(struct session *session, enum session_purpose purpose, double card_s)
{
    bool computes = purpose == SESSION_FOR_COMPUTING || purpose == SESSION_FOR_SHARING;

    fork_claim();
    if (computes)
        runtime.entered = true;

    enum status status = refusal(purpose);
    if (status != STATUS_OK) {
        end_start(card_s);
        return status;
    }

    *session = (struct session){.cards = &runtime.cards,
                                .queued_s = card_s,
                                .is_alone = purpose != SESSION_FOR_SHARING || !runtime.started,
                                .float_control = _mm_getcsr()};
    signals_defer(&session->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &session->cancel_state);
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    if (card_s > 0)
        crowd_queue(1, card_s);
    session->seat = seats_take(session->is_alone, computes ? state_warming_is_stuck : NULL);
    state_inside = session->seat != NO_SEAT;
    if (state_inside && !runtime.discovered && !refusal(purpose))
        start_discover();

    status = state_inside ? refusal(purpose) : STATUS_STARTUP;
    status = status ?: cuda_context_current(&session->context);
    if (status == STATUS_OK)
        session->capture_mode = cuda_capture_relax();
    else
        restore_thread(session);
    return status;
}

/* The next call that shares gives it back, and must do so before others take theirs. */
static bool holds_over_a_share(void)
{
    bool is_over = false;

    for (struct card *card = runtime.cards.at; card < runtime.cards.at + runtime.cards.count;
         card++)
        is_over |=
            lease_on(card, 0)->memory.held_bytes + card->kept_bytes > card->cap_bytes / SEATS;
    return is_over;
}

void session_leave(struct session *session)
{
    cuda_capture_restore(session->capture_mode);
    if (cuda_context_use(session->context) != STATUS_OK)
        cuda_context_use(session->context); /* the first may have reported an earlier error */
    if (session->seat == 0)
        seats_narrow(holds_over_a_share());
    idle_note_use();
    restore_thread(session);
}

struct lease *session_lease(const struct session *session, struct card *card)
{
    struct lease *lease = lease_on(card, session->seat);
    int64_t cap_bytes = session->is_alone ? card->cap_bytes : card->cap_bytes / SEATS;

    /* The leases of a card must stay within its cap together. */
    for (int seat = 1; seat < SEATS && session->is_alone; seat++) {
        if (lease_on(card, seat)->memory.count > 0)
            lease_trim(lease_on(card, seat));
    }
    if (lease->memory.held_bytes > cap_bytes - card->kept_bytes)
        lease_trim(lease);
    if (lease->cap_bytes != cap_bytes)
        lease->cap_bytes = lease->budget_bytes = cap_bytes;
    return lease;
}

/* A card that is full, or is another process's alone, may not stay so. */
static bool may_pass(enum status status)
{
    return status == STATUS_NO_MEMORY || status == STATUS_BUSY;
}

enum status session_use(struct lease *lease)
{
    static const double REST_S = 1, RESTS_FOR_A_TRY = 30;
    static atomic_bool has_threads;
    bool was_open = lease->open;
    double began_s = was_open ? 0 : clock_seconds();

    loaded_hold();
    if (!was_open)
        exclusive_prepare(lease);

    enum status status = lease_use(lease);
    loaded_release();
    if (!was_open)
        exit_watch_again();
    if (status == STATUS_OK && !runtime.started) {
        if (!atomic_exchange(&has_threads, true)) {
            workers_start(runtime.cards.copy_threads);
            thread_start(NULL, idle_watch, NULL);
        }
        runtime.started = true;
    }
    if (!lease->open && lease->seat > 0) {
        seats_limit(lease->seat);
    } else if (!lease->open && may_pass(status)) {
        double now_s = clock_seconds(), tried_s = was_open ? 0 : now_s - began_s;

        start_rest_card(lease->card, status, now_s + max_real(REST_S, RESTS_FOR_A_TRY * tried_s));
    }
    return status;
}

static void drop_card(int ordinal, const char *cause)
{
    bool is_news = false;

    for (int i = 0; i < runtime.cards.count; i++) {
        if (runtime.cards.at[i].ordinal == ordinal)
            is_news = !atomic_exchange(&runtime.cards.at[i].lost, true);
    }
    if (is_news)
        log_warn("GPU %d is out of use (%s); results are not affected", ordinal, cause);
    start_publish_cards();
}

void session_recover(struct lease *const *leases, int count, enum status status)
{
    static atomic_bool has_warned;
    bool dropped = false;
    char cause[256];

    *stpncpy(cause, cuda_last_error(), sizeof cause - 1) = '\0';
    for (int i = 0; i < count; i++) {
        /* Unless the cause may pass, a card that cannot be set up would cost every call a try. */
        if (leases[i]->open || leases[i]->seat > 0 ? !lease_settle(leases[i]) : !may_pass(status))
            drop_card(leases[i]->card->ordinal, cause);
        dropped |= leases[i]->card->lost;
    }
    if (status == STATUS_FAILED && !dropped && !atomic_exchange(&has_warned, true))
        log_warn("a call failed on the GPU (%s), so the CPU finished it", cause);
}
