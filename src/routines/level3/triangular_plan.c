/* Plans trmm and trsm, a strip of rows at a time. Strips reach the host in the order in which the
 * routine can work in place, so the CPU can take over wherever the GPU stops. */
#include "routines/level3/planner.h"

enum { TARGET_STEPS = 16, UNCUT_GROUPS = 6 };

/* The card holds c in blocks of rows x cols, and a in squares of that many rows. */
struct blocking {
    int64_t rows, cols;
    int out_buffers;
    bool uncut; /* a block is one strip */
};

/* Strip `index` of `size` rows, in the order of the work. */
static struct range strip_at(const struct blas *call, int64_t index, int64_t size)
{
    struct range all = {0, call->c.rows};

    if (!triangular_goes_down(call))
        index = div_up(all.end, size) - 1 - index;
    return range_from(all, index * size, size);
}

static int64_t strip_rows(const struct planner *planner, const struct blas *call, int64_t rows)
{
    /* Short runs copy slowly, but nothing hides the solving of trsm's last strip. */
    int64_t least =
        call->op == BLAS_TRSM ? clamp_int(round_up(rows / 8, planner->align), 256, 512) : 512;

    if (planner->fine)
        return planner->align;
    return clamp_int(round_up(rows / TARGET_STEPS, planner->depth_align), least, 1024);
}

/* Strips let the card begin while the triangle arrives, at the price of small kernels and copies
 * in short runs. A trmm that mostly waits for the link does better with whole columns. */
static bool goes_uncut(const struct planner *planner, const struct blas *call)
{
    return call->op == BLAS_TRMM && !planner->fine && min_int(call->c.rows, call->c.cols) >= 2048 &&
           blas_flops(call) / planner->traits.flops <
               0.6 * (blas_bytes(call) + matrix_bytes(call->c)) / planner->traits.link_bytes_s;
}

static double memory_bytes(const struct planner *planner, const struct blas *call,
                           struct blocking blocking)
{
    double square = builder_block_bytes(call->c.type, blocking.rows, blocking.rows);
    double block = builder_block_bytes(call->c.type, blocking.rows, blocking.cols);

    double strip = builder_block_bytes(
        call->c.type, blocking.uncut ? blocking.rows : strip_rows(planner, call, blocking.rows),
        blocking.cols);
    double scratch = call->op == BLAS_TRMM ? min_real(strip, block) : 0;

    if (blocking.rows == call->c.rows)
        return square + blocking.out_buffers * block + scratch;
    return 2 * square + (blocking.out_buffers + 2) * block + scratch;
}

/* Groups of columns give a short triangle enough steps to overlap. trmm cannot begin a group until
 * all of it is there, so it always wants several. */
static int64_t group_cols(const struct planner *planner, const struct blas *call, int64_t cols)
{
    int64_t rows = call->c.rows, strips = div_up(rows, strip_rows(planner, call, rows));
    int64_t groups = min_int(div_up(4 * TARGET_STEPS, strips), div_up(cols, 2 * rows));
    int64_t megabytes = rows * cols * type_bytes(call->c.type) / MIB;

    if (call->op == BLAS_TRMM)
        groups = max_int(groups, goes_uncut(planner, call) ? UNCUT_GROUPS : min_int(4, cols / 512));
    groups = clamp_int(megabytes, 1, groups);
    return planner_even_edge(
        planner, cols, min_int(round_up(div_up(cols, groups), planner->align), planner->max_edge));
}

static bool choose_blocking(const struct planner *planner, const struct blas *call, int64_t cols,
                            struct blocking *blocking)
{
    int64_t rows = call->c.rows;

    blocking->rows = planner_even_edge(planner, rows, planner->max_edge);
    blocking->cols = group_cols(planner, call, cols);
    for (;;) {
        blocking->uncut = blocking->rows == rows && goes_uncut(planner, call);
        blocking->out_buffers =
            blocking->rows < rows ? 2 : (int)min_int(div_up(cols, blocking->cols), 3);
        if (memory_bytes(planner, call, *blocking) <= (double)planner->traits.memory_bytes)
            return true;

        /* While the card holds all of a, narrow groups cost no second sending. */
        bool narrower = blocking->cols * (blocking->rows == rows ? 8 : 1) > blocking->rows;
        if (narrower && blocking->cols > PLANNER_MIN_EDGE) {
            blocking->cols = planner_even_edge(planner, cols, blocking->cols * 3 / 4);
        } else if (blocking->rows > PLANNER_MIN_EDGE) {
            if (blocking->rows == rows)
                blocking->cols = group_cols(planner, call, cols);
            blocking->rows = planner_even_edge(planner, rows, blocking->rows * 3 / 4);
        } else {
            return false;
        }
    }
}

/* In place, cuBLAS's trmm works through the triangle in series. */
static void put_kernel(void *builder, const struct blas *call)
{
    if (call->op == BLAS_TRMM)
        builder_add(builder, STEP_OUT_OF_PLACE, call, true);
    else
        builder_compute(builder, call);
}

/* A call whose c the card holds. */
static void plan_diagonal(struct planner *planner, const struct blas *call, int64_t size,
                          bool deliver)
{
    builder_hold(&planner->builder, ROLE_LEFT, &call->a, 1);
    for (int64_t i = 0; i < div_up(call->c.rows, size); i++) {
        struct range rows = strip_at(call, i, size);

        triangular_block(call, rows, (struct range){0, call->c.cols}, &planner->sink);
        if (deliver)
            builder_deliver(&planner->builder, matrix_rows(call->c, rows),
                            !triangular_goes_down(call));
    }
}

static void plan_block(struct planner *planner, const struct blas *call, struct range rows,
                       struct range cols, struct blocking blocking)
{
    int64_t strip = blocking.uncut ? blocking.rows : strip_rows(planner, call, range_size(rows));
    struct blas diagonal, update;

    triangular_steps(call, rows, cols, &diagonal, &update);
    builder_hold(&planner->builder, ROLE_OUT, &diagonal.c, 1);
    if (call->op == BLAS_TRSM || matrix_is_empty(update.a)) {
        product_accumulate(planner, &update, blocking.rows);
        plan_diagonal(planner, &diagonal, strip, true);
    } else {
        plan_diagonal(planner, &diagonal, strip, false);
        product_accumulate(planner, &update, blocking.rows);
        builder_deliver(&planner->builder, diagonal.c, !triangular_goes_down(call));
    }
}

bool triangular_plan(struct planner *planner, const struct blas *call, struct range cols)
{
    struct blocking blocking;

    if (!choose_blocking(planner, call, range_size(cols), &blocking))
        return false;
    planner->sink.put = put_kernel;
    planner->builder.roles[ROLE_OUT].count = blocking.out_buffers;
    planner->builder.roles[ROLE_LEFT].count = blocking.rows < call->c.rows ? 2 : 1;
    planner->builder.roles[ROLE_RIGHT].count = 2;
    for (int64_t j = cols.begin; j < cols.end; j += blocking.cols) {
        for (int64_t i = 0; i < div_up(call->c.rows, blocking.rows); i++)
            plan_block(planner, call, strip_at(call, i, blocking.rows),
                       range_from(cols, j, blocking.cols), blocking);
    }
    return true;
}
