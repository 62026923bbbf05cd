#include "dispatch/contention.h"

#include "base/clock.h"
#include "base/host.h"
#include "dispatch/policy.h"

/* A look at a free card costs microseconds, and one at a busy card a turn of the other job's. */
static const double LOOK_WHEN_FREE_S = 0.05, LOOK_WHEN_BUSY_S = 0.5;

/* A job's turn on an H100, for when it cannot be measured. */
static const double USUAL_TURN_S = 2.3e-3;

/* The calls of one process overlap on the card. Those of several take turns, and each switch costs.
 */
static const double OVERLAPPED = 0.6, SWITCHED = 1.2;

/* A GPU that was slower than estimated gets another chance after about so much work on the CPU. */
static const double FORGET_S = 2;

/* How long a step waited for someone else's job at the last look, and when to look again. */
static _Atomic double foreign_turn_s, look_at_s;

/* For each routine, by how much its calls were slower than estimated under contention, as the
 * factor less one. Threads may lose each other's updates, which only slows the learning. */
static struct lesson {
    _Atomic double excess[SIDE_COUNT];
    atomic_uint seats; /* in which it has run. The first time, kernels are loaded. */
} lessons[ROUTINE_COUNT][TYPE_COUNT];

static struct lesson *lesson_for(const struct call *call)
{
    return &lessons[call->in->routine][call->in->type];
}

/* Of so many of the callers. MPI's ranks are among those, and are not to be counted twice. */
static int cores_for(int threads, const struct crowd *crowd)
{
    int all = host_core_share() * host_rank().count;

    return (int)clamp_int(all * threads / crowd_callers(crowd), 1, host_core_share());
}

/* With so many other processes on the card. */
static double gpu_s(const struct contention *contention, int rivals)
{
    double shared_s = contention->own_s + OVERLAPPED * contention->crowd.queued_s +
                      SWITCHED * rivals * contention->card_s;

    return contention->turn_s > 0 ? 2 * shared_s + contention->turn_s * contention->waits
                                  : shared_s;
}

static void weigh(struct contention *contention, const struct call *call, double turn_s,
                  struct outcome *outcome)
{
    struct lesson *lesson = lesson_for(call);

    contention->turn_s = turn_s;
    contention->is_contended = crowd_callers(&contention->crowd) > 1 || turn_s > 0;
    if (!contention->is_contended || !outcome->must_gain)
        return;
    contention->model_s[SIDE_GPU] = gpu_s(contention, contention->crowd.others[CROWD_QUEUED]);
    outcome->cpu_estimate_s = contention->model_s[SIDE_CPU] * (1 + lesson->excess[SIDE_CPU]);
    outcome->gpu_estimate_s = contention->model_s[SIDE_GPU] * (1 + lesson->excess[SIDE_GPU]);
    if (policy_margin(contention->library) * outcome->gpu_estimate_s > outcome->cpu_estimate_s)
        outcome->status = STATUS_BUSY;
}

void contention_judge(struct contention *contention, const struct call *call,
                      const struct cpu_library *library, struct readiness readiness,
                      struct outcome *outcome)
{
    /* A call that outlasts this no longer counts, as in a process that has been stopped. */
    struct crowd crowd =
        crowd_join(10 + 4 * max_real(outcome->cpu_estimate_s, outcome->gpu_estimate_s));

    *contention = (struct contention){crowd,
                                      library,
                                      outcome->gpu_estimate_s,
                                      outcome->gpu_estimate_s,
                                      .model_s[SIDE_CPU] = outcome->cpu_estimate_s,
                                      .waits = model_gpu_waits(&call->cost),
                                      .began_s = clock_seconds()};
    if (crowd_callers(&crowd) > 1) {
        struct gpu_rates gpu = policy_gpu_rates(call, readiness);
        int cores = cores_for(1, &crowd);

        gpu.link_bytes_s = min_real(gpu.link_bytes_s, model_host_bytes_s(cores));
        contention->own_s = outcome->method->estimate(call, &gpu);
        contention->model_s[SIDE_CPU] = policy_cpu_s(call, library, cores);
    }
    weigh(contention, call, contention->began_s < look_at_s ? foreign_turn_s : 0, outcome);
}

static void note_turn(double turn_s)
{
    foreign_turn_s = turn_s;
    look_at_s = clock_seconds() + (turn_s > 0 ? LOOK_WHEN_BUSY_S : LOOK_WHEN_FREE_S);
}

/* Processes of ours that have contexts would pass for such a job. */
bool contention_ask(const struct contention *contention)
{
    const int *others = contention->crowd.others;

    if (contention->turn_s > 0 || others[CROWD_CONTEXTS] + others[CROWD_STARTING] > 0 ||
        !cuda_cards_are_busy())
        return false;
    note_turn(USUAL_TURN_S);
    return true;
}

/* A context costs all callers time to make, to switch to and to end. */
bool contention_has_room(const struct contention *contention, const struct outcome *outcome)
{
    static const double WELL = 2, LEAST_OF_THE_CORES = 0.6;
    const struct crowd *crowd = &contention->crowd;
    const int *others = crowd->others;
    double round_s =
        contention->card_s * (OVERLAPPED * crowd->threads + SWITCHED * others[CROWD_CALLERS]);

    if (crowd_callers(crowd) > 1 && outcome->cpu_estimate_s < LEAST_OF_THE_CORES * round_s)
        return false;
    return (others[CROWD_CALLERS] == 0 && contention->turn_s == 0) ||
           WELL * gpu_s(contention, others[CROWD_CONTEXTS] + others[CROWD_STARTING]) <
               outcome->cpu_estimate_s;
}

/* One slow step may be the host's doing, unless the card was busy before. */
static void look(struct contention *contention, const struct call *call,
                 const struct session *session, struct outcome *outcome)
{
    double turn_s = neighbour_turn_s(session, call->in->type, foreign_turn_s > 0 ? 2 : 4);

    note_turn(turn_s);
    weigh(contention, call, turn_s, outcome);
}

bool contention_enter(struct contention *contention, const struct call *call,
                      struct session *session, struct outcome *outcome)
{
    struct crowd crowd = contention->crowd;
    double bytes = max_real(call->device_bytes, call->cost.bytes_up + call->cost.bytes_down);
    bool shares = crowd.threads > 1 && start_fits_a_seat(bytes);

    outcome->status = session_queue(session, shares ? SESSION_FOR_SHARING : SESSION_FOR_COMPUTING,
                                    contention->card_s);
    if (outcome->status != STATUS_OK)
        return false;

    /* Copy threads get the cores of the callers that wait, and those that nobody needs. */
    int computing = (int)max_int(crowd.threads - crowd.queued - 1, 0);
    int seated = (int)min_int(crowd.queued + 1, shares ? SEATS : 1);
    workers_limit(crowd_callers(&crowd) == 1
                      ? INT_MAX
                      : cores_for(crowd.threads - computing, &crowd) - seated);

    unsigned seat = 1U << session->seat;
    contention->is_first = !(atomic_fetch_or(&lesson_for(call)->seats, seat) & seat);
    if (outcome->must_gain &&
        crowd.queued + crowd.others[CROWD_QUEUED] + crowd.others[CROWD_STARTING] == 0 &&
        contention->began_s >= look_at_s)
        look(contention, call, session, outcome);
    return true;
}

/* A quarter of the way, and not far for one odd call. */
static void approach(_Atomic double *excess, double factor)
{
    double known = 1 + *excess;

    *excess = known + (min_real(factor, 3 * known) - known) / 4 - 1;
}

void contention_learn(const struct contention *contention, const struct call *call,
                      const struct outcome *outcome)
{
    struct lesson *lesson = lesson_for(call);

    crowd_join(0);
    if (!contention->is_contended || !outcome->must_gain)
        return;

    double seconds = clock_seconds() - contention->began_s;
    if (outcome->status == STATUS_OK && !contention->is_first)
        approach(&lesson->excess[SIDE_GPU], seconds / contention->model_s[SIDE_GPU]);
    if (outcome->status == STATUS_BUSY || outcome->status == STATUS_STARTUP) {
        approach(&lesson->excess[SIDE_CPU], seconds / contention->model_s[SIDE_CPU]);
        if (lesson->excess[SIDE_GPU] > 0)
            lesson->excess[SIDE_GPU] =
                lesson->excess[SIDE_GPU] / (1 + seconds / FORGET_S / contention->crowd.threads);
    }
}
