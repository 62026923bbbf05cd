/* The library's kernels, run as loops over the arithmetic that they share with host code. */
#include <string.h>

#include "base/arith.h"
#include "cuda/elementwise/task.h"
#include "cuda/split.h"
#include "cuda/symmetrize.h"
#include "standin.h"

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    static const uint32_t fatbin_magic = 0xba55ed50;

    STANDIN_REQUIRE(memcmp(image, &fatbin_magic, sizeof fatbin_magic) == 0);
    *module = (CUmodule)standin_context();
    return standin_call(__func__, NULL);
}

/* A function is its context, tagged with one of these. */
enum { SYMMETRIZE, SPLIT, ELEMENTWISE, TAGS = 4 };

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    int tag = strcmp(name, "liftblas_split") == 0         ? SPLIT
              : strcmp(name, "liftblas_elementwise") == 0 ? ELEMENTWISE
                                                          : SYMMETRIZE;
    CUresult result = standin_call(__func__, (CUcontext)hmod);

    STANDIN_REQUIRE(tag != SYMMETRIZE || strcmp(name, "liftblas_symmetrize") == 0);
    if (result == CUDA_SUCCESS)
        *hfunc = (CUfunction)((char *)hmod + tag);
    return result;
}

static void split_tile(const struct split_job *job, int row0, int k0)
{
    int rows = (int)min_int(job->rows - row0, SPLIT_TILE);
    int depth = (int)min_int(job->depth - k0, SPLIT_TILE), negligible = 0;
    uint32_t largest = 0;

    for (int i = 0; i < rows * SPLIT_TILE; i++) {
        int64_t row = row0 + i / SPLIT_TILE, k = k0 + i % SPLIT_TILE;
        float value = split_element(job, (int)row, (int)k);
        uint16_t pieces[3];

        split_pieces(value, pieces);
        for (int term = 0; term < SPLIT_TERMS; term++)
            job->split[(row * SPLIT_TERMS + term) * job->padded_depth + k] =
                pieces[split_piece_of_term(job->is_left, term)];
        largest = (uint32_t)max_int(largest, split_magnitude(value));
        if (split_out_of_range(split_magnitude(value)))
            *job->unfit = 1;
    }
    for (int i = 0; i < rows * depth; i++)
        negligible += split_negligible(
            split_magnitude(split_element(job, row0 + i / depth, k0 + i % depth)), largest);
    if (split_too_sparse(negligible, rows * depth))
        *job->unfit = 1;
}

static void run_split(void *closure)
{
    const struct split_job *job = closure;

    for (int row = 0; row < job->rows; row += SPLIT_TILE) {
        for (int k = 0; k < job->padded_depth; k += SPLIT_TILE)
            split_tile(job, row, k);
    }
}

static void queue_split(struct split_job job, int64_t grid_x, int64_t grid_y, CUstream stream)
{
    int parts = job.is_complex ? 2 : 1;
    int64_t last = (job.rows / (job.is_left ? parts : 1) - 1) * job.row_step +
                   (job.depth / parts - 1) * job.k_step + parts;

    STANDIN_REQUIRE(grid_x == div_up(job.rows, SPLIT_TILE) &&
                    grid_y * SPLIT_TILE == job.padded_depth);
    STANDIN_REQUIRE((uintptr_t)job.split % 16 == 0);
    job.unfit = standin_mapped(job.unfit);
    job.source = standin_bytes(job.source, last * (int64_t)sizeof(float));
    job.split = standin_matrix(job.split, job.padded_depth, (int64_t)job.rows * SPLIT_TERMS,
                               job.padded_depth, sizeof(uint16_t));
    standin_queue(stream, run_split, &job, sizeof job);
}

static void run_symmetrize(void *closure)
{
    const struct symmetrize_job *job = closure;

    for (int j = 0; j < job->cols; j++) {
        for (int i = j; i < job->rows; i++) {
            for (int word = 0; word < job->words; word++)
                *symmetrize_at(job, j, i, word) =
                    symmetrize_image(job, *symmetrize_at(job, i, j, word), word, i == j);
        }
    }
}

static void queue_symmetrize(struct symmetrize_job job, int64_t grid_x, int64_t grid_y,
                             CUstream stream)
{
    int64_t ld = max_int(job.row_step, job.col_step);

    STANDIN_REQUIRE(grid_x == div_up(job.rows, SYMMETRIZE_TILE) &&
                    grid_y == div_up(job.cols, SYMMETRIZE_TILE));
    job.x = standin_matrix(job.x, job.rows, job.rows, ld, job.words * (int64_t)sizeof(uint32_t));
    standin_queue(stream, run_symmetrize, &job, sizeof job);
}

/* The rows take their turns in an order that changes from launch to launch, so that a function
 * which reads what another writes gives wrong results here too. */
static void run_task(void *closure)
{
    static uint64_t state;
    const struct task *task = closure;
    uint64_t bits = random_next(&state) >> 32;

    for (int64_t j = 0; j < task->cols; j++) {
        for (int64_t turn = 0; turn < task->rows; turn++) {
            int64_t i = (turn + (int64_t)(bits / 2)) % task->rows;
            uint64_t key = task_run(task, bits % 2 ? i : task->rows - 1 - i, j);

            if (task->key && key > (uint64_t)*task->key)
                *task->key = (int64_t)key;
        }
    }
    if (task->op == TASK_LDL_ELIMINATE || task->op == TASK_HESSENBERG ||
        task->op == TASK_SYLVESTER_SOLVE) {
        struct matrix m = task->op == TASK_LDL_ELIMINATE ? task->ldl.a
                          : task->op == TASK_HESSENBERG  ? task->hessenberg.a
                                                         : task->sylvester.c;

        standin_spoil("kernel", m.type, m.data, m.rows, m.cols, m.ld);
    }
}

static void reach(struct matrix *const *views)
{
    for (struct matrix *m = *views; m; m = *++views)
        m->data = standin_matrix(m->data, m->trans ? m->cols : m->rows,
                                 m->trans ? m->rows : m->cols, m->ld, type_bytes(m->type));
}

#define REACH(...) reach((struct matrix *const[]){__VA_ARGS__, NULL})

static void queue_task(struct task task, int64_t grid_x, int64_t grid_y, CUstream stream)
{
    struct view_task *v = &task.view;
    struct ldl_task *l = &task.ldl;
    struct hessenberg_task *h = &task.hessenberg;
    struct sylvester_task *s = &task.sylvester;

    STANDIN_REQUIRE(grid_x == div_up(task.rows, TASK_THREADS) && grid_x > 0 && grid_y > 0);
    task.key = task.key ? standin_bytes(task.key, sizeof *task.key) : NULL;
    if (task.op <= TASK_SUM_ROWS)
        REACH(&v->from, &v->to, &v->rows, &v->cols);
    else if (task.op < TASK_HESSENBERG)
        REACH(&l->a, &l->beside, &l->pivots, &l->rounds, &l->columns, &l->products, &l->diagonal,
              &l->from, &l->to);
    else if (task.op == TASK_HESSENBERG)
        REACH(&h->a, &h->v, &h->z, &h->y, &h->ax, &h->vx, &h->tau, &h->beta);
    else
        REACH(&s->a, &s->b, &s->c, &s->rows.starts, &s->rows.blocks, &s->cols.starts,
              &s->cols.blocks);
    standin_queue(stream, run_task, &task, sizeof task);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    static const unsigned threads[TAGS] = {SYMMETRIZE_THREADS, SPLIT_THREADS, TASK_THREADS};
    uintptr_t tag = (uintptr_t)f % TAGS;
    CUresult result = standin_call(__func__, (CUcontext)((char *)f - tag));

    STANDIN_REQUIRE(gridDimY <= 65535 && gridDimZ == 1 && sharedMemBytes == 0 && !extra);
    STANDIN_REQUIRE(blockDimX == threads[tag] && blockDimY * blockDimZ == 1);
    if (result != CUDA_SUCCESS)
        return result;
    if (tag == SPLIT)
        queue_split(*(const struct split_job *)kernelParams[0], gridDimX, gridDimY, hStream);
    else if (tag == ELEMENTWISE)
        queue_task(*(const struct task *)kernelParams[0], gridDimX, gridDimY, hStream);
    else
        queue_symmetrize(*(const struct symmetrize_job *)kernelParams[0], gridDimX, gridDimY,
                         hStream);
    return result;
}
