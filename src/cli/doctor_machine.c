/* The checks that need no program: CPU BLAS, profile, kernel, driver, cards, NVIDIA's libraries. */
#include <link.h>
#include <stdlib.h>

#include "abi/provider.h"
#include "base/host.h"
#include "base/loaded.h"
#include "base/watch.h"
#include "cli/doctor.h"
#include "cli/example.h"
#include "cli/probe.h"
#include "cuda/solver.h"
#include "model/profile.h"
#include "routines/lapack/dense.h"

#define INSTALL(library)                                                                           \
    "install " library " (a CUDA toolkit, conda's lib" library " or pip's nvidia-" library         \
    "), and set CUDA_HOME if it lies in an unusual place"
#define CHECK_CARD "see whether nvidia-smi shows the card healthy, with memory free"

static void check_cpu_blas(const char *configured)
{
    void *library = NULL;
    const char *problem = *configured ? provider_open(configured, &library) : NULL;
    struct binding gemm;
    Dl_info info;

    if (problem)
        doctor_problem("name a shared CPU BLAS, or remove the setting", "cpu_blas %s: %s",
                       configured, problem);
    if (!probe_bind(example_signature(ROUTINE_GEMM, TYPE_D), &gemm) ||
        !dladdr((void *)gemm.target, &info)) {
        doctor_say("CPU BLAS", "none on the system; programs use the one that they bring");
        return;
    }

    char *path = realpath(info.dli_fname, NULL);
    int threads = model_cpu_threads(&gemm.cpu);
    doctor_say("CPU BLAS", "%s, %d-bit integers", path ? path : info.dli_fname, 8 * gemm.int_bytes);
    if (gemm.cpu.vector_bytes)
        doctor_say("", "%d-bit vectors, threads: %d", 8 * gemm.cpu.vector_bytes, threads);
    else
        doctor_say("", "reference loops; OpenBLAS would speed up the calls that stay on the CPU");
    free(path);
}

static void check_profile(void)
{
    static struct machine machine;
    static struct profile profile;

    profile_find(&machine);

    const char *cause = profile_load(&machine, &profile);
    if (!cause)
        doctor_say("profile", "%s", machine.path);
    else if (*cause)
        doctor_problem("run `liftblas tune`", "the profile %s is ignored: %s", machine.path, cause);
    else
        doctor_say("profile", "none, so rates are estimated; `liftblas tune` would write %s",
                   *machine.path ? machine.path : "one if XDG_CACHE_HOME were set");
}

static void check_kernel(void)
{
    const char *obstacle = watch_obstacle();

    if (obstacle)
        doctor_say("kernel", "matrices cannot be kept on the GPU: %s", obstacle);
    else
        doctor_say("kernel", "tracks writes, so matrices can be kept on the GPU");
}

struct sought {
    const char *topic, *file;
};

static int say_if_sought(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct sought *sought = context;
    bool found = !strncmp(basename(object->dlpi_name), sought->file, strlen(sought->file));

    (void)size;
    if (found)
        doctor_say(sought->topic, "%s", object->dlpi_name);
    return found;
}

static bool say_library(const char *topic, const char *file)
{
    return loaded_walk(say_if_sought, &(struct sought){topic, file});
}

/* Returns how many cards are visible. */
static int check_driver(void)
{
    const char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    int visible = 0;
    enum status status = cuda_start(&visible);
    bool installed = say_library("driver", "libcuda.so");
    int version = cuda_driver_version();
    const char *cause = status == STATUS_OK ? "no GPU is visible" : cuda_last_error();

    if (version > 0)
        doctor_say("", "CUDA %d.%d", version / 1000, version % 1000 / 10);
    if (chosen)
        doctor_say("", "CUDA_VISIBLE_DEVICES is \"%s\"", chosen);
    if (status == STATUS_OK && visible > 0)
        return visible;
    if (!installed)
        doctor_problem("install NVIDIA's driver, or give the container its GPUs (--gpus all)", "%s",
                       cause);
    else if (version < 12000)
        doctor_problem("install a newer driver, and keep CUDA's stubs off LD_LIBRARY_PATH", "%s",
                       cause);
    else if (chosen && status != STATUS_FAILED)
        doctor_problem("unset CUDA_VISIBLE_DEVICES, or ask the scheduler for a GPU", "%s", cause);
    else
        doctor_problem("see whether nvidia-smi lists a card; after a driver update, reboot", "%s",
                       cause);
    return 0;
}

/* Small whole numbers, so that every order of summation gives the same bits. */
static void fill(struct matrix m, int seed)
{
    for (int64_t col = 0; col < m.cols; col++) {
        for (int64_t row = 0; row < m.rows; row++)
            *(double *)matrix_at(m, row, col) = (double)((row * seed + col * col + seed) % 19 - 9);
    }
}

static bool is_product(struct matrix a, struct matrix b, struct matrix c)
{
    const double *left = (double *)a.data, *right = (double *)b.data, *found = (double *)c.data;
    int64_t n = c.rows;
    bool same = true;

    for (int64_t i = 0; i < n * n; i++) {
        double sum = 0;

        for (int64_t k = 0; k < n; k++)
            sum += left[i % n + k * n] * right[k + i / n * n];
        same &= found[i] == sum;
    }
    return same;
}

/* Returns whether the card works. */
static bool check_card(struct card *card)
{
    enum { N = 256 };
    const struct cuda_card *properties = &card->properties;
    struct matrix a = probe_matrix(TYPE_D, N), b = probe_matrix(TYPE_D, N);
    struct matrix c = probe_matrix(TYPE_D, N);
    int ordinal = card->ordinal;

    doctor_say("GPU", "%d: %s, %.1f GiB, compute capability %d.%d, FP64 at 1/%d of FP32", ordinal,
               properties->name, (double)properties->memory_bytes / GIB, properties->major,
               properties->minor, properties->fp32_per_fp64);
    fill(a, 5);
    fill(b, 7);

    enum status status = probe_multiply(card, a, b, c);
    bool right = status == STATUS_OK && is_product(a, b, c);
    if (right)
        doctor_say("", "a %d x %d product on it is right", N, N);
    else if (status == STATUS_OK)
        doctor_problem("leave it out with the gpus setting, and have the card checked",
                       "GPU %d gave a wrong product", ordinal);
    else if (status == STATUS_NO_MEMORY)
        doctor_problem("end other programs that use the card, or raise gpu_memory",
                       "GPU %d has too little memory free", ordinal);
    else
        doctor_problem(status == STATUS_NO_GPU ? INSTALL("cublas") : CHECK_CARD,
                       "GPU %d cannot multiply: %s", ordinal, cuda_last_error());
    probe_free(a);
    probe_free(b);
    probe_free(c);
    return right;
}

static void check_solver(struct card *card)
{
    enum status status = probe_job(card, dense_exercise_solver, NULL);

    say_library("cuSOLVER", "libcusolver.so");
    if (status != STATUS_OK)
        doctor_problem(solver_state() == SOLVER_MISSING ? INSTALL("cusolver") : CHECK_CARD,
                       "LAPACK stays on the CPU: %s", cuda_last_error());
}

static void check_cards(const struct gpu_list *gpus, int visible)
{
    struct card *working = NULL;
    struct cards *cards = NULL;
    int missing = 0;

    for (int i = 0; i < gpus->count; i++) {
        if (gpus->index[i] < visible)
            continue;
        doctor_problem("list only visible cards, counted from 0",
                       "gpus names the index %d, with %d visible", gpus->index[i], visible);
        missing++;
    }
    if (probe_cards(&cards) != STATUS_OK) {
        if (missing == 0)
            doctor_problem(CHECK_CARD, "no card can be used: %s", cuda_last_error());
        return;
    }
    for (int i = 0; i < cards->count; i++) {
        if (check_card(&cards->at[i]) && !working)
            working = &cards->at[i];
    }
    say_library("cuBLAS", "libcublas.so");
    if (working)
        check_solver(working);
}

void doctor_machine(const struct settings *settings)
{
    check_cpu_blas(settings->cpu_blas);
    check_profile();
    check_kernel();

    int visible = check_driver();
    if (visible > 0)
        check_cards(&settings->gpus, visible);
}
