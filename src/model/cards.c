#include "model/cards.h"

/* What the driver would report, with the boost clock; and the INT8 rate without sparsity. */
static const struct {
    const char *name;
    int capability, multiprocessors, clock_mhz, fp32_per_fp64;
    double memory_bytes_s, pcie_bytes_s, int8_ops_s;
} cards[NAMED_CARDS] = {
    /* clang-format off */
    {"H100 SXM",         90, 132, 1980,  2, 3350e9,   63e9, 1979e12},
    {"A100 80GB",        80, 108, 1410,  2, 2039e9, 31.5e9,  624e12},
    {"V100 SXM2",        70,  80, 1530,  2,  900e9, 15.7e9,       0},
    {"L40S",             89, 142, 2520, 64,  864e9, 31.5e9,  733e12},
    {"GeForce RTX 4090", 89, 128, 2520, 64, 1008e9, 31.5e9,  661e12},
    {"GeForce RTX 3060", 86,  28, 1777, 64,  360e9, 31.5e9,  102e12},
    /* clang-format on */
};

const char *named_card_name(int card)
{
    return cards[card].name;
}

struct gpu_rates named_card_rates(int card, int copy_threads)
{
    /* The share of its published bandwidth that the model gives an H100. */
    static const double REACHED = 0.73;

    struct cuda_card properties = {.major = cards[card].capability / 10,
                                   .minor = cards[card].capability % 10,
                                   .multiprocessors = cards[card].multiprocessors,
                                   .clock_khz = 1000 * cards[card].clock_mhz,
                                   .fp32_per_fp64 = cards[card].fp32_per_fp64};
    struct gpu_rates rates = model_gpu_rates(&properties, cards[card].pcie_bytes_s, copy_threads);

    rates.memory_bytes_s = REACHED * cards[card].memory_bytes_s;
    rates.emulated_flops = model_emulated_flops(cards[card].int8_ops_s);
    return rates;
}
