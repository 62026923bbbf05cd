#include "cuda/elementwise/task.h"
#include "cuda/split.h"
#include "cuda/symmetrize.h"

#if __CUDA_ARCH__ >= 800 /* the first with BF16 */

enum { EACH = SPLIT_TILE * SPLIT_TILE / SPLIT_THREADS, VECTOR = 8 };

/* The grid is rows x padded_depth, in tiles. */
extern "C" __global__ void __launch_bounds__(SPLIT_THREADS) liftblas_split(const split_job job)
{
    __shared__ float tile[SPLIT_TILE][SPLIT_TILE + 1];
    __shared__ unsigned largest;
    __shared__ int negligible;
    const int row0 = blockIdx.x * SPLIT_TILE, k0 = blockIdx.y * SPLIT_TILE;
    const int rows = min(job.rows - row0, SPLIT_TILE), depth = min(job.depth - k0, SPLIT_TILE);
    const bool along_rows = job.row_step < job.k_step;
    float values[EACH];
    unsigned own_largest = 0;
    int own_negligible = 0;
    bool unfit = false;

    if (threadIdx.x == 0) {
        largest = 0;
        negligible = 0;
    }
    __syncthreads();

    /* Neighbouring threads read neighbours in memory, whichever way the source is stored. */
    const int fast = threadIdx.x % SPLIT_TILE, slow = threadIdx.x / SPLIT_TILE;
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const int other = slow + i * (SPLIT_THREADS / SPLIT_TILE);

        values[i] = split_element(&job, row0 + (along_rows ? fast : other),
                                  k0 + (along_rows ? other : fast));
    }
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const int other = slow + i * (SPLIT_THREADS / SPLIT_TILE);

        tile[along_rows ? fast : other][along_rows ? other : fast] = values[i];
        own_largest = max(own_largest, split_magnitude(values[i]));
        unfit |= split_out_of_range(split_magnitude(values[i]));
    }
    own_largest = __reduce_max_sync(~0U, own_largest);
    if (threadIdx.x % warpSize == 0)
        atomicMax(&largest, own_largest);
    __syncthreads();

#pragma unroll
    for (int i = 0; i < EACH; i++)
        own_negligible += split_negligible(split_magnitude(values[i]), largest);
    own_negligible = __reduce_add_sync(~0U, own_negligible);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(&negligible, own_negligible);

    const int k = threadIdx.x % (SPLIT_TILE / VECTOR) * VECTOR;
    for (int row = threadIdx.x / (SPLIT_TILE / VECTOR); row < rows;
         row += SPLIT_THREADS / (SPLIT_TILE / VECTOR)) {
        uint16_t *split =
            job.split + (int64_t)(row0 + row) * SPLIT_TERMS * job.padded_depth + k0 + k;
        uint32_t pairs[3][VECTOR / 2] = {};

#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            uint16_t pieces[3];

            split_pieces(tile[row][k + i], pieces);
            for (int piece = 0; piece < 3; piece++)
                pairs[piece][i / 2] |= (uint32_t)pieces[piece] << 16 * (i % 2);
        }
#pragma unroll
        for (int term = 0; term < SPLIT_TERMS; term++) {
            const uint32_t *left = pairs[split_piece_of_term(1, term)];
            const uint32_t *right = pairs[split_piece_of_term(0, term)];

            *(uint4 *)(split + term * job.padded_depth) =
                job.is_left ? make_uint4(left[0], left[1], left[2], left[3])
                            : make_uint4(right[0], right[1], right[2], right[3]);
        }
    }
    __syncthreads();

    /* The padding counted as zeros. One store a tile, since each crosses the link. */
    unfit |= split_too_sparse(negligible - (SPLIT_TILE * SPLIT_TILE - rows * depth), rows * depth);
    if (__syncthreads_or(unfit) && threadIdx.x == 0)
        *job.unfit = 1;
}
#endif

/* The grid is rows x cols, in tiles. */
extern "C" __global__ void __launch_bounds__(SYMMETRIZE_THREADS)
    liftblas_symmetrize(const symmetrize_job job)
{
    __shared__ uint32_t tile[4][SYMMETRIZE_TILE][SYMMETRIZE_TILE + 1];
    const int i0 = blockIdx.x * SYMMETRIZE_TILE, j0 = blockIdx.y * SYMMETRIZE_TILE;
    const int fast = threadIdx.x % SYMMETRIZE_TILE, slow = threadIdx.x / SYMMETRIZE_TILE;

    if (i0 < j0)
        return;

    /* First read the tile, then write its image: each along the direction of memory. */
    for (int writing = 0; writing < 2; writing++) {
        const bool along_rows = (job.row_step < job.col_step) != writing;

        for (int other = slow; other < SYMMETRIZE_TILE;
             other += SYMMETRIZE_THREADS / SYMMETRIZE_TILE) {
            const int row = along_rows ? fast : other, col = along_rows ? other : fast;
            const int i = i0 + row, j = j0 + col;

            for (int word = 0; word < job.words && i < job.rows && j < job.cols && j <= i; word++) {
                if (writing)
                    *symmetrize_at(&job, j, i, word) =
                        symmetrize_image(&job, tile[word][row][col], word, i == j);
                else
                    tile[word][row][col] = *symmetrize_at(&job, i, j, word);
            }
        }
        __syncthreads();
    }
}

/* The grid covers the rows, and as many columns as it can. */
extern "C" __global__ void __launch_bounds__(TASK_THREADS) liftblas_elementwise(const task job)
{
    const int64_t i = (int64_t)blockIdx.x * TASK_THREADS + threadIdx.x;
    unsigned long long key = 0;

    for (int64_t j = blockIdx.y; i < job.rows && j < job.cols; j += gridDim.y)
        key = max(key, (unsigned long long)task_run(&job, i, j));
    if (!job.key)
        return;
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        key = max(key, __shfl_down_sync(~0U, key, distance));
    if (threadIdx.x % warpSize == 0 && key != 0)
        atomicMax((unsigned long long *)job.key, key);
}
