#include "dispatch/policy.h"

static enum routine_id fitted_kin(enum routine_id routine)
{
    static const enum routine_id pairs[][2] = {
        {ROUTINE_GEMMTR, ROUTINE_GEMMT}, {ROUTINE_HEMM, ROUTINE_SYMM},
        {ROUTINE_HERK, ROUTINE_SYRK},    {ROUTINE_HER2K, ROUTINE_SYR2K},
        {ROUTINE_UNGQR, ROUTINE_ORGQR},  {ROUTINE_UNMQR, ROUTINE_ORMQR},
        {ROUTINE_HEEV, ROUTINE_SYEV},    {ROUTINE_HEEVD, ROUTINE_SYEVD},
        {ROUTINE_HEEVR, ROUTINE_SYEVR},  {ROUTINE_HEGV, ROUTINE_SYGV},
        {ROUTINE_HEGVD, ROUTINE_SYGVD},  {ROUTINE_GEEVX, ROUTINE_GEEV},
    };

    for (int i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][0] == routine)
            return pairs[i][1];
    }
    return routine;
}

static void describe_level3(const struct args *in, const struct blas *call, struct cost *work)
{
    struct matrix c = matrix_storage(call->c);

    work->m = (double)c.rows;
    work->n = (double)c.cols;
    work->k = work->depth = (double)call->a.cols;
    if (arg_has(in, ARG_SIDE) ? call->c.trans : blas_flatten(call).transa != 'N')
        work->form = WORKLOAD_TURNED;
}

static void describe_lapack(const struct args *in, struct cost *work)
{
    static const enum arg_name jobs[] = {ARG_JOBZ, ARG_JOBU, ARG_JOBVT, ARG_JOBVL, ARG_JOBVR};
    int64_t n = arg_int(in, ARG_N), m = arg_int_or(in, ARG_M, n);
    bool solves = arg_has(in, ARG_NRHS); /* a wide least-squares problem is like a tall one */

    work->m = (double)(solves ? max_int(m, n) : m);
    work->n = (double)(solves ? min_int(m, n) : n);
    work->k = (double)arg_int_or(in, ARG_K, arg_int_or(in, ARG_NRHS, 0));
    work->depth = arg_has(in, ARG_K) ? work->k : max_real(min_real(work->m, work->n), work->k);
    if (arg_has(in, ARG_SIDE) ? arg_flag(in, ARG_SIDE) == 'R' : 2 * work->m <= work->n)
        work->form = WORKLOAD_TURNED;
    for (int i = 0; i < COUNT_OF(jobs); i++)
        work->form |= !arg_has(in, jobs[i]) || arg_flag(in, jobs[i]) == 'N' ? 0 : WORKLOAD_VECTORS;

    if (solves && 4 * work->k > work->n)
        work->form |= WORKLOAD_VECTORS;

    /* The benchmark cannot check such a call, so it has no weights of its own. */
    if (arg_has(in, ARG_ITYPE) && !work->form)
        work->routine = ROUTINE_SYEV;
}

void workload_describe(struct call *call)
{
    call->cost.routine = fitted_kin(call->in->routine);
    call->cost.type = call->in->type;
    if (matrix_is_empty(call->blas.c))
        describe_lapack(call->in, &call->cost);
    else
        describe_level3(call->in, &call->blas, &call->cost);
}
