#include "schemes/scheme.h"

static double native_flops(const struct card *card, const struct blas *call)
{
    return card->rates.flops[call->c.type];
}

static enum status native_launch(struct product *product, struct lease *lease)
{
    return cuda_blas_run(lease->blas, product->kernel);
}

const struct scheme scheme_native = {native_flops, .launch = native_launch};

bool scheme_is_forced(void)
{
    return settings_get()->tensor_cores == TENSOR_ALWAYS;
}

/* One that is not expected to gain is never tried, and so costs nothing. */
double scheme_speedup(const struct scheme *scheme, const struct card *card)
{
    double guess = scheme->guess(&card->rates), tried = card->speedups[scheme->precision];
    double speedup = tried > 0 ? tried : guess;

    if (settings_get()->tensor_cores == TENSOR_OFF || min_real(guess, speedup) < SCHEME_WORTH_IT)
        return 0;
    return speedup;
}

enum status scheme_run(struct product *product, struct lease *lease)
{
    for (;;) {
        enum status status = product->scheme->launch(product, lease);

        if (status == STATUS_OK && product->progress == LAUNCH_WAITING)
            status = cuda_stream_finish(lease->streams[QUEUE_COMPUTE]);
        if (status != STATUS_OK || product->progress == LAUNCH_DONE)
            return status;
    }
}
