/* In exclusive-process mode a context locks everyone else out, so an idle process lets go of it.
 *
 * A context ends with its last reference, and the program may hold one too. But cuBLAS, cuBLASLt
 * and cuSOLVER each take one at their first use, and keep it until exit. They do not take another
 * once the context has ended. So it is made and ended once at the start, when it is known to be
 * ours alone. */
#include "runtime/state.h"

/* Gives up so many references, and returns whether that ended the context. If the program still has
 * it, our handles stay good, and one reference is taken again. */
static bool end_context(struct card *card, int references)
{
    while (references-- > 0 && cuda_context_exists(card->ordinal))
        cuda_context_close(card->ordinal);

    bool has_ended = !cuda_context_exists(card->ordinal);
    card->holds_context =
        !has_ended && cuda_context_open(card->ordinal, &card->context) == STATUS_OK;
    for (int seat = 0; seat < SEATS && has_ended; seat++)
        lease_trim(lease_on(card, seat));
    return has_ended;
}

void exclusive_prepare(struct lease *lease)
{
    static atomic_bool is_prepared[GPUS_MAX];
    struct card *card = lease->card;

    if (!card->properties.is_exclusive || is_prepared[card->index] ||
        cuda_context_exists(card->ordinal) || lease_use(lease) != STATUS_OK)
        return;
    is_prepared[card->index] = true;

    /* Counted, lest a reference go that another thread of the program has taken just now. */
    end_context(card, 1 + (warm_libraries(lease) == STATUS_OK ? 2 + (lease->solver != NULL) : 0));
}

void exclusive_let_go(struct card *card)
{
    if (card->properties.is_exclusive && card->holds_context && end_context(card, 1)) {
        runtime.has_let_go = true;
        runtime.started = false;
        runtime.warms_behind = false;
        runtime.has_warmed = false;
    }
}
