#include "pipeline/plan.h"

enum { BUFFER_SHIFT = 48 }; /* above every address of the host's */

/* A step simply waits for all steps further back than this, so that planning takes linear time. */
enum { LOOK_BACK = 200 };

char *plan_buffer_address(int card, int buffer)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)((uintptr_t)(1 + card * BUFFER_COUNT + buffer) << BUFFER_SHIFT);
}

static void place(struct matrix *m, void *buffers[][BUFFER_COUNT])
{
    uintptr_t number = (uintptr_t)m->data >> BUFFER_SHIFT;

    if (number > 0)
        m->data = (char *)buffers[(number - 1) / BUFFER_COUNT][(number - 1) % BUFFER_COUNT] +
                  ((uintptr_t)m->data - (number << BUFFER_SHIFT));
}

void plan_place(struct plan *plan, void *buffers[][BUFFER_COUNT])
{
    for (int card = 0; card < plan->card_count; card++) {
        struct schedule *schedule = &plan->schedules[card];

        schedule->product.workspace = buffers[card][WORKSPACE_BUFFER];
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            for (int i = 0; i < schedule->queues[queue].count; i++) {
                struct step *step = &schedule->queues[queue].at[i];

                if (queue == QUEUE_COMPUTE) {
                    place(&step->kernel.a, buffers);
                    place(&step->kernel.b, buffers);
                    place(&step->kernel.c, buffers);
                } else {
                    place(&step->transfer.from, buffers);
                    place(&step->transfer.to, buffers);
                }
            }
        }
    }
}

static const struct matrix *written(enum queue queue, const struct step *step)
{
    return queue == QUEUE_COMPUTE ? &step->kernel.c : &step->transfer.to;
}

static bool touches(enum queue queue, const struct step *step, const struct matrix *m)
{
    if (queue != QUEUE_COMPUTE)
        return matrix_may_overlap(step->transfer.from, *m) ||
               matrix_may_overlap(step->transfer.to, *m);
    return matrix_may_overlap(step->kernel.a, *m) || matrix_may_overlap(step->kernel.b, *m) ||
           matrix_may_overlap(step->kernel.c, *m);
}

void plan_add(struct plan *plan, int card, enum queue queue, struct step step)
{
    step_array *queues = plan->schedules[card].queues, *own = &queues[queue];

    /* What the step before has waited for needs no second look, which keeps the search short. */
    if (own->count > 0)
        memcpy(step.after, own->at[own->count - 1].after, sizeof step.after);
    for (enum queue other = 0; other < QUEUE_COUNT; other++) {
        if (other != queue)
            step.after[other] = (int)max_int(step.after[other], queues[other].count - LOOK_BACK);
        for (int i = queues[other].count; other != queue && i > step.after[other]; i--) {
            const struct step *earlier = &queues[other].at[i - 1];

            if (touches(other, earlier, written(queue, &step)) ||
                touches(queue, &step, written(other, earlier)))
                step.after[other] = i;
        }
    }
    plan->out_of_memory |= !ARRAY_APPEND(*own, step);
}

int64_t plan_device_bytes(const struct schedule *schedule)
{
    int64_t bytes = 0;

    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        bytes += schedule->buffer_bytes[buffer];
    return bytes;
}

double plan_host_bytes(const struct plan *plan, enum queue queue)
{
    double bytes = 0;

    for (int card = 0; card < plan->card_count; card++) {
        for (int i = 0; i < plan->schedules[card].queues[queue].count; i++) {
            const struct step *step = &plan->schedules[card].queues[queue].at[i];

            if (!step->after_peer)
                bytes += matrix_bytes(queue == QUEUE_UP ? step->transfer.from : step->transfer.to);
        }
    }
    return bytes;
}

void plan_clear(struct plan *plan)
{
    for (int card = 0; card < plan->card_count; card++) {
        struct schedule *schedule = &plan->schedules[card];

        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
            free(schedule->queues[queue].at);
        if (schedule->product.scheme)
            schedule->product.scheme->end(schedule->product.state);
        *schedule = (struct schedule){.traits = schedule->traits};
    }
    plan->out_of_memory = false;
}
