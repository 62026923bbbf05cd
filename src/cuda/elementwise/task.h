/* The elementwise kernel: one function, called for each point of a grid in any order. No call may
 * read what another writes. A call returns a key, and the largest key is kept. */
#pragma once

#include "cuda/elementwise/hessenberg.h"
#include "cuda/elementwise/ldl.h"
#include "cuda/elementwise/sylvester.h"
#include "cuda/elementwise/view.h"

enum { TASK_THREADS = 128, TASK_GRID_COLS = 65535 };

enum task_op {
    TASK_GATHER,
    TASK_SUM_ROWS,
    TASK_LDL_NEXT_COLUMN,
    TASK_LDL_CANDIDATE,
    TASK_LDL_ELIMINATE,
    TASK_LDL_TO_LAPACK,
    TASK_LDL_FROM_LAPACK,
    TASK_LDL_MULTIPLY,
    TASK_LDL_DIVIDE,
    TASK_LDL_LARGEST_TERMS,
    TASK_HESSENBERG,
    TASK_SYLVESTER_SOLVE,
    TASK_SYLVESTER_UPDATE,
};

struct task {
    enum task_op op;
    int64_t rows, cols;
    int64_t *key; /* on the device: raised to the largest, unless it is NULL */
    union {
        struct view_task view;
        struct ldl_task ldl;
        struct hessenberg_task hessenberg;
        struct sylvester_task sylvester;
    };
};

KERNEL_FUNCTION uint64_t task_run(const struct task *task, int64_t i, int64_t j)
{
    switch (task->op) {
    case TASK_GATHER:
        view_gather(&task->view, i, j);
        break;
    case TASK_SUM_ROWS:
        view_sum_row(&task->view, i);
        break;
    case TASK_LDL_NEXT_COLUMN:
    case TASK_LDL_CANDIDATE:
        return ldl_update_column(&task->ldl, task->op == TASK_LDL_CANDIDATE, i);
    case TASK_LDL_ELIMINATE:
        return ldl_eliminate(&task->ldl, i);
    case TASK_LDL_TO_LAPACK:
    case TASK_LDL_FROM_LAPACK:
        ldl_convert(&task->ldl, task->op == TASK_LDL_TO_LAPACK, i);
        break;
    case TASK_LDL_MULTIPLY:
    case TASK_LDL_DIVIDE:
        ldl_apply_blocks(&task->ldl, task->op == TASK_LDL_DIVIDE, i, j);
        break;
    case TASK_LDL_LARGEST_TERMS:
        ldl_find_largest_term(&task->ldl, i);
        break;
    case TASK_HESSENBERG:
        return hessenberg_add_reflector(&task->hessenberg, i);
    case TASK_SYLVESTER_SOLVE:
        return sylvester_solve(&task->sylvester, i);
    case TASK_SYLVESTER_UPDATE:
        sylvester_update(&task->sylvester, i, j);
        break;
    }
    return 0;
}
