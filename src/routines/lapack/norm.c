/* lange. R and SciPy call it beside each LU factorization, and one core sums a matrix more slowly
 * than the link moves it. */
#include "routines/lapack/norm.h"

#include "cuda/elementwise/task.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"

double norm_of(struct job *job, char which, struct matrix m, double diagonal)
{
    m = which == 'I' ? m : matrix_transpose(m);

    struct matrix sums = job_matrix(job, TYPE_D, m.rows, 1);
    job_task(job, &(struct task){TASK_SUM_ROWS, m.rows, 1, .view = {m, .to = sums}});
    sums = dense_fetch(job, sums);

    double norm = job_ok(job) ? factor_peak(sums) + diagonal : 0;
    check_size(job, m.type, norm);
    return norm;
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = arg_matrix(in, ARG_A, arg_int(in, ARG_M), arg_int(in, ARG_N));

    if (args_first_invalid(in) == in->position[ARG_NORM])
        return STATUS_OPTION; /* the largest element, or the Frobenius norm */
    call->operands[OPERAND_A].read = a;
    cost_add(&call->cost, PHASE_NORM, matrix_elements(a), a.rows, a.cols, max_int(a.rows, a.cols));
    contract_needs(call, matrix_bytes(a), SOLVER_NONE, a);
    return contract_screen(call, (struct workspace){0});
}

static void run(struct job *job, const struct call *call)
{
    double norm = norm_of(job, arg_flag(call->in, ARG_NORM),
                          job_input(job, call->operands[OPERAND_A].read), 0);

    if (job_ok(job))
        scalar_store(TYPE_D, SCALAR(norm), arg_pointer(call->in, ARG_VALUE));
}

/* To check it would be to do it again. LAPACK's own calls are followed by work on the CPU. */
const struct routine norm_routine = {
    decode, {&job_method}, run, .small_order = 680, .not_within_lapack = true};
