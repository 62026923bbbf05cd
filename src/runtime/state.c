#include "runtime/state.h"

static const int WARMING_PATIENCE_S = 20;

struct runtime runtime;
_Thread_local bool state_inside __attribute__((tls_model("initial-exec")));

bool state_warming_is_stuck(void)
{
    time_t since = runtime.warming_since;

    return since && time(NULL) > since + WARMING_PATIENCE_S;
}
