/* P' A P = L D L' on the device, by the rounds of cuda/elementwise/ldl.h and products of cuBLAS. */
#pragma once

#include "cuda/elementwise/task.h"
#include "routines/lapack/order.h"

struct ldl {
    struct ldl_task on;   /* the device */
    struct matrix pivots; /* a copy of on.pivots on the host */
    struct order order;   /* P */
    int64_t done;         /* the columns that have been factored */
};

/* Gives STATUS_OPTION for an order that the kernel's keys cannot hold. */
static inline enum status ldl_unless_huge(int64_t order)
{
    return order > KEY_INDICES ? STATUS_OPTION : STATUS_OK;
}

/* Prepares to overwrite the lower triangle of `a`, whose other elements will be spoilt. With
 * `reversed`, `a` has the rows and columns of A from the last to the first. */
struct ldl ldl_begin(struct job *job, struct matrix a, bool hermitian, bool reversed);

/* Chooses the largest diagonal element as each pivot, instead of Bunch and Kaufman's blocks.
 * `diagonal` is that of `a`, on the host. */
void ldl_pivot_on_diagonal(struct job *job, struct ldl *ldl, struct matrix diagonal, double floor);

/* Factors some more columns, and updates the rest. Returns whether to go on: it does not once all
 * are done, no diagonal pivot is above the floor, or the job has failed. */
bool ldl_factor_panel(struct job *job, struct ldl *ldl);

/* Takes the exchanges of the rows from ldl->done to `end` from ldl->pivots into the order. */
void ldl_advance(struct job *job, struct ldl *ldl, int64_t end);

/* Runs an operation that has a thread for each row. */
void ldl_run(struct job *job, const struct ldl *ldl, enum task_op op);

/* What TASK_LDL_MULTIPLY or TASK_LDL_DIVIDE makes of x. */
struct matrix ldl_apply(struct job *job, const struct ldl *ldl, enum task_op op, struct matrix x);

/* L, whose diagonal is not to be read, and the ' of the formula. */
static inline struct matrix ldl_lower(const struct ldl *ldl)
{
    return matrix_shaped(ldl->on.a, SHAPE_LOWER);
}

static inline struct matrix ldl_prime(const struct ldl *ldl, struct matrix m)
{
    return ldl->on.hermitian ? matrix_adjoint(m) : matrix_transpose(m);
}

/* A b, and inverse(A) b */
struct matrix ldl_multiply(struct job *job, const struct ldl *ldl, struct matrix b);
struct matrix ldl_solve(struct job *job, const struct ldl *ldl, struct matrix b);

/* Both triangles of inverse(A). */
struct matrix ldl_inverse(struct job *job, const struct ldl *ldl);
