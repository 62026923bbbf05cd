/* A fluid model of a plan: the steps at the heads of the queues advance at rates that change
 * whenever one of them ends. */
#include <float.h>

#include "pipeline/plan.h"

static const double STEP_LATENCY_S = 20e-6;

/* Each direction's share of the one-way rate while the other is busy too. */
static const double DUPLEX_SHARE = 0.72;

struct head {
    int finished;  /* steps */
    double left_s; /* of the running step, at full rate; zero if none is running */
    double speed;
};

static double step_seconds(const struct card_traits *traits, enum queue queue,
                           const struct step *step)
{
    if (step->kind == STEP_SYMMETRIZE || step->kind == STEP_REAL_DIAGONAL)
        return STEP_LATENCY_S;
    if (queue == QUEUE_COMPUTE)
        return STEP_LATENCY_S +
               blas_flops(&step->kernel) /
                   (range_size(step->parts) > 0 ? traits->scheme_flops : traits->flops);
    return STEP_LATENCY_S +
           matrix_bytes(queue == QUEUE_UP ? step->transfer.from : step->transfer.to) /
               traits->link_bytes_s;
}

static void start_ready_steps(const struct plan *plan, struct head heads[][QUEUE_COUNT])
{
    for (int i = 0; i < plan->card_count; i++) {
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            const step_array *steps = &plan->schedules[i].queues[queue];
            struct head *head = &heads[i][queue];

            if (head->left_s > 0 || head->finished == steps->count)
                continue;

            const struct step *step = &steps->at[head->finished];
            bool ready = i == 0 || heads[i - 1][QUEUE_UP].finished >= step->after_peer;
            for (enum queue other = 0; other < QUEUE_COUNT; other++)
                ready &= heads[i][other].finished >= step->after[other];
            if (ready)
                head->left_s = step_seconds(&plan->schedules[i].traits, queue, step);
        }
    }
}

static bool uses_host(const struct schedule *schedule, enum queue queue, const struct head *head)
{
    return head->left_s > 0 && queue != QUEUE_COMPUTE &&
           !schedule->queues[queue].at[head->finished].after_peer;
}

/* Returns the time until the next step ends, or DBL_MAX if none is running. */
static double set_speeds(const struct plan *plan, struct head heads[][QUEUE_COUNT],
                         double host_bytes_s)
{
    double demand_bytes_s = 0, next_s = DBL_MAX;

    for (int i = 0; i < plan->card_count; i++) {
        bool duplex = heads[i][QUEUE_UP].left_s > 0 && heads[i][QUEUE_DOWN].left_s > 0;

        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            heads[i][queue].speed = duplex && queue != QUEUE_COMPUTE ? DUPLEX_SHARE : 1;
            if (uses_host(&plan->schedules[i], queue, &heads[i][queue]))
                demand_bytes_s += heads[i][queue].speed * plan->schedules[i].traits.link_bytes_s;
        }
    }
    for (int i = 0; i < plan->card_count; i++) {
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            struct head *head = &heads[i][queue];

            if (uses_host(&plan->schedules[i], queue, head))
                head->speed *= min_real(1, host_bytes_s / demand_bytes_s);
            if (head->left_s > 0)
                next_s = min_real(next_s, head->left_s / head->speed);
        }
    }
    return next_s;
}

double plan_simulate_s(const struct plan *plan, double host_bytes_s)
{
    struct head heads[PLAN_MAX_CARDS][QUEUE_COUNT] = {0};
    double now_s = 0;

    for (;;) {
        start_ready_steps(plan, heads);

        double next_s = set_speeds(plan, heads, host_bytes_s);
        if (next_s == DBL_MAX)
            return now_s;
        now_s += next_s;
        for (int i = 0; i < plan->card_count; i++) {
            for (struct head *head = heads[i]; head < heads[i] + QUEUE_COUNT; head++) {
                if (head->left_s > 0 && (head->left_s -= next_s * head->speed) < 1e-9) {
                    head->left_s = 0;
                    head->finished++;
                }
            }
        }
    }
}
