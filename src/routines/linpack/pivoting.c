#include "routines/linpack/pivoting.h"

#include <math.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/verify/factor.h"

enum { PROBES = 4 };

/* R updates a column's squared length by subtraction, and measures it anew only after a step that
 * leaves less than a millionth of it. This is on the safe side of that. */
static const double SHARP_DROP = 0.99e-6;

/* One pass over the triangle. */
struct scan {
    const struct pivoting *pivoting;
    struct matrix r;
    int64_t used_rows; /* by the columns that have been kept so far */
    bool has_doubt;
    double *tails; /* of the present column: the sum of its squares from each row on */
    /* inverse(R') D G for the kept columns, with their lengths in D and the probes in G. */
    double (*solved)[PROBES];
    const double (*probes)[PROBES];
};

struct pivoting pivoting_begin(struct job *job, struct matrix a, double tolerance)
{
    int64_t *order = job_host_memory(job, a.cols * (int64_t)sizeof *order);

    for (int64_t j = 0; job_ok(job) && j < a.cols; j++)
        order[j] = j;
    return (struct pivoting){a, tolerance, order, a.cols};
}

static const double *column_at(const struct scan *scan, int64_t place)
{
    return (const double *)matrix_at(scan->r, 0, place);
}

/* Sets the tails, and returns the column's length. */
static double measure(const struct scan *scan, int64_t place)
{
    const double *column = column_at(scan, place);
    int64_t rows = min_int(place + 1, scan->r.rows);
    double sum = scan->tails[rows] = 0;

    for (int64_t i = rows - 1; i >= 0; i--)
        scan->tails[i] = sum += column[i] * column[i];
    return sqrt(sum);
}

/* How far R's running value of the column's squared length may be from the true one. */
static double drift(const struct scan *scan)
{
    double share = check_tolerance(scan->pivoting->a), error = share * scan->tails[0];

    for (int64_t i = 0; i < scan->used_rows; i++) {
        if (scan->tails[i + 1] + error < SHARP_DROP * (scan->tails[i] - error))
            error = share * scan->tails[i + 1];
    }
    return error;
}

/* What is left of the column is x - sum(c_i x_i) over the kept ones, and each term adds rounding
 * errors by its own length. The terms can be far longer than x, as in a difference of two dates.
 * Sets `sums` to those lengths times the probes, and returns the error that they stand for. */
static double noise(const struct scan *scan, int64_t place, double length, double *restrict sums)
{
    const double *column = column_at(scan, place);
    double squares = 0;

    for (int k = 0; k < PROBES; k++)
        sums[k] = length * scan->probes[place][k];
    for (int64_t i = 0; i < scan->used_rows; i++) {
        for (int k = 0; k < PROBES; k++)
            sums[k] -= column[i] * scan->solved[i][k];
    }
    for (int k = 0; k < PROBES; k++)
        squares += sums[k] * sums[k];
    return sqrt((double)scan->pivoting->a.rows * max_real(squares, length * length)) *
           check_epsilon(TYPE_D);
}

static bool keeps(struct scan *scan, int64_t place, double length)
{
    double sums[PROBES], error = noise(scan, place, length, sums), slack = drift(scan);
    double left = scan->tails[scan->used_rows];
    double least = scan->pivoting->tolerance * (length > 0 ? length : 1);

    scan->has_doubt |=
        !(sqrt(max_real(left - slack, 0)) - error > least || sqrt(left + slack) + error < least);
    if (sqrt(left) < least)
        return false;
    if (place < scan->pivoting->front) {
        scan->used_rows = min_int(place + 1, scan->r.rows);
        for (int k = 0; k < PROBES && place < scan->r.rows; k++)
            scan->solved[place][k] = sums[k] / column_at(scan, place)[place];
    }
    return true;
}

static void check_length(struct job *job, struct matrix column, double length)
{
    if (length == 0 && factor_peak(column) == 0) /* and not by underflow */
        return;
    check_size(job, TYPE_D, length);
    check_size(job, TYPE_D, length * check_epsilon(TYPE_D));
}

bool pivoting_confirm(struct job *job, struct pivoting *pivoting, struct matrix r)
{
    int64_t *places = job_host_memory(job, 2 * r.cols * (int64_t)sizeof *places);
    struct scan scan = {pivoting, r,
                        .tails = job_host_memory(job, (r.rows + 1) * (int64_t)sizeof(double)),
                        .solved = job_host_memory(job, r.rows * (int64_t)sizeof *scan.solved),
                        .probes = (void *)check_probes(job, TYPE_D, r.cols, PROBES).data};

    if (!job_ok(job))
        return false;
    memset(scan.solved, 0, (size_t)r.rows * sizeof *scan.solved);
    for (int64_t place = 0; place < r.cols; place++)
        places[pivoting->order[place]] = place;

    int64_t *moved = places + r.cols, front = 0;
    for (int64_t j = 0; j < r.cols; j++) {
        double length = measure(&scan, places[j]);

        check_length(job, matrix_cols(pivoting->a, (struct range){j, j + 1}), length);
        if (scan.used_rows == pivoting->a.rows || keeps(&scan, places[j], length))
            pivoting->order[front++] = j;
        else
            moved[j - front] = j;
    }
    memcpy(pivoting->order + front, moved, (size_t)(r.cols - front) * sizeof *moved);

    bool was_right = front <= pivoting->front;
    for (int64_t place = 0; place < r.cols; place++)
        was_right &= places[pivoting->order[place]] == place;
    pivoting->front = front;
    if (was_right && scan.has_doubt)
        job_check(job, STATUS_INFO);
    return was_right;
}
