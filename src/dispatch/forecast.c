#include "dispatch/forecast.h"

#include "config/settings.h"
#include "dispatch/policy.h"
#include "observe/activity.h"

void forecast_call(const struct call *call, const struct cpu_library *library, double seconds)
{
    struct ledger_forecast *sums =
        activity_page()->forecasts[totals_row(call->in->routine, call->in->type)];

    if (start_readiness(call->in->type).rates)
        return;
    for (int card = 0; card < NAMED_CARDS; card++) {
        struct gpu_rates rates = named_card_rates(card, cards_copy_threads(settings_get()));
        struct outcome there = {0};

        policy_decide(call, library, (struct readiness){.rates = &rates}, &there);
        if (there.status == STATUS_OK) {
            sums[card].cpu_ns += (int64_t)(1e9 * seconds);
            sums[card].gpu_ns += (int64_t)(1e9 * there.gpu_estimate_s);
        }
    }
}
