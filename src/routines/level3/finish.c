#include "base/blocks.h"
#include "routines/level3/level3.h"

/* `part` is a storage view into the caller's c. */
static void finish_part(const struct blas *call, struct matrix part, const struct blas_sink *sink)
{
    struct block block = {.inner = {0, call->a.cols}};

    if (matrix_is_empty(part))
        return;
    matrix_locate(matrix_storage(call->c), part, call->c.trans ? &block.cols : &block.rows,
                  call->c.trans ? &block.rows : &block.cols);
    if (blas_is_triangular(call->op))
        triangular_block(call, block.rows, block.cols, sink);
    else
        product_block(call, block, sink);
}

void level3_finish(const struct blas *call, const struct schedule *schedule,
                   const struct blas_sink *sink)
{
    const step_array *downloads = &schedule->queues[QUEUE_DOWN];
    struct progress written = schedule->written;

    if (written.piece > 0) {
        const struct transfer *begun = &downloads->at[written.step++].transfer;

        for (int64_t piece = written.piece; piece < transfer_piece_count(begun); piece++)
            finish_part(call, transfer_piece(begun, piece).to, sink);
    }
    for (int step = written.step; step < downloads->count; step++)
        finish_part(call, downloads->at[step].transfer.to, sink);
}
