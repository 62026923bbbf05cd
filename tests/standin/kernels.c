/* The library's kernels, run as loops over the arithmetic that they share with host code. */
#include <string.h>

#include "base/arith.h"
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

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    bool is_split = strcmp(name, "liftblas_split") == 0;
    CUresult result = standin_call(__func__, (CUcontext)hmod);

    STANDIN_REQUIRE(is_split || strcmp(name, "liftblas_symmetrize") == 0);
    if (result == CUDA_SUCCESS)
        *hfunc = (CUfunction)((char *)hmod + is_split); /* the context, tagged */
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

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    bool is_split = (uintptr_t)f & 1;
    CUresult result = standin_call(__func__, (CUcontext)((char *)f - is_split));

    STANDIN_REQUIRE(gridDimY <= 65535 && gridDimZ == 1 && sharedMemBytes == 0 && !extra);
    STANDIN_REQUIRE(blockDimX == (is_split ? (int)SPLIT_THREADS : (int)SYMMETRIZE_THREADS) &&
                    blockDimY * blockDimZ == 1);
    if (result == CUDA_SUCCESS && is_split)
        queue_split(*(const struct split_job *)kernelParams[0], gridDimX, gridDimY, hStream);
    else if (result == CUDA_SUCCESS)
        queue_symmetrize(*(const struct symmetrize_job *)kernelParams[0], gridDimX, gridDimY,
                         hStream);
    return result;
}
