/* gemmt for a library that has only gemm. */
#include <string.h>

#include "base/blocks.h"
#include "routines/level3/level3.h"

/* Of a block on the diagonal. Half of each such block is computed in vain. */
enum { EDGE = 32 };

/* gemm writes a whole square, so it gets a copy. Not inlined, to keep that out of the recursion. */
__attribute__((noinline)) static void through_copy(const struct blas *call, struct range part,
                                                   const struct blas_sink *sink)
{
    union element room[EDGE * EDGE];
    struct matrix c = matrix_block(call->c, part, part);
    struct blas gemm = *call;

    gemm.op = BLAS_GEMM;
    gemm.a = matrix_rows(call->a, part);
    gemm.b = matrix_cols(call->b, part);
    gemm.c = matrix_packed(c, room);
    memset(room, 0, (size_t)matrix_packed_bytes(c));
    if (blas_reads_c(call))
        matrix_copy(c, gemm.c);
    sink->put(sink->context, &gemm);
    matrix_copy(gemm.c, c);
}

/* Halving leaves most of the work to a few large gemms. */
static void halve(const struct blas *call, struct range part, const struct blas_sink *sink)
{
    if (range_size(part) <= EDGE) {
        through_copy(call, part, sink);
        return;
    }

    int64_t middle = part.begin + round_up(range_size(part) / 2, EDGE);
    struct range first = {part.begin, middle}, second = {middle, part.end};
    struct range inner = {0, call->a.cols};

    halve(call, first, sink);
    product_gemms(call,
                  call->c.shape == SHAPE_LOWER ? (struct block){second, first, inner}
                                               : (struct block){first, second, inner},
                  sink);
    halve(call, second, sink);
}

void level3_gemmt_by_gemm(const struct blas *call, const struct blas_sink *sink)
{
    struct blas whole = *call;

    /* OpenBLAS's kernels for small products read a and b even if alpha is zero. */
    if (scalar_is_zero(call->alpha))
        whole.a.cols = whole.b.rows = 0;
    halve(&whole, (struct range){0, call->c.rows}, sink);
}
