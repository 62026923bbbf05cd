/* One caller's turn on the GPU side. */
#include <string.h>
#include <xmmintrin.h>

#include "base/loaded.h"
#include "runtime/state.h"

static const unsigned DEFAULT_FLOAT_CONTROL = 0x1f80; /* round to nearest, no traps */

bool session_is_inside(void)
{
    return state_inside;
}

static enum status refusal(enum session_purpose purpose)
{
    return purpose == SESSION_FOR_DEVICE_MEMORY && fork_is_owner() ? STATUS_OK : runtime.closed;
}

static void restore_thread(struct session *session)
{
    if (state_inside)
        pthread_mutex_unlock(&runtime.lock);
    state_inside = false;
    _mm_setcsr(session->float_control);
    pthread_setcancelstate(session->cancel_state, NULL);
    signals_resume(&session->signals);
}

enum status session_enter(struct session *session, enum session_purpose purpose)
{
    fork_claim();
    if (purpose == SESSION_FOR_COMPUTING)
        runtime.entered = true;

    enum status status = refusal(purpose);
    if (status != STATUS_OK)
        return status;

    *session = (struct session){.cards = &runtime.cards, .float_control = _mm_getcsr()};
    signals_defer(&session->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &session->cancel_state);
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    state_inside = purpose == SESSION_FOR_COMPUTING ? state_lock_unless_stuck()
                                                    : pthread_mutex_lock(&runtime.lock) == 0;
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

void session_leave(struct session *session)
{
    cuda_capture_restore(session->capture_mode);
    if (cuda_context_use(session->context) != STATUS_OK)
        cuda_context_use(session->context); /* the first may have reported an earlier error */
    idle_note_use();
    restore_thread(session);
}

enum status session_use(struct lease *lease)
{
    bool was_open = lease->open;

    loaded_hold();
    enum status status = lease_use(lease);
    loaded_release();
    if (!was_open)
        exit_watch_again();
    if (status == STATUS_OK && !runtime.started) {
        workers_start(runtime.cards.copy_threads);
        thread_start(NULL, idle_watch, NULL);
        runtime.started = true;
    }
    return status;
}

static void drop_card(int ordinal, const char *cause)
{
    for (int i = 0; i < runtime.cards.count; i++)
        runtime.cards.at[i].lost |= runtime.cards.at[i].ordinal == ordinal;
    log_warn("GPU %d is out of use (%s); results are not affected", ordinal, cause);
    start_publish_cards();
}

void session_recover(struct lease *const *leases, int count, enum status status)
{
    static bool has_warned;
    bool dropped = false;
    char cause[256];

    *stpncpy(cause, cuda_last_error(), sizeof cause - 1) = '\0';
    for (int i = 0; i < count; i++) {
        /* A card that cannot be set up would cost every later call another try. */
        if (!leases[i]->card->lost && (!lease_settle(leases[i]) || !leases[i]->open)) {
            drop_card(leases[i]->card->ordinal, cause);
            dropped = true;
        }
    }
    if (status == STATUS_FAILED && !dropped && !has_warned) {
        log_warn("a call failed on the GPU (%s), so the CPU finished it", cause);
        has_warned = true;
    }
}
