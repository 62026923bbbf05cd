#include "dispatch/team.h"

#include <string.h>

#include "dispatch/profile.h"
#include "routines/level3/level3.h"

/* A call that is shorter than this on one card has little to share. */
static const double SHARE_FROM_S = 4e-3;

/* Another card must bring the time down to this. */
static const double WORTH_A_CARD = 0.95;

static bool plan_for(struct team *team, const struct blas *call, int cards)
{
    plan_clear(&team->plan);
    team->plan.lane_count = cards;
    return level3_plan(call,
                       (struct level3_options){settings_get()->tile,
                                               settings_get()->tensor_cores == TENSOR_ALWAYS},
                       &team->plan);
}

/* The split's rate, where the setting and the call's size allow it. */
static double tensor_flops(const struct member *member, const struct blas *call)
{
    enum tensor_use use = settings_get()->tensor_cores;

    if (type_real(call->c.type) != TYPE_S || use == TENSOR_OFF || member->device.card.major < 8)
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

        closed += size > 1 && !team->members[size - 1]->device.open;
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
        enum status status = session_use(team->members[i]);

        if (status != STATUS_OK) {
            session_recover(&team->members[i], 1, status);
            return status;
        }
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
        int64_t budget = 0;

        if (plan_lane_bytes(lane) <= device->memory.held_bytes)
            continue;

        enum status status = device_use(device) ?: device_budget(device, &budget);
        if (status != STATUS_OK)
            return status;
        shrunk |= plan_lane_bytes(lane) > budget;
        lane->traits.memory_bytes = min_int(lane->traits.memory_bytes, budget);
    }
    return fits && (!shrunk || plan_for(team, call, cards)) ? STATUS_OK : STATUS_NO_MEMORY;
}

static enum status take_bays(struct device *device, const struct lane *lane, void **bays)
{
    enum status status = device_use(device);

    for (int bay = 0; bay < LANE_BAYS && status == STATUS_OK; bay++) {
        if (lane->bay_bytes[bay] > 0)
            status = pool_take(&device->memory, lane->bay_bytes[bay], &bays[bay]);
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

void team_run(struct team *team, const struct fleet *fleet, const struct blas *call,
              struct outcome *outcome)
{
    int available, cards;

    team->plan.lane_count = 0;
    memset(team->results, 0, sizeof team->results);
    do {
        plan_clear(&team->plan);
        available = fleet_rank(fleet, call->c.type, team->members);
        if (available == 0)
            return;
        describe_lanes(team, call, available);
        if (settings_get()->tile)
            cards = available;
        else if (available > 1 && outcome->gpu_estimate_s >= SHARE_FROM_S)
            cards = choose_size(team, fleet, call, available);
        else
            cards = 1;
        outcome->status = open_members(team, call, cards);
    } while (outcome->status != STATUS_OK &&
             fleet_rank(fleet, call->c.type, team->members) < available);

    outcome->status = outcome->status ?: execute(team, call, cards);
    outcome->cards = cards;
    for (int i = 0; i < cards; i++)
        outcome->used_split |= team->results[i].tensor_steps > 0;
    if (outcome->status == STATUS_OK) {
        outcome->bytes_up = plan_host_bytes(&team->plan, QUEUE_UP);
        outcome->bytes_down = plan_host_bytes(&team->plan, QUEUE_DOWN);
    }
}

bool team_finish(struct team *team, const struct blas *call, const struct blas_sink *cpu)
{
    bool begun = false;

    for (int i = 0; i < team->plan.lane_count; i++)
        begun |= team->results[i].written.step > 0 || team->results[i].written.piece > 0;
    for (int i = 0; i < team->plan.lane_count && begun; i++)
        level3_finish(call, &team->plan.lanes[i], team->results[i].written, cpu);
    plan_clear(&team->plan);
    return begun;
}
