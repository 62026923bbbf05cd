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

const struct scheme *scheme_choose(const struct card *card, const struct blas *call)
{
    static const struct scheme *const preferred[] = {&scheme_bf16x6};

    for (int i = 0; i < COUNT_OF(preferred); i++) {
        if (preferred[i]->flops(card, call) > 0)
            return preferred[i];
    }
    return &scheme_native;
}
