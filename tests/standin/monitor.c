/* NVML, for a machine with one card. */
#include "neighbour.h"

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 1;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **card)
{
    *card = NULL;
    return index != 0;
}

int nvmlDeviceGetUtilizationRates(void *card, unsigned percent[2])
{
    (void)card;
    percent[0] = percent[1] = standin_neighbour("computes") ? 100 : 0;
    return 0;
}
