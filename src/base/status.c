#include "base/status.h"

static const struct {
    const char *key, *text;
} statuses[] = {
#define X(name, key, text) {key, text},
    STATUS_LIST(X)
#undef X
};

const char *status_key(enum status status)
{
    return statuses[status].key;
}

const char *status_text(enum status status)
{
    return statuses[status].text;
}
