/* Runs a Level 3 call on as many cards as pay. */
#include "model/profile.h"
#include "pipeline/execute.h"
#include "routines/level3/level3.h"
#include "routines/method.h"
#include "schemes/choice.h"

/* A call's plan and how far it came. */
struct attempt {
    struct plan plan;
    struct lease *leases[GPUS_MAX]; /* the fastest card first */
    double limit_s;                 /* a plan that must take longer is of no use */
    bool is_too_slow;               /* the last plan fitted, but took longer */
};

/* A call that is shorter than this on one card has little to share. */
static const double SHARE_FROM_S = 4e-3;

/* Another card must bring the time down to this. */
static const double WORTH_A_CARD = 0.95;

/* Bounds a plan's own size on the host. */
static const double MAX_BLOCKS = 1 << 16;

static double best_flops(const struct card_traits *card)
{
    return card->scheme_flops ?: card->flops;
}

static double native_flops(const struct card_traits *card)
{
    return card->flops;
}

static double total(const struct attempt *attempt, int cards,
                    double (*flops_of)(const struct card_traits *card))
{
    double flops = 0;

    for (int i = 0; i < cards; i++)
        flops += flops_of(&attempt->plan.schedules[i].traits);
    return flops;
}

/* Rules out, without the cost of planning, cards that are so slow or so short of memory that the
 * CPU is faster. Three square blocks must fit, and each product of two has them sent anew. */
static bool is_worth_planning(const struct attempt *attempt, const struct blas *call, int cards)
{
    double element = (double)type_bytes(call->c.type), flops = total(attempt, cards, best_flops);
    double bytes = blas_bytes(call);

    for (int i = 0; i < cards; i++) {
        const struct card_traits *card = &attempt->plan.schedules[i].traits;
        double share = best_flops(card) / flops, memory = (double)card->memory_bytes;
        double fmas = share * blas_flops(call) / type_fma_flops(call->c.type);
        double edge = __builtin_sqrt(memory / element / 3);
        double blocks = max_real(fmas / (edge * edge * edge), share * bytes / memory);
        double moving_s = 2 * fmas / edge * element / card->link_bytes_s +
                          blocks * attempt->leases[i]->card->rates.call_s;

        if (bytes > memory && (blocks > MAX_BLOCKS || moving_s > attempt->limit_s))
            return false;
    }
    return blas_flops(call) / flops <= attempt->limit_s;
}

static double host_bytes_s(void)
{
    return model_host_bytes_s(cards_copy_threads(settings_get()));
}

static bool plan_for(struct attempt *attempt, const struct blas *call, int cards)
{
    plan_clear(&attempt->plan);
    attempt->plan.card_count = cards;
    attempt->is_too_slow = false;
    if (!is_worth_planning(attempt, call, cards) ||
        !level3_plan(call, settings_get()->tile, &attempt->plan))
        return false;

    /* If the call gains only by a scheme, that must have found room to take it on. */
    attempt->is_too_slow =
        blas_flops(call) / total(attempt, cards, native_flops) > attempt->limit_s &&
        plan_simulate_s(&attempt->plan, host_bytes_s()) > attempt->limit_s;
    return !attempt->is_too_slow;
}

static void describe_cards(struct attempt *attempt, const struct blas *call, int cards)
{
    for (int i = 0; i < cards; i++) {
        const struct card *card = attempt->leases[i]->card;
        const struct scheme *scheme = scheme_choose(card, call);
        int before = i > 0 ? attempt->leases[i - 1]->card->ordinal : -1;

        attempt->plan.schedules[i] = (struct schedule){
            .traits = {.flops = scheme_native.flops(card, call),
                       .scheme = scheme,
                       .scheme_flops = scheme == &scheme_native ? 0 : scheme->flops(card, call),
                       .speedup = scheme_speedup(scheme_for(call->c.type), card),
                       .limit_s = attempt->limit_s < __builtin_inf() ? attempt->limit_s : 0,
                       .link_bytes_s = card->rates.link_bytes_s,
                       .memory_bytes = attempt->leases[i]->cap_bytes,
                       .peer = i > 0 &&
                               (before == card->ordinal || cuda_can_peer(card->ordinal, before))}};
    }
}

/* Simulates each number of cards. Opening a card costs as much as CUDA's start, so like that it
 * waits until the gains that it has missed would cover it. */
static int choose_size(struct attempt *attempt, const struct blas *call, int available)
{
    static _Atomic double missed_s;
    double best_s = __builtin_inf(), best_open_s = best_s;
    int best = 1, best_open = 1, closed = 0, closed_in_best = 0;

    for (int size = 1; size <= available; size++) {
        double seconds = plan_for(attempt, call, size)
                             ? plan_simulate_s(&attempt->plan, host_bytes_s())
                             : __builtin_inf();

        closed += size > 1 && !attempt->leases[size - 1]->card->has_served;
        if (seconds < WORTH_A_CARD * best_s) {
            best_s = seconds;
            best = size;
            closed_in_best = closed;
        }
        if (closed == 0) {
            best_open_s = best_s;
            best_open = best;
        }
    }
    if (closed_in_best == 0)
        return best;
    missed_s = missed_s + best_open_s - best_s;
    if (missed_s < closed_in_best * profile_cuda_start_s(profile_get()))
        return best_open;
    missed_s = 0;
    return best;
}

static enum status open_leases(struct attempt *attempt, const struct blas *call, int cards)
{
    for (int i = 0; i < cards; i++) {
        struct card_traits *traits = &attempt->plan.schedules[i].traits;
        struct lease *lease = attempt->leases[i];
        struct card *card = lease->card;
        enum status status = lease_admit(lease, call->c);

        if (status != STATUS_OK) {
            traits->memory_bytes = 0; /* so that this is the card to be dismissed */
            return status;
        }
        status = session_use(lease);
        if (status == STATUS_OK && traits->scheme_flops > 0)
            status = scheme_prepare(traits->scheme, lease, call, &traits->scheme_flops);
        if (status != STATUS_OK) {
            session_recover(&lease, 1, status);
            return status;
        }
        card->has_served = true;
        traits->speedup = scheme_speedup(scheme_for(call->c.type), card);
        traits->has_kernels = blas_is_symm(call->op) &&
                              kernels_have(&card->kernels, &card->properties, KERNEL_SYMMETRIZE);
        traits->peer = traits->peer && lease_reach(lease, attempt->leases[i - 1]->card);
    }
    return STATUS_OK;
}

/* Asking the driver what is free takes time, so only a card that needs new memory does. */
static enum status plan_within_memory(struct attempt *attempt, const struct blas *call, int cards)
{
    bool fits = plan_for(attempt, call, cards), shrunk = false;

    for (int i = 0; i < cards && fits; i++) {
        struct lease *lease = attempt->leases[i];
        struct schedule *schedule = &attempt->plan.schedules[i];

        if (plan_device_bytes(schedule) <= lease->memory.held_bytes)
            continue;

        enum status status = lease_use(lease) ?: lease_update_budget(lease);
        if (status != STATUS_OK)
            return status;
        shrunk |= plan_device_bytes(schedule) > lease->budget_bytes;
        schedule->traits.memory_bytes = min_int(schedule->traits.memory_bytes, lease->budget_bytes);
    }
    return fits && (!shrunk || plan_for(attempt, call, cards)) ? STATUS_OK : STATUS_NO_MEMORY;
}

static enum status take_buffers(struct lease *lease, const struct schedule *schedule,
                                void **buffers)
{
    enum status status = lease_use(lease);

    for (int buffer = 0; buffer < BUFFER_COUNT && status == STATUS_OK; buffer++) {
        if (schedule->buffer_bytes[buffer] > 0)
            status = lease_take(lease, schedule->buffer_bytes[buffer], lease->budget_bytes,
                                &buffers[buffer]);
    }
    return status;
}

/* Blocks kept from earlier calls may be in the way, and other programs may take what was free. So
 * a card that finds no room starts afresh, and then with ever smaller blocks. */
static enum status plan_and_place(struct attempt *attempt, const struct blas *call, int cards)
{
    struct schedule *schedules = attempt->plan.schedules;
    void *buffers[GPUS_MAX][BUFFER_COUNT] = {0};
    bool afresh[GPUS_MAX] = {0};

    for (;;) {
        enum status status = plan_within_memory(attempt, call, cards);
        int last = -1;

        if (status != STATUS_OK)
            return status;
        while (status == STATUS_OK && ++last < cards)
            status = take_buffers(attempt->leases[last], &schedules[last], buffers[last]);
        if (status == STATUS_OK)
            plan_place(&attempt->plan, buffers);
        if (status != STATUS_NO_MEMORY)
            return status;
        if (afresh[last])
            schedules[last].traits.memory_bytes = plan_device_bytes(&schedules[last]) / 2;
        for (int i = 0; i <= last; i++)
            pool_recycle(&attempt->leases[i]->memory);
        lease_trim(attempt->leases[last]);
        afresh[last] = true;
    }
}

static enum status execute(struct attempt *attempt, const struct blas *call, int cards)
{
    struct copy touching;

    copy_start_touching(&touching, matrix_storage(call->c));

    enum status status = plan_and_place(attempt, call, cards);
    status = status ?: execute_plan(&attempt->plan, attempt->leases);
    copy_cancel(&touching);
    if (status != STATUS_OK)
        session_recover(attempt->leases, cards, status);
    for (int i = 0; i < cards; i++)
        pool_recycle(&attempt->leases[i]->memory);
    return status;
}

static bool has_begun(const struct plan *plan)
{
    bool begun = false;

    for (int i = 0; i < plan->card_count; i++)
        begun |= plan->schedules[i].written.step > 0 || plan->schedules[i].written.piece > 0;
    return begun;
}

/* After a try on that many cards that wrote nothing: leaves out those that are not usable, or else
 * the one that is shortest of memory, if that was the trouble. Returns how many remain. */
static int dismiss(struct attempt *attempt, int available, int cards, enum status status)
{
    const struct schedule *schedules = attempt->plan.schedules;
    int fullest = 0, kept = 0;
    bool lost = false;

    for (int i = 0; i < cards; i++) {
        lost |= !card_is_usable(attempt->leases[i]->card);
        if (schedules[i].traits.memory_bytes <= schedules[fullest].traits.memory_bytes)
            fullest = i;
    }
    for (int i = 0; i < available; i++) {
        if (lost ? card_is_usable(attempt->leases[i]->card)
                 : status != STATUS_NO_MEMORY || i != fullest)
            attempt->leases[kept++] = attempt->leases[i];
    }
    return kept;
}

/* The route may have counted on a scheme that the cards turn out not to have. */
static enum status check_pace(const struct attempt *attempt, const struct blas *call, int cards)
{
    return blas_flops(call) / total(attempt, cards, best_flops) > attempt->limit_s ? STATUS_SLOWER
                                                                                   : STATUS_OK;
}

static void run_on_cards(struct attempt *attempt, const struct session *session,
                         const struct blas *call, struct outcome *outcome)
{
    struct card *ranked[GPUS_MAX];
    int available = cards_rank(session->cards, call->c.type, ranked), cards = 0;

    for (int i = 0; i < available; i++)
        attempt->leases[i] = session_lease(session, ranked[i]);
    attempt->plan.card_count = 0;
    attempt->is_too_slow = false;
    attempt->limit_s = outcome->must_gain ? outcome->cpu_estimate_s : __builtin_inf();
    for (int before = 0; available > 0 && available != before;) {
        plan_clear(&attempt->plan);
        describe_cards(attempt, call, available);
        if (settings_get()->tile || available == 1)
            cards = available;
        else
            cards =
                outcome->gpu_estimate_s >= SHARE_FROM_S ? choose_size(attempt, call, available) : 1;
        outcome->status = open_leases(attempt, call, cards);
        if (outcome->status == STATUS_OK && before == 0)
            outcome->status = check_pace(attempt, call, cards);
        outcome->status = outcome->status ?: execute(attempt, call, cards);
        before = available;
        if (outcome->status != STATUS_OK && !has_begun(&attempt->plan))
            available = dismiss(attempt, available, cards, outcome->status);
    }
    if (outcome->status == STATUS_NO_MEMORY && attempt->is_too_slow)
        outcome->status = STATUS_SLOWER;
    outcome->cards = cards;
    for (int i = 0; i < cards; i++)
        outcome->scheme = outcome->scheme ?: attempt->plan.schedules[i].product.used;
    if (outcome->status == STATUS_OK) {
        outcome->bytes_up = plan_host_bytes(&attempt->plan, QUEUE_UP);
        outcome->bytes_down = plan_host_bytes(&attempt->plan, QUEUE_DOWN);
    }
}

/* If the GPU wrote only a part of the result, the CPU computes the rest. */
static void run(struct exec *exec, const struct call *call)
{
    struct attempt attempt;

    run_on_cards(&attempt, &exec->session, &call->blas, exec->outcome);
    exec_leave(exec);
    exec->outcome->done = has_begun(&attempt.plan);
    for (int i = 0; i < attempt.plan.card_count && exec->outcome->done && exec->cpu; i++)
        level3_finish(&call->blas, &attempt.plan.schedules[i], exec->cpu);
    plan_clear(&attempt.plan);
}

static double estimate(const struct call *call, const struct gpu_rates *gpu)
{
    struct gpu_rates rates = *gpu;

    rates.flops[call->cost.type] = scheme_expected_flops(gpu, &call->blas);
    return model_gpu_s(&rates, &call->cost, true);
}

const struct method plan_method = {estimate, .run = run};
