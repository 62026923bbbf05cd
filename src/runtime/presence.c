#include "runtime/runtime.h"

enum presence { UNKNOWN, NO_DEVICE_FILE, ABSENT, PRESENT };

static enum presence ask_driver(void)
{
    struct session session;
    enum status status = session_enter(&session, SESSION_FOR_WARMING);

    if (status == STATUS_OK)
        session_leave(&session);
    return start_readiness(TYPE_D).rates || status != STATUS_NO_GPU ? PRESENT : ABSENT;
}

static _Atomic enum presence known;

bool presence_is_possible(void)
{
    if (known == UNKNOWN && !cuda_may_have_cards())
        known = ABSENT;
    if (known == UNKNOWN)
        known = cuda_device_files() ? PRESENT : NO_DEVICE_FILE;
    return known != ABSENT;
}

bool presence_of_gpu(bool would_gain)
{
    if (presence_is_possible() && known == NO_DEVICE_FILE &&
        (would_gain || start_readiness(TYPE_D).rates))
        known = ask_driver();
    return known == PRESENT;
}
