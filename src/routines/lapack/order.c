#include "routines/lapack/order.h"

#include "cuda/elementwise/task.h"
#include "routines/lapack/dense.h"

struct order order_make(struct job *job, int64_t count, bool reversed)
{
    struct order order = {job_host_memory(job, count * (int64_t)sizeof *order.at), count};

    for (int64_t i = 0; order.at && i < count; i++)
        order.at[i] = reversed ? count - 1 - i : i;
    return order;
}

struct order order_inverse(struct job *job, struct order order)
{
    struct order inverse = order_make(job, order.count, false);

    for (int64_t i = 0; job_ok(job) && i < order.count; i++)
        inverse.at[order.at[i]] = i;
    return inverse;
}

static struct matrix upload(struct job *job, struct order order)
{
    return order.count == 0
               ? (struct matrix){0}
               : dense_upload(job, matrix_make(TYPE_D, order.at, order.count, 1, order.count));
}

struct matrix order_gather(struct job *job, struct matrix m, struct order rows, struct order cols)
{
    struct matrix to = job_matrix(job, m.type, rows.count ?: m.rows, cols.count ?: m.cols);
    int mark = job_mark(job);
    struct task task = {TASK_GATHER, to.rows, to.cols, .view = {m, to, .rows = upload(job, rows)}};

    task.view.cols = upload(job, cols);
    job_task(job, &task);
    job_release(job, mark);
    return to;
}

void order_write(const struct job *job, struct order order, const struct args *in)
{
    for (int64_t i = 0; job_ok(job) && i < order.count; i++)
        arg_set_int_at(in, ARG_JPVT, i, order.at[i] + 1);
}

bool order_is_valid(const struct result *result)
{
    struct entry *seen = result->probe.vectors;
    int64_t n = arg_int(result->in, ARG_N);

    for (int64_t i = 0; i < n; i++)
        seen[i].size = 0;
    for (int64_t i = 0; i < n; i++) {
        int64_t index = arg_int_at(result->in, ARG_JPVT, i) - 1;

        if (index < 0 || index >= n || seen[index].size++ > 0)
            return false;
    }
    return true;
}

struct factor order_factor(const struct args *in, struct matrix m)
{
    return (struct factor){FORM_ORDER, m, .pivots = {arg_pointer(in, ARG_JPVT), in->int_bytes}};
}
