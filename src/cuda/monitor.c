/* NVML, which comes with the driver. Its header does not come with CUDA's runtime. */
#include <dlfcn.h>
#include <pthread.h>

#include "base/loaded.h"
#include "base/signals.h"
#include "base/sysfile.h"
#include "cuda/cuda.h"

enum { BUSY_PERCENT = 80 };

struct utilization {
    unsigned kernels, memory;
};

static unsigned card_count;
static int (*find_card)(unsigned index, void **card);
static int (*get_utilization)(void *card, struct utilization *percent);

static void load(void)
{
    void *library = loaded_open("libnvidia-ml.so.1", RTLD_LAZY);

    if (!library)
        return;

    int (*start)(void) = dlsym(library, "nvmlInit_v2");
    int (*count)(unsigned *) = dlsym(library, "nvmlDeviceGetCount_v2");
    find_card = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    get_utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
    if (start && count && find_card && get_utilization && start() == 0)
        count(&card_count);
}

bool cuda_cards_are_busy(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool are_busy = true;

    /* Every CUDA process holds this module. */
    if (sysfile_number("/sys/module/nvidia_uvm/", "refcnt", 1) == 0)
        return false;

    struct shield shield = signals_shield();
    loaded_hold();
    pthread_once(&once, load);
    dlerror();
    for (unsigned i = 0; i < card_count && are_busy; i++) {
        struct utilization percent;
        void *card;

        are_busy = !find_card(i, &card) && !get_utilization(card, &percent) &&
                   percent.kernels >= BUSY_PERCENT;
    }
    loaded_release();
    signals_release(&shield);
    return are_busy && card_count > 0;
}
