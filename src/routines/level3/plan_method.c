/* Runs a Level 3 call on as many cards as pay. */
#include <string.h>

#include "model/profile.h"
#include "pipeline/execute.h"
#include "routines/level3/level3.h"
#include "routines/method.h"

/* A call's plan and how far it came. */
struct team {
    struct plan plan;
    struct member *members[GPUS_MAX];
    struct lane_result results[GPUS_MAX];
    double limit_s; /* a plan that must take longer is of no use */
};

/* A call that is shorter than this on one card has little to share. */
static const double SHARE_FROM_S = 4e-3;

/* Another card must bring the time down to this. */
static const double WORTH_A_CARD = 0.95;

/* Bounds a plan's own size on the host. */
static const double MAX_BLOCKS = 1 << 16;

_Static_assert((int)GPUS_MAX <= (int)PLAN_MAX_LANES, "each card needs a lane");

/* Rules out, without the cost of planning, cards that are so slow or so short of memory that the
 * CPU is faster. Three square blocks must fit, and each product of two has them sent anew. */
static bool is_worth_planning(const struct team *team, const struct blas *call, int cards)
{
    double element = (double)type_bytes(call->c.type), flops = 0;
    double bytes = blas_bytes(call);

    for (int i = 0; i < cards; i++)
        flops += team->plan.lanes[i].traits.flops;
    for (int i = 0; i < cards; i++) {
        const struct lane_traits *lane = &team->plan.lanes[i].traits;
        double share = lane->flops / flops, memory = (double)lane->memory_bytes;
        double fmas = share * blas_flops(call) / type_fma_flops(call->c.type);
        double edge = __builtin_sqrt(memory / element / 3);
        double blocks = max_real(fmas / (edge * edge * edge), share * bytes / memory);
        double moving_s = 2 * fmas / edge * element / lane->link_bytes_s +
                          blocks * team->members[i]->rates.call_s;

        if (bytes > memory && (blocks > MAX_BLOCKS || moving_s > team->limit_s))
            return false;
    }
    return blas_flops(call) / flops <= team->limit_s;
}

static bool plan_for(struct team *team, const struct blas *call, int cards)
{
    plan_clear(&team->plan);
    team->plan.lane_count = cards;
    return is_worth_planning(team, call, cards) &&
           level3_plan(call,
                       (struct level3_options){settings_get()->tile,
                                               settings_get()->tensor_cores == TENSOR_ALWAYS},
                       &team->plan);
}

/* The split's rate, where the setting and the call's size allow it. */
static double tensor_flops(const struct member *member, const struct blas *call)
{
    enum tensor_use use = settings_get()->tensor_cores;

    if (!level3_may_split(call) || use == TENSOR_OFF || member->device.card.major < 8)
        return 0;
    if (use == TENSOR_ALWAYS)
        return member->rates.tensor_flops ?: member->rates.flops[TYPE_S];
    return level3_gains_from_split(call, member->rates.flops[TYPE_S], member->rates.link_bytes_s)
               ? member->rates.tensor_flops
               : 0;
}

static void describe_lanes(struct team *team, const struct blas *call, int cards)
{
    for (int i = 0; i < cards; i++) {
        const struct member *member = team->members[i];
        int before = i > 0 ? team->members[i - 1]->device.ordinal : -1;

        team->plan.lanes[i] = (struct lane){
            .traits = {.flops = member->rates.flops[call->c.type],
                       .tensor_flops = tensor_flops(member, call),
                       .link_bytes_s = member->rates.link_bytes_s,
                       .memory_bytes = member->device.memory.cap_bytes,
                       .peer = i > 0 && (before == member->device.ordinal ||
                                         cuda_can_peer(member->device.ordinal, before))}};
    }
}

/* Simulates teams of each size. Opening a card costs as much as CUDA's start, so like that it waits
 * until the gains that it has missed would cover it. */
static int choose_size(struct team *team, const struct fleet *fleet, const struct blas *call,
                       int available)
{
    static double missed_s;
    double best_s = __builtin_inf(), best_open_s = best_s;
    int best = 1, best_open = 1, closed = 0, closed_in_best = 0;

    for (int size = 1; size <= available; size++) {
        double seconds = plan_for(team, call, size)
                             ? plan_simulate_s(&team->plan, model_host_bytes_s(fleet->copy_threads))
                             : __builtin_inf();

        closed += size > 1 && !team->members[size - 1]->has_served;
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
    missed_s += best_open_s - best_s;
    if (missed_s < closed_in_best * profile_cuda_start_s(profile_get()))
        return best_open;
    missed_s = 0;
    return best;
}

static enum status open_members(struct team *team, const struct blas *call, int cards)
{
    for (int i = 0; i < cards; i++) {
        struct lane_traits *traits = &team->plan.lanes[i].traits;
        enum status status = device_admit(&team->members[i]->device, call->c);

        if (status != STATUS_OK) {
            traits->memory_bytes = 0; /* so that this is the member to be dismissed */
            return status;
        }
        status = session_use(team->members[i]);
        if (status != STATUS_OK) {
            session_recover(&team->members[i], 1, status);
            return status;
        }
        team->members[i]->has_served = true;
        if (traits->tensor_flops > 0 && !device_kernels(&team->members[i]->device)->split)
            traits->tensor_flops = 0;
        traits->has_kernels =
            blas_is_symm(call->op) && device_kernels(&team->members[i]->device)->mirror;
        traits->peer =
            traits->peer && device_reach(&team->members[i]->device, &team->members[i - 1]->device);
    }
    return STATUS_OK;
}

/* Asking the driver what is free takes time, so only a lane that needs new memory does. */
static enum status plan_within_memory(struct team *team, const struct blas *call, int cards)
{
    bool fits = plan_for(team, call, cards), shrunk = false;

    for (int i = 0; i < cards && fits; i++) {
        struct device *device = &team->members[i]->device;
        struct lane *lane = &team->plan.lanes[i];

        if (plan_lane_bytes(lane) <= device->memory.held_bytes)
            continue;

        enum status status = device_use(device) ?: device_update_budget(device);
        if (status != STATUS_OK)
            return status;
        shrunk |= plan_lane_bytes(lane) > device->budget_bytes;
        lane->traits.memory_bytes = min_int(lane->traits.memory_bytes, device->budget_bytes);
    }
    return fits && (!shrunk || plan_for(team, call, cards)) ? STATUS_OK : STATUS_NO_MEMORY;
}

static enum status take_bays(struct device *device, const struct lane *lane, void **bays)
{
    enum status status = device_use(device);

    for (int bay = 0; bay < LANE_BAYS && status == STATUS_OK; bay++) {
        if (lane->bay_bytes[bay] > 0)
            status =
                pool_take(&device->memory, lane->bay_bytes[bay], device->budget_bytes, &bays[bay]);
    }
    return status;
}

/* Blocks kept from earlier calls may be in the way, and other programs may take what was free. So
 * a lane that finds no room starts afresh, and then with ever smaller blocks. */
static enum status plan_and_place(struct team *team, const struct blas *call, int cards)
{
    void *bays[GPUS_MAX][LANE_BAYS];
    bool afresh[GPUS_MAX] = {0};

    for (;;) {
        enum status status = plan_within_memory(team, call, cards);
        int lane = 0;

        if (status != STATUS_OK)
            return status;
        for (; lane < cards && status == STATUS_OK; lane++)
            status = take_bays(&team->members[lane]->device, &team->plan.lanes[lane], bays[lane]);
        if (status == STATUS_OK)
            plan_place(&team->plan, bays);
        if (status != STATUS_NO_MEMORY)
            return status;

        struct device *full = &team->members[--lane]->device;
        if (afresh[lane])
            team->plan.lanes[lane].traits.memory_bytes =
                plan_lane_bytes(&team->plan.lanes[lane]) / 2;
        for (int i = 0; i <= lane; i++)
            pool_recycle(&team->members[i]->device.memory);
        device_trim(full);
        afresh[lane] = true;
    }
}

static enum status execute(struct team *team, const struct blas *call, int cards)
{
    struct device *devices[GPUS_MAX];
    struct copy touching;

    copy_start_touching(&touching, matrix_storage(call->c));

    enum status status = plan_and_place(team, call, cards);
    for (int i = 0; i < cards; i++)
        devices[i] = &team->members[i]->device;
    status = status ?: execute_plan(&team->plan, devices, team->results);
    copy_cancel(&touching);
    if (status != STATUS_OK)
        session_recover(team->members, cards, status);
    for (int i = 0; i < cards; i++)
        pool_recycle(&devices[i]->memory);
    return status;
}

static bool has_begun(const struct team *team)
{
    bool begun = false;

    for (int i = 0; i < team->plan.lane_count; i++)
        begun |= team->results[i].written.step > 0 || team->results[i].written.piece > 0;
    return begun;
}

/* After a try on `cards` members that wrote nothing: leaves out those that are lost, or else the
 * one that is shortest of memory, if that was the trouble. Returns how many remain. */
static int dismiss(struct team *team, int available, int cards, enum status status)
{
    const struct lane *lanes = team->plan.lanes;
    int fullest = 0, kept = 0;
    bool lost = false;

    for (int i = 0; i < cards; i++) {
        lost |= team->members[i]->device.lost;
        if (lanes[i].traits.memory_bytes <= lanes[fullest].traits.memory_bytes)
            fullest = i;
    }
    for (int i = 0; i < available; i++) {
        if (lost ? !team->members[i]->device.lost : status != STATUS_NO_MEMORY || i != fullest)
            team->members[kept++] = team->members[i];
    }
    return kept;
}

static int count_cards(struct team *team, const struct fleet *fleet, const struct blas *call,
                       int available, double estimate_s)
{
    if (settings_get()->tile)
        return available;
    return available > 1 && estimate_s >= SHARE_FROM_S ? choose_size(team, fleet, call, available)
                                                       : 1;
}

static void run_on_cards(struct team *team, const struct fleet *fleet, const struct blas *call,
                         struct outcome *outcome)
{
    int available = fleet_rank(fleet, call->c.type, team->members), cards = 0;

    team->plan.lane_count = 0;
    team->limit_s = outcome->must_gain ? outcome->cpu_estimate_s : __builtin_inf();
    for (int before = 0; available > 0 && available != before;) {
        plan_clear(&team->plan);
        memset(team->results, 0, sizeof team->results);
        describe_lanes(team, call, available);
        cards = count_cards(team, fleet, call, available, outcome->gpu_estimate_s);
        outcome->status = open_members(team, call, cards) ?: execute(team, call, cards);
        before = available;
        if (outcome->status != STATUS_OK && !has_begun(team))
            available = dismiss(team, available, cards, outcome->status);
    }
    outcome->cards = cards;
    for (int i = 0; i < cards; i++)
        outcome->used_split |= team->results[i].tensor_steps > 0;
    if (outcome->status == STATUS_OK) {
        outcome->bytes_up = plan_host_bytes(&team->plan, QUEUE_UP);
        outcome->bytes_down = plan_host_bytes(&team->plan, QUEUE_DOWN);
    }
}

/* If the GPU wrote only a part of the result, the CPU computes the rest. */
static void run(struct exec *exec, const struct call *call)
{
    struct team team;

    run_on_cards(&team, exec->session.fleet, &call->blas, exec->outcome);
    exec_leave(exec);
    exec->outcome->done = has_begun(&team);
    for (int i = 0; i < team.plan.lane_count && exec->outcome->done && exec->cpu; i++)
        level3_finish(&call->blas, &team.plan.lanes[i], team.results[i].written, exec->cpu);
    plan_clear(&team.plan);
}

static double estimate(const struct call *call, const struct gpu_rates *gpu)
{
    return model_gpu_s(gpu, &call->cost, true);
}

const struct method plan_method = {estimate, .run = run};
