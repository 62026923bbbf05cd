/* Notices someone else's job. Its turn on the card lasts milliseconds, and a step on a free card
 * takes microseconds. */
#include "base/clock.h"
#include "runtime/runtime.h"

static const double FREE_S = 400e-6;

/* One step may slip in before the other job's turn. */
enum { FREE_STEPS = 2 };

static enum status step(struct lease *lease)
{
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    void *word = NULL;
    enum status status = pool_take(&lease->memory, sizeof(float), lease->cap_bytes, &word);

    status = status ?: cuda_matrix_zero(matrix_make(TYPE_S, word, 1, 1, 1), stream);
    pool_recycle(&lease->memory);
    return status ?: cuda_stream_finish(stream);
}

double neighbour_turn_s(const struct session *session, enum type type, int slow_steps)
{
    struct card *ranked[GPUS_MAX];
    double slow_s = 0;

    if (cards_rank(session->cards, type, ranked) == 0)
        return 0;

    struct lease *lease = session_lease(session, ranked[0]);
    if (!lease->open || session_use(lease) != STATUS_OK)
        return 0;
    for (int fast = 0, slow = 0; slow < slow_steps;) {
        double began_s = clock_seconds();
        enum status status = step(lease);
        double step_s = clock_seconds() - began_s;

        if (status != STATUS_OK || (step_s < FREE_S && ++fast == FREE_STEPS))
            return 0;
        slow += step_s >= FREE_S;
        slow_s += step_s;
    }
    return slow_s / slow_steps;
}
