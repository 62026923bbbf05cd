#include "dispatch/startup.h"

#include "base/host.h"
#include "base/room.h"
#include "dispatch/spare.h"
#include "model/profile.h"

/* Shares of the start-up. It begins once the missed gains come to the first, or with one call that
 * takes the CPU the second. The CPU then keeps the calls for the third, since the
 * estimates leave out the program's own work. */
static const double BEGIN_FROM = 0.17, LONG_FROM = 0.5, OVERLAP = 0.7;

/* joblib takes the memory that CUDA adds after a worker's first task for a leak. It replaces that
 * worker, which must then import everything anew. */
static const double REPLACEMENT_S = 3, REPLACEMENTS_MISSED = 10;

/* Gains that are under this share of the other calls' time are not worth a start. */
static const double LEAST_SHARE = 0.1;

/* What each other process that is starting adds to it, and someone else's job on the card. */
static const double IN_TURN = 0.6, BESIDE_A_JOB = 0.5;

/* The gains that were missed, and the CPU's work on such calls since the start began. */
static _Atomic int64_t missed_ns, overlapped_ns;
static atomic_bool has_forwarded;

static double start_s(const struct call *call, const struct contention *contention)
{
    double alone_s = profile_cuda_start_s(profile_get()) +
                     (call->solver.op != SOLVER_NONE ? profile_solver_start_s(profile_get()) : 0);

    if (has_forwarded && host_is_joblib_worker())
        alone_s += REPLACEMENT_S;
    return alone_s * (1 + IN_TURN * contention->crowd.others[CROWD_STARTING] +
                      (contention->turn_s > 0 ? BESIDE_A_JOB : 0));
}

static bool leaves_no_core(const struct contention *contention)
{
    return crowd_callers(&contention->crowd) <= 1 && !spare_is_possible(contention->library);
}

/* The gain from which a call had better wait for CUDA. Among many callers the course of a start
 * cannot be foreseen, so they look at how far it has come. */
static double wait_s(const struct call *call, const struct contention *contention)
{
    if (crowd_callers(&contention->crowd) > 1)
        return warm_stage() == WARM_OVER ? 0 : start_s(call, contention);
    if (warm_stage() == WARM_NOT_BEGUN)
        return start_s(call, contention);
    return leaves_no_core(contention)
               ? 0
               : OVERLAP * start_s(call, contention) - 1e-9 * (double)overlapped_ns;
}

/* The missed gains must cover all of it beside someone else's job, where they are uncertain, and
 * for a card that was let go, where the start may come again and again. */
static bool is_due(const struct call *call, struct readiness readiness,
                   const struct contention *contention, const struct outcome *outcome)
{
    double share = contention->turn_s > 0 || readiness.has_let_go ? 1 : BEGIN_FROM;
    double missed_s = 1e-9 * (double)missed_ns;

    if (host_is_joblib_worker())
        return missed_s >= REPLACEMENTS_MISSED * REPLACEMENT_S;

    /* One call says nothing of those to come, so it counts for no more than the earlier ones. */
    missed_s += min_real(outcome->cpu_estimate_s - outcome->gpu_estimate_s, missed_s);
    return missed_s >= share * start_s(call, contention) ||
           outcome->cpu_estimate_s >= LONG_FROM * start_s(call, contention);
}

/* Whether CUDA's start fits into the host's memory beside the call's output. */
static bool has_room_to_start(const struct call *call, const struct outcome *outcome)
{
    /* A look takes as long as a small call, so a refusal stands for this much of the CPU's work. */
    static const int64_t REFUSAL_NS = 20000000;
    static _Atomic int64_t refused_ns;

    int64_t bytes = start_host_bytes();
    struct room room = {0};

    if (bytes == 0)
        return true;
    refused_ns -= (int64_t)(1e9 * outcome->cpu_estimate_s);
    if (refused_ns > 0)
        return false;

    bool fits = true;
    for (int i = 0; i < OPERAND_COUNT; i++)
        fits = fits && room_claim_output(&room, call->operands[i].written);
    fits = fits && room_claim(&room, bytes);
    refused_ns = fits ? 0 : REFUSAL_NS;
    return fits;
}

bool startup_judge(const struct call *call, struct readiness readiness,
                   const struct contention *contention, struct outcome *outcome)
{
    bool is_warm = settings_get()->warm && !readiness.has_let_go;
    bool is_paid = is_warm && crowd_callers(&contention->crowd) <= 1;
    bool begins = !is_paid && warm_stage() == WARM_NOT_BEGUN;

    if (readiness.started) {
        if (missed_ns > 0) { /* for the next start, if the card is ever let go */
            missed_ns = 0;
            overlapped_ns = 0;
        }
        return false;
    }
    if (outcome->must_gain && begins && !contention_has_room(contention, outcome)) {
        outcome->status = STATUS_BUSY;
        return false;
    }
    if (outcome->must_gain && !is_paid &&
        outcome->cpu_estimate_s - outcome->gpu_estimate_s < wait_s(call, contention)) {
        outcome->status = STATUS_STARTUP;
        begins = begins && (is_warm || is_due(call, readiness, contention, outcome));
    }
    if ((outcome->status == STATUS_OK || begins) && !has_room_to_start(call, outcome))
        outcome->status = STATUS_NO_MEMORY;
    return begins && outcome->status != STATUS_NO_MEMORY;
}

void startup_begin(const struct call *call, const struct contention *contention,
                   struct outcome *outcome)
{
    struct contention now = *contention;
    int starting = now.crowd.others[CROWD_STARTING] = crowd_begin_start();

    if (outcome->must_gain && starting > 0 &&
        (outcome->cpu_estimate_s - outcome->gpu_estimate_s < start_s(call, &now) ||
         !contention_has_room(&now, outcome))) {
        outcome->status = STATUS_STARTUP;
        crowd_end_start();
    } else if (outcome->status == STATUS_STARTUP) {
        outcome->starts_cuda = leaves_no_core(contention);
        if (outcome->starts_cuda)
            return;
        if (crowd_callers(&contention->crowd) <= 1)
            spare_begin(contention->library, start_s(call, contention));
        warm_behind();
    }
}

/* A busy card takes from the account, so a worker that seldom finds it free never starts CUDA. */
void startup_note(const struct outcome *outcome)
{
    int64_t cpu_ns = (int64_t)(1e9 * outcome->cpu_estimate_s);

    has_forwarded = true;
    if (outcome->status == STATUS_BUSY)
        missed_ns = max_int(missed_ns - cpu_ns, 0);
    else
        missed_ns += cpu_ns - (int64_t)(1e9 * outcome->gpu_estimate_s);
    if (warm_stage() != WARM_NOT_BEGUN)
        overlapped_ns += cpu_ns;
    if (outcome->starts_cuda)
        warm_behind();
}

void startup_note_slower(const struct outcome *outcome)
{
    if (missed_ns > 0)
        missed_ns = max_int(missed_ns - (int64_t)(1e9 * LEAST_SHARE * outcome->cpu_estimate_s), 0);
}
