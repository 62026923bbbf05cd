#include "dispatch/keeping.h"

#include "dispatch/policy.h"
#include "runtime/reuse.h"

/* Keeping has risks that no estimate shows, so it must beat sending by this much. */
static const double MARGIN = 1.2;

/* An input that the call leaves as it is, or nothing. */
static struct matrix candidate(const struct call *call, int operand)
{
    struct matrix m = call->operands[operand].read;
    bool is_fit = matrix_span_bytes(m) >= REUSE_FROM_BYTES &&
                  matrix_is_empty(call_overwritten(call, operand));

    return is_fit ? m : (struct matrix){0};
}

static double candidate_bytes(const struct call *call, int operand)
{
    struct matrix m = candidate(call, operand);

    return matrix_is_empty(m) ? 0 : matrix_bytes(m);
}

double keeping_judge(struct call *call, const struct cpu_library *library,
                     struct readiness readiness, struct outcome *outcome)
{
    double all_bytes = 0;

    for (int i = 0; i < OPERAND_COUNT; i++) {
        reuse_note_write(call->operands[i].written);
        all_bytes += candidate_bytes(call, i);
    }
    if (all_bytes == 0 || !settings_get()->keep ||
        (outcome->status != STATUS_OK && outcome->status != STATUS_SLOWER) ||
        !presence_is_possible())
        return 0;

    struct outcome at_best = *outcome;
    double now_s = outcome->status == STATUS_OK ? outcome->gpu_estimate_s : outcome->cpu_estimate_s;
    call->cost.bytes_kept = all_bytes;
    policy_decide(call, library, readiness, &at_best);
    call->cost.bytes_kept = 0;
    if (at_best.status != STATUS_OK || MARGIN * at_best.gpu_estimate_s > now_s)
        return 0;

    double byte_gain_s = (now_s - at_best.gpu_estimate_s) / all_bytes;
    double link_bytes_s = policy_gpu_rates(call, readiness).link_bytes_s;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        double bytes = candidate_bytes(call, i);

        if (bytes > 0 && reuse_offer(candidate(call, i), byte_gain_s * bytes, link_bytes_s))
            call->cost.bytes_kept += bytes;
    }
    if (call->cost.bytes_kept == all_bytes)
        *outcome = at_best;
    else if (call->cost.bytes_kept > 0)
        policy_decide(call, library, readiness, outcome);
    if (outcome->status == STATUS_SLOWER)
        outcome->status = STATUS_NOT_KEPT;
    return byte_gain_s;
}

void keeping_note(const struct call *call, double byte_gain_s, enum status status)
{
    if (call->cost.bytes_kept == 0 || (status != STATUS_OK && status != STATUS_STARTUP))
        return;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        double bytes = candidate_bytes(call, i);

        if (bytes > 0)
            reuse_credit(candidate(call, i), byte_gain_s * bytes, status == STATUS_OK);
    }
}

/* A job needs all operands on the card at once, and sizes that cuBLAS takes. A plan does not. */
bool keeping_give_up(const struct call *call, enum status status)
{
    bool is_unfit =
        call->cost.bytes_kept > 0 && (status == STATUS_NO_MEMORY || status == STATUS_OPTION);

    for (int i = 0; i < OPERAND_COUNT && is_unfit; i++)
        reuse_refuse(reuse_find(candidate(call, i)).serial);
    return is_unfit || status == STATUS_NOT_KEPT;
}
