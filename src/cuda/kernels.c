#include "cuda/kernels.h"

#include <pthread.h>

#include "cuda/elementwise/task.h"
#include "cuda/symmetrize.h"

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "kernels_image:\n"
        ".incbin \"" LIFTBLAS_KERNELS "\"\n"
        ".popsection");
extern const char kernels_image[] __attribute__((visibility("hidden")));

bool kernels_have(struct cuda_kernels *kernels, const struct cuda_card *card, enum kernel kernel)
{
    static const char *const names[KERNEL_COUNT] = {"liftblas_symmetrize", "liftblas_elementwise",
                                                    "liftblas_split"};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    if (!kernels->tried) /* the split needs BF16 */
        kernels->tried =
            cuda_kernel_load(kernels_image, names, card->major >= 8 ? KERNEL_COUNT : KERNEL_SPLIT,
                             kernels->at) != STATUS_NO_MEMORY;
    pthread_mutex_unlock(&lock);
    return kernels->at[kernel];
}

enum status kernels_symmetrize(struct cuda_kernel *kernel, struct matrix lower, bool hermitian,
                               struct cuda_stream *stream)
{
    struct symmetrize_job job = {
        .x = (uint32_t *)lower.data,
        .row_step = lower.trans ? lower.ld : 1,
        .col_step = lower.trans ? 1 : lower.ld,
        .rows = (int)lower.rows,
        .cols = (int)lower.cols,
        .words = (int)(type_bytes(lower.type) / (int)sizeof(uint32_t)),
        .hermitian = hermitian,
    };

    return cuda_kernel_launch(kernel, (unsigned)div_up(job.rows, SYMMETRIZE_TILE),
                              (unsigned)div_up(job.cols, SYMMETRIZE_TILE), SYMMETRIZE_THREADS, &job,
                              stream);
}

enum status kernels_elementwise(struct cuda_kernel *kernel, struct task *task,
                                struct cuda_stream *stream)
{
    return cuda_kernel_launch(kernel, (unsigned)div_up(task->rows, TASK_THREADS),
                              (unsigned)min_int(task->cols, TASK_GRID_COLS), TASK_THREADS, task,
                              stream);
}
