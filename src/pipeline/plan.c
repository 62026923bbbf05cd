#include "pipeline/plan.h"

#include "base/array.h"

enum { BAY_SHIFT = 48 }; /* above every address of the host's */

/* A step simply waits for all steps further back than this, so that planning takes linear time. */
enum { LOOK_BACK = 200 };

char *plan_bay_address(int lane, int bay)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)((uintptr_t)(1 + lane * LANE_BAYS + bay) << BAY_SHIFT);
}

static void place(struct matrix *m, void *bays[][LANE_BAYS])
{
    uintptr_t number = (uintptr_t)m->data >> BAY_SHIFT;

    if (number > 0)
        m->data = (char *)bays[(number - 1) / LANE_BAYS][(number - 1) % LANE_BAYS] +
                  ((uintptr_t)m->data - (number << BAY_SHIFT));
}

void plan_place(struct plan *plan, void *bays[][LANE_BAYS])
{
    for (struct lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        lane->twins = lane->run_count > 0 ? bays[lane - plan->lanes][TWIN_BAY] : NULL;
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            for (int i = 0; i < lane->queues[queue].count; i++) {
                struct step *step = &lane->queues[queue].at[i];

                if (queue == QUEUE_COMPUTE) {
                    place(&step->kernel.a, bays);
                    place(&step->kernel.b, bays);
                    place(&step->kernel.c, bays);
                } else {
                    place(&step->transfer.from, bays);
                    place(&step->transfer.to, bays);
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

void plan_add(struct plan *plan, int lane, enum queue queue, struct step step)
{
    struct steps *queues = plan->lanes[lane].queues, *own = &queues[queue];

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
    if (ARRAY_MAKE_ROOM(own->at, own->count, own->capacity))
        own->at[own->count++] = step;
    else
        plan->out_of_memory = true;
}

int plan_uploads_before(const struct lane *lane, struct matrix device)
{
    int count = lane->queues[QUEUE_UP].count;

    while (count > 0 &&
           !matrix_may_overlap(lane->queues[QUEUE_UP].at[count - 1].transfer.to, device))
        count--;
    return count;
}

int64_t plan_lane_bytes(const struct lane *lane)
{
    int64_t bytes = 0;

    for (int bay = 0; bay < LANE_BAYS; bay++)
        bytes += lane->bay_bytes[bay];
    return bytes;
}

double plan_host_bytes(const struct plan *plan, enum queue queue)
{
    double bytes = 0;

    for (const struct lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        for (int i = 0; i < lane->queues[queue].count; i++) {
            const struct step *step = &lane->queues[queue].at[i];

            if (!step->after_peer)
                bytes += matrix_bytes(queue == QUEUE_UP ? step->transfer.from : step->transfer.to);
        }
    }
    return bytes;
}

void plan_clear(struct plan *plan)
{
    for (struct lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
            free(lane->queues[queue].at);
        free(lane->runs);
        *lane = (struct lane){.traits = lane->traits};
    }
    plan->out_of_memory = false;
}
