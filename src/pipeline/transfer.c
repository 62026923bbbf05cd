#include "pipeline/transfer.h"

#include "runtime/lease.h"

int64_t transfer_pitch(enum type type, int64_t rows)
{
    return rows * type_bytes(type) < KIB ? rows : round_up(rows, 128 / type_bytes(type));
}

int64_t transfer_piece_bytes(double total_bytes)
{
    return clamp_int(round_up((int64_t)total_bytes / 16, 256 * KIB), 256 * KIB, SLOT_BYTES);
}

/* Pieces are groups of whole columns, or runs within a column that is too long for one. */
struct cut {
    int64_t rows, cols, pieces_a_column;
};

static struct matrix shaped_side(const struct transfer *transfer)
{
    return transfer->to.shape == SHAPE_FULL ? transfer->from : transfer->to;
}

static struct cut cut_of(const struct transfer *transfer)
{
    struct matrix m = shaped_side(transfer);
    int64_t elements = transfer->piece_bytes / type_bytes(m.type), rows = min_int(m.rows, elements);
    int64_t cols = elements / transfer_pitch(m.type, rows);

    /* A triangle moves as a staircase, whose steps should be small. */
    if (matrix_elements(m) < 0.95 * (double)m.rows * (double)m.cols)
        cols = min_int(cols, max_int(128, 512 * KIB / (rows * type_bytes(m.type))));
    return (struct cut){rows, cols, div_up(m.rows, rows)};
}

int64_t transfer_piece_count(const struct transfer *transfer)
{
    struct cut cut = cut_of(transfer);

    return div_up(transfer->to.cols, cut.cols) * cut.pieces_a_column;
}

struct transfer transfer_piece(const struct transfer *transfer, int64_t index)
{
    struct cut cut = cut_of(transfer);
    struct matrix shaped = shaped_side(transfer);

    if (transfer->backward)
        index = transfer_piece_count(transfer) - 1 - index;

    struct range cols = range_from((struct range){0, shaped.cols},
                                   index / cut.pieces_a_column * cut.cols, cut.cols);
    struct range rows = range_from((struct range){0, shaped.rows},
                                   index % cut.pieces_a_column * cut.rows, cut.rows);

    rows = range_common(rows, matrix_rows_used(shaped, cols));
    return (struct transfer){.from = matrix_block(transfer->from, rows, cols),
                             .to = matrix_block(transfer->to, rows, cols)};
}
