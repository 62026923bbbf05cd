/* Results that cuSOLVER might give with info = 0: finite, of ordinary size, and wrong. */
#include <stdlib.h>
#include <string.h>

#include "solver.h"

/* Far more than rounding would do. */
static double excess(const struct solver_task *task)
{
    return 1 + (type_real(task->type) == TYPE_S ? 1e-1 : 1e-7);
}

static struct operand vectors_of(const struct solver_task *task)
{
    if (task->compute == compute_getrs)
        return task->b;
    return task->v.cols > 1 ? task->v : task->a;
}

static void set_info(const struct solver_task *task)
{
    *task->info = 1;
}

/* The first eigenvalue, singular value or tau, or the first element of sytrd's diagonal. */
static void move_value(const struct solver_task *task)
{
    if (task->compute == compute_sytrd)
        scale(type_real(task->type), task->u, 0, 0, excess(task));
    else if (task->values.rows > 0)
        scale(task->values_type, task->values, 0, 0, excess(task));
}

/* The first row and column of the factors, the solution or the vectors. */
static void move_vectors(const struct solver_task *task)
{
    struct operand m = vectors_of(task);

    for (int64_t j = 0; j < m.cols; j++)
        scale(task->type, m, 0, j, excess(task));
    for (int64_t i = 1; i < m.rows; i++)
        scale(task->type, m, i, 0, excess(task));
}

/* Lengthens the vector or reflector in the middle. If the matrix has a low rank, that belongs to
 * its null space, and the residual stays small. */
static void lengthen(const struct solver_task *task)
{
    struct operand m = task->u.cols > 1 ? task->u : task->a;
    int64_t middle = m.cols / 2;

    if (task->compute == compute_geqrf)
        scale(task->type, task->values, middle, 0, excess(task));
    for (int64_t i = 0; i < m.rows && task->compute != compute_geqrf; i++)
        scale(task->type, m, i, middle, excess(task));
}

/* The first two values change places, with their vectors. */
static void disorder(const struct solver_task *task)
{
    enum type type = task->type, real = task->values_type;
    struct operand columns = task->compute == compute_syevd ? task->a : task->u;
    bool by_rows = task->compute == compute_gesvd;

    exchange(real, at(real, task->values, 0, 0), at(real, task->values, 1, 0), false);
    for (int64_t i = 0; i < columns.rows; i++)
        exchange(type, at(type, columns, i, 0), at(type, columns, i, 1), false);
    for (int64_t i = 0; i < task->v.rows; i++)
        exchange(type, by_rows ? at(type, task->v, 0, i) : at(type, task->v, i, 0),
                 by_rows ? at(type, task->v, 1, i) : at(type, task->v, i, 1), false);
}

static void move_pivot(const struct solver_task *task)
{
    int64_t *pivots = task->pivots.data;

    pivots[0] = pivots[0] % task->a.rows + 1;
}

static void lose_pivot(const struct solver_task *task)
{
    *(int64_t *)task->pivots.data = task->a.rows + 1;
}

static void refuse(const struct solver_task *task)
{
    standin_misuse("%s was not to run", task->name);
}

void solver_spoil(const struct solver_task *task)
{
    static const struct {
        const char *name;
        void (*spoil)(const struct solver_task *task);
    } faults[] = {{"info", set_info},       {"values", move_value}, {"vectors", move_vectors},
                  {"length", lengthen},     {"order", disorder},    {"pivot", move_pivot},
                  {"no_pivot", lose_pivot}, {"abort", refuse}};
    static long calls;
    const char *fault = getenv("STANDIN_SOLVER_FAULT");

    if (!fault || !strstr(task->name, getenv("STANDIN_SOLVER_FAULTY") ?: "") ||
        calls++ % strtol(getenv("STANDIN_SOLVER_EVERY") ?: "1", NULL, 10) != 0)
        return;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        if (strcmp(fault, faults[i].name) == 0)
            return faults[i].spoil(task);
    }
    standin_misuse("STANDIN_SOLVER_FAULT has no '%s'", fault);
}
