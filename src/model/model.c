#include "model/model.h"

#include "base/host.h"

int model_cpu_threads(const struct cpu_library *library)
{
    return library->count_threads ? library->count_threads() : host_cores();
}

struct cpu_rates model_cpu_rates(const struct cpu_library *library, int threads)
{
    struct cpu_rates cpu = {.threads = library->vector_bytes ? threads : 1,
                            .is_openblas = library->is_openblas,
                            .pace = 1,
                            .core_bytes_s = 11e9,
                            .all_bytes_s = 110e9};

    for (enum type type = 0; type < TYPE_COUNT; type++) {
        /* Two vector units at 1.8 GHz of useful work; the reference loops are scalar. */
        double lanes = (double)library->vector_bytes / (double)type_bytes(type_real(type));

        cpu.core_flops[type] = max_real(lanes * (library->has_fma ? 4 : 2) * 1.8e9, 3e9);
    }
    return cpu;
}

double model_host_bytes_s(int copy_threads)
{
    return min_real(5e9 * copy_threads, 150e9);
}

/* An H100 has 1979 TOP/s, and reaches 19 TFLOP/s on normally distributed data. */
double model_emulated_flops(double int8_ops_s)
{
    return int8_ops_s / 104;
}

struct gpu_rates model_gpu_rates(const struct cuda_card *card, double pcie_bytes_s,
                                 int copy_threads)
{
    static const struct cuda_card fast = {
        .major = 9, .multiprocessors = 132, .clock_khz = 1980000, .fp32_per_fp64 = 2};

    card = card ? card : &fast;

    /* FP32 units in a multiprocessor. From compute capability 8.0, the cards that are built for
     * FP64 run it on their tensor cores, as fast as FP32. */
    int capability = cuda_capability(card);
    int units = capability == 60 || (capability >= 70 && capability <= 80) ? 64 : 128;
    double single = 0.77 * 2 * units * card->multiprocessors * 1e3 * card->clock_khz;
    double ratio = (double)max_int(card->fp32_per_fp64, 1);
    double fp64 = ratio <= 2 && card->major >= 8 ? 1.1 * single : 1.2 * single / ratio;

    /* The driver does not report this rate. It is a GeForce's, and other cards have more. */
    double int8_ops_s = 2048e3 * card->multiprocessors * card->clock_khz;

    if (pcie_bytes_s == 0)
        pcie_bytes_s = card->major >= 9 ? 63e9 : (card->major == 8 ? 31.5e9 : 15.7e9);
    return (struct gpu_rates){
        .flops = {single, fp64, single, fp64},
        .emulated_flops = card->major >= 8 ? model_emulated_flops(int8_ops_s) : 0,
        .memory_bytes_s = max_real(fp64 / 23, single / 50),
        .link_bytes_s = min_real(0.72 * pcie_bytes_s, model_host_bytes_s(copy_threads)),
        .call_s = 50e-6,
    };
}
