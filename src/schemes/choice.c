#include "schemes/choice.h"

#include <pthread.h>

#include "schemes/int8.h"
#include "schemes/trial.h"

const struct scheme *scheme_for(enum type type)
{
    return type_real(type) == TYPE_S ? &scheme_bf16x6 : &scheme_int8;
}

const struct scheme *scheme_choose(const struct card *card, const struct blas *call)
{
    const struct scheme *scheme = scheme_for(call->c.type);

    return scheme->flops(card, call) > 0 ? scheme : &scheme_native;
}

/* A time differs from run to run, and the choice must not. So a trial's time counts only if later
 * runs will find it stored. Otherwise it only confirms the guess, or refutes it. */
static enum status learn_speedup(const struct scheme *scheme, struct lease *lease)
{
    struct card *card = lease->card;
    struct trial trial;

    if (!trial_read(scheme, card, &trial)) {
        enum status status = trial_run(scheme, lease, &trial);

        if (status != STATUS_OK)
            return status;
        if (!trial_write(scheme, card, &trial)) {
            bool refutes = !trial.is_disturbed && trial.speedup < SCHEME_WORTH_IT;

            trial.speedup = refutes ? 1 : scheme->guess(&card->rates);
        }
    }
    card->speedups[scheme->precision] = trial_gain(&trial);
    return STATUS_OK;
}

enum status scheme_prepare(const struct scheme *scheme, struct lease *lease,
                           const struct blas *call, double *flops)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    _Atomic double *speedup = &lease->card->speedups[scheme->precision];
    enum status status = scheme->load(lease);

    if (status == STATUS_OK && *speedup == 0 && !scheme_is_forced()) {
        pthread_mutex_lock(&lock);
        status = *speedup == 0 ? learn_speedup(scheme, lease) : STATUS_OK;
        pthread_mutex_unlock(&lock);
    }

    /* What has never worked gets no second try, unless memory was short. */
    if (status != STATUS_OK && status != STATUS_NO_MEMORY && *speedup == 0)
        *speedup = 1;

    bool is_used = status == STATUS_OK && !(scheme->skips && scheme->skips(call));
    *flops = is_used ? scheme->flops(lease->card, call) : 0;
    return status == STATUS_OPTION || status == STATUS_NO_MEMORY ? STATUS_OK : status;
}

/* BF16x6 serves only calls that gain several times over without it. */
double scheme_expected_flops(const struct gpu_rates *rates, const struct blas *call)
{
    return max_real(rates->flops[call->c.type], int8_expected_flops(rates, call));
}
