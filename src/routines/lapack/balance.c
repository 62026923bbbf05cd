#include "routines/lapack/balance.h"

#include <math.h>

#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"

/* Rows are summed this many at a time, so that the matrix is read along its columns. */
enum { STRIP_ROWS = 128 };

/* The search for rows of `a` that are zero within the core, but for the diagonal. */
struct search {
    struct matrix a;
    bool *isolated;  /* by original index */
    int64_t *cursor; /* by original row: the columns before this one need no second look */
};

static bool is_lone(const struct search *search, int64_t row)
{
    int64_t *col = &search->cursor[row];

    while (*col < search->a.cols && (*col == row || search->isolated[*col] ||
                                     scalar_is_zero(matrix_load(search->a, row, *col))))
        ++*col;
    return *col == search->a.cols;
}

static bool is_worth_it(const struct balance *balance)
{
    return range_size(balance->core) > max_int(balance->a.rows / 2, 1);
}

/* Moves lone rows to the bottom or, if the view is transposed, lone columns to the left. */
static void isolate(struct balance *balance, const struct search *search)
{
    struct range *core = &balance->core;
    bool columns = search->a.trans;

    for (int64_t i = 0; i < search->a.rows; i++)
        search->cursor[i] = 0;
    for (int64_t tried = 0; is_worth_it(balance) && tried < range_size(*core);) {
        int64_t place = columns ? core->begin + tried : core->end - 1 - tried;
        int64_t index = balance->order[place];

        if (!is_lone(search, index)) {
            tried++;
            continue;
        }

        int64_t edge = columns ? core->begin++ : --core->end;
        balance->order[place] = balance->order[edge];
        balance->order[edge] = index;
        balance->swaps[edge] = place;
        search->isolated[index] = true;
        tried = 0;
    }
}

static inline struct scalar entry(const struct balance *balance, int64_t row, int64_t col)
{
    struct scalar value = matrix_load(balance->a, balance->order[row], balance->order[col]);
    double factor = balance->scale[col] / balance->scale[row];

    return (struct scalar){value.re * factor, value.im * factor};
}

/* Adds the squares of a block's rows to `sums`, which is counted from the block's first row. */
static void sum_rows(const struct balance *balance, struct range rows, struct range cols,
                     double *sums)
{
    for (int64_t col = cols.begin; col < cols.end; col++) {
        for (int64_t row = rows.begin; row < rows.end; row++)
            sums[row - rows.begin] += scalar_square(entry(balance, row, col));
    }
}

/* The power of two that brings a column's norm and its row's together, if that gains 5%. */
static double best_factor(double column, double row)
{
    double factor = 1;

    while (column * factor < row / factor / 2)
        factor *= 2;
    while (column * factor / 2 >= row / factor)
        factor /= 2;
    return column * factor + row / factor < 0.95 * (column + row) ? factor : 1;
}

/* Rescales each index of the strip in turn, and notes whether any changed. */
static enum status scale_strip(struct balance *balance, struct range strip, bool *changed)
{
    double row_squares[STRIP_ROWS] = {0};

    /* Outside the strip, a row depends on no other factor of the strip. */
    sum_rows(balance, strip, (struct range){balance->core.begin, strip.begin}, row_squares);
    sum_rows(balance, strip, (struct range){strip.end, balance->core.end}, row_squares);
    for (int64_t i = strip.begin; i < strip.end; i++) {
        double *row_square = &row_squares[i - strip.begin];
        double column_square = 0;

        sum_rows(balance, (struct range){i, i + 1}, strip, row_square);
        for (int64_t row = balance->core.begin; row < balance->core.end; row++)
            column_square += scalar_square(entry(balance, row, i));
        if (!isnormal(column_square) || !isnormal(*row_square))
            return STATUS_RANGE;

        double factor = best_factor(sqrt(column_square), sqrt(*row_square));
        balance->scale[i] *= factor;
        *changed |= factor != 1;
        if (!check_is_safe(balance->a.type, balance->scale[i]))
            return STATUS_RANGE;
    }
    return STATUS_OK;
}

enum status balance_find(struct balance *balance, void *room)
{
    int64_t n = balance->a.rows, *words = room;
    struct search search = {balance->a, .cursor = words + 3 * n,
                            .isolated = (bool *)(words + 4 * n)};

    *balance = (struct balance){balance->a, {0, n}, words, (double *)(words + n), words + 2 * n};
    for (int64_t i = 0; i < n; i++) {
        balance->order[i] = i;
        balance->scale[i] = 1;
        search.isolated[i] = false;
    }
    isolate(balance, &search);
    search.a = matrix_transpose(balance->a);
    isolate(balance, &search);

    enum status status = is_worth_it(balance) ? STATUS_OK : STATUS_SLOWER;
    for (bool changed = true; changed && status == STATUS_OK;) {
        changed = false;
        for (int64_t i = balance->core.begin; !status && i < balance->core.end; i += STRIP_ROWS)
            status = scale_strip(balance, range_from(balance->core, i, STRIP_ROWS), &changed);
    }
    return status;
}

struct matrix balance_apply(struct job *job, const struct balance *balance)
{
    int64_t n = balance->a.rows;
    bool changes = false;

    for (int64_t i = 0; job_ok(job) && i < n; i++)
        changes |= balance->order[i] != i || balance->scale[i] != 1;
    if (!changes)
        return balance->a;

    struct matrix b = dense_host(job, balance->a.type, n, n);
    for (int64_t col = 0; job_ok(job) && col < n; col++) {
        for (int64_t row = 0; row < n; row++)
            matrix_store(b, row, col, entry(balance, row, col));
    }
    return b;
}
