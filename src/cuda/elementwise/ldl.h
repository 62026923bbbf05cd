/* P' A P = L D L', where L is unit lower triangular and D has blocks of order 1 and 2.
 *
 * A round finds one block and its columns of L, in three launches with a thread for each row. Its
 * choices stay on the card, so the host can queue many rounds without waiting. Within a panel the
 * rest of A is not updated: each column is brought up to date when it is looked at. */
#pragma once

#include "cuda/elementwise/common.h"

/* Each round has a column of these words. */
enum { ROUND_POSITION, ROUND_CANDIDATE, ROUND_RIVAL, ROUND_WORDS };

/* Each row has these: the row that it was exchanged with, and the other row of its block. Both may
 * be itself. */
enum { PIVOT_SWAP, PIVOT_PARTNER, PIVOT_WORDS };

struct ldl_task {
    struct matrix a;      /* L below the diagonal, and D's diagonal on it */
    struct matrix beside; /* D(i + 1, i) */
    struct matrix pivots;
    bool hermitian; /* or else ' is the transpose */

    /* While factoring. */
    struct matrix rounds;
    struct matrix columns;  /* up to date: the next one, and the candidate's */
    struct matrix products; /* the panel's columns of L D */
    int64_t round, panel;   /* the second is the position at which the panel began */
    bool last_wins;

    /* If this is not empty, the largest diagonal element is the pivot, as long as it is above
     * `floor`. Its two columns hold the diagonal of what is left, for even and odd rounds. */
    struct matrix diagonal;
    double floor;

    /* While using the factors. */
    struct matrix from, to;
};

KERNEL_FUNCTION int64_t ldl_word(const struct ldl_task *task, int word)
{
    int64_t value = *matrix_word(task->rounds, word, task->round);

    return word == ROUND_POSITION ? value : key_index(value, task->last_wins);
}

KERNEL_FUNCTION double ldl_size(const struct ldl_task *task, int64_t row, int which)
{
    return scalar_size(matrix_load(task->columns, row, which));
}

/* Bunch and Kaufman's (1 + sqrt(17)) / 8. */
#define LDL_ALPHA 0.6403882032022076

/* Whether the next diagonal element is a good pivot as it is. */
KERNEL_FUNCTION bool ldl_is_dominant(const struct ldl_task *task, int64_t k)
{
    return k == task->a.rows - 1 ||
           !(ldl_size(task, k, 0) < LDL_ALPHA * ldl_size(task, ldl_word(task, ROUND_CANDIDATE), 0));
}

/* Element i of the next column, or of the candidate's. The keys find the largest off the diagonal.
 */
KERNEL_FUNCTION uint64_t ldl_update_column(const struct ldl_task *task, int which, int64_t i)
{
    int64_t k = ldl_word(task, ROUND_POSITION);

    if (i < k || (which == 1 && matrix_is_empty(task->diagonal) && ldl_is_dominant(task, k)))
        return 0;

    int64_t j = which == 0 ? k : ldl_word(task, ROUND_CANDIDATE);
    struct scalar value = scalar_minus(
        i >= j ? matrix_load(task->a, i, j)
               : scalar_conj_if(task->hermitian, matrix_load(task->a, j, i)),
        strided_dot(task->a.type, strided_across(task->a, i, task->panel),
                    strided_across(task->products, j, 0), task->hermitian, k - task->panel));

    matrix_store(task->columns, i, which, i == j && task->hermitian ? SCALAR(value.re) : value);
    return i == j ? 0 : key_make(ldl_size(task, i, which), i, task->last_wins);
}

/* The block's last row is exchanged with `other`. Its first column is `which` of the two. */
struct ldl_choice {
    int64_t order, other;
    int which;
};

KERNEL_FUNCTION struct ldl_choice ldl_choose(const struct ldl_task *task, int64_t k)
{
    if (k == task->a.rows)
        return (struct ldl_choice){0, k, 0};

    int64_t p = ldl_word(task, ROUND_CANDIDATE);
    if (!matrix_is_empty(task->diagonal))
        return (struct ldl_choice){matrix_load(task->columns, p, 1).re > task->floor, p, 1};
    if (ldl_is_dominant(task, k))
        return (struct ldl_choice){1, k, 0};

    double in_column = ldl_size(task, p, 0),
           in_row = ldl_size(task, ldl_word(task, ROUND_RIVAL), 1);
    if (ldl_size(task, k, 0) >= LDL_ALPHA * in_column * (in_column / in_row))
        return (struct ldl_choice){1, k, 0};
    if (ldl_size(task, p, 1) >= LDL_ALPHA * in_row)
        return (struct ldl_choice){1, p, 1};
    return (struct ldl_choice){2, p, 0};
}

/* The x for which a x + b y = u and c x + d y = v, where b and c are the large elements. */
KERNEL_SUBROUTINE struct scalar ldl_solve_pair(struct scalar a, struct scalar b, struct scalar c,
                                               struct scalar d, struct scalar u, struct scalar v)
{
    struct scalar p = scalar_over(a, b), q = scalar_over(d, c);

    return scalar_over(scalar_minus(scalar_times(q, scalar_over(u, b)), scalar_over(v, c)),
                       scalar_minus(scalar_times(p, q), SCALAR(1)));
}

/* Row and column `last` of what is left move to `other`. Each thread moves its own element. */
KERNEL_FUNCTION void ldl_move(const struct ldl_task *task, int64_t last, int64_t other, int64_t i)
{
    struct matrix a = task->a;

    if (i == last)
        matrix_store(a, other, other, matrix_load(a, i, last));
    else if (i > other)
        matrix_store(a, i, other, matrix_load(a, i, last));
    else if (i > last && i < other)
        matrix_store(a, other, i, scalar_conj_if(task->hermitian, matrix_load(a, i, last)));
}

/* Row i of a block of order 2 and of its columns of L. `old` is the row's number before the swap.
 */
KERNEL_FUNCTION void ldl_store_pair(const struct ldl_task *task, int64_t k, int64_t other,
                                    int64_t i, int64_t old)
{
    struct scalar u = matrix_load(task->columns, old, 0), v = matrix_load(task->columns, old, 1);
    struct scalar a = matrix_load(task->columns, k, 0), b = matrix_load(task->columns, other, 0);
    struct scalar c = scalar_conj_if(task->hermitian, b), d = matrix_load(task->columns, other, 1);

    matrix_store(task->products, i, k + 1 - task->panel, v);
    if (i == k) {
        matrix_store(task->a, k, k, a);
        matrix_store(task->beside, k, 0, b);
    } else {
        matrix_store(task->a, i, k, i == k + 1 ? SCALAR(0) : ldl_solve_pair(a, b, c, d, u, v));
        matrix_store(task->a, i, k + 1, i == k + 1 ? d : ldl_solve_pair(d, c, b, a, v, u));
    }
}

/* Ends a round. With diagonal pivots, the keys find the next candidate. */
KERNEL_FUNCTION uint64_t ldl_eliminate(const struct ldl_task *task, int64_t i)
{
    int64_t k = ldl_word(task, ROUND_POSITION);
    struct ldl_choice choice = ldl_choose(task, k);
    int64_t last = k + choice.order - 1, other = choice.other;

    if (i == 0)
        *matrix_word(task->rounds, ROUND_POSITION, task->round + 1) = last + 1;
    if (choice.order == 0)
        return i == other ? key_make(0, i, task->last_wins) : 0;
    if (i < k && other != last) {
        element_exchange(task->a, last, other, i);
        if (i >= task->panel)
            element_exchange(task->products, last, other, i - task->panel);
    }
    if (i < k)
        return 0;
    if (i <= last) {
        *matrix_word(task->pivots, i, PIVOT_SWAP) = i == last ? other : i;
        *matrix_word(task->pivots, i, PIVOT_PARTNER) = k + last - i;
    }
    if (other != last)
        ldl_move(task, last, other, i);

    int64_t old = i == last ? other : i == other ? last : i;
    struct scalar u = matrix_load(task->columns, old, choice.which);
    matrix_store(task->products, i, k - task->panel, u);
    if (choice.order == 2) {
        ldl_store_pair(task, k, other, i, old);
        return 0;
    }

    struct scalar l = scalar_over(u, matrix_load(task->columns, other, choice.which));
    matrix_store(task->a, i, k, i == k ? u : l);
    if (i == k || matrix_is_empty(task->diagonal))
        return 0;

    double left =
        matrix_load(task->diagonal, old, task->round % 2).re - scalar_times(l, scalar_conj(u)).re;
    matrix_store(task->diagonal, i, 1 - task->round % 2, SCALAR(left));
    return key_make(max_real(left, 0), i, task->last_wins);
}

/* LAPACK keeps all of D in `a`, and does not apply an exchange to the columns before its block.
 * Takes column j to that layout, or from it while `beside` is zero. */
KERNEL_FUNCTION void ldl_convert(const struct ldl_task *task, bool to_lapack, int64_t j)
{
    int64_t partner = *matrix_word(task->pivots, j, PIVOT_PARTNER);
    int64_t begin = max_int(j, partner) + 1, n = task->a.rows;

    for (int64_t step = begin; step < n; step++) {
        int64_t row = to_lapack ? n - 1 - (step - begin) : step;
        int64_t other = *matrix_word(task->pivots, row, PIVOT_SWAP);

        if (other != row)
            element_exchange(task->a, row, other, j);
    }
    if (partner > j) {
        struct scalar held = matrix_load(task->beside, j, 0);

        matrix_store(task->beside, j, 0, matrix_load(task->a, partner, j));
        matrix_store(task->a, partner, j, held);
    }
}

KERNEL_FUNCTION struct scalar ldl_block_element(const struct ldl_task *task, int64_t i, int64_t j)
{
    if (i != j)
        return scalar_conj_if(i < j && task->hermitian,
                              matrix_load(task->beside, min_int(i, j), 0));
    return task->hermitian ? SCALAR(matrix_load(task->a, i, i).re) : matrix_load(task->a, i, i);
}

/* to = D from, or inverse(D) from */
KERNEL_FUNCTION void ldl_apply_blocks(const struct ldl_task *task, bool inverse, int64_t i,
                                      int64_t j)
{
    int64_t p = *matrix_word(task->pivots, i, PIVOT_PARTNER);
    struct scalar a = ldl_block_element(task, i, i), u = matrix_load(task->from, i, j);
    struct scalar result = inverse ? scalar_over(u, a) : scalar_times(a, u);

    if (p != i) {
        struct scalar b = ldl_block_element(task, i, p), v = matrix_load(task->from, p, j);

        result = inverse ? ldl_solve_pair(a, b, ldl_block_element(task, p, i),
                                          ldl_block_element(task, p, p), u, v)
                         : scalar_plus(result, scalar_times(b, v));
    }
    matrix_store(task->to, i, j, result);
}

/* to(i) = the size of the largest term that was subtracted from diagonal element i. */
KERNEL_FUNCTION void ldl_find_largest_term(const struct ldl_task *task, int64_t i)
{
    double largest = 0;

    for (int64_t j = 0; j < i; j++) {
        int64_t first = min_int(j, *matrix_word(task->pivots, j, PIVOT_PARTNER));
        double block = scalar_size(matrix_load(task->a, j, j)) +
                       scalar_size(matrix_load(task->beside, first, 0));

        largest = max_real(largest, scalar_square(matrix_load(task->a, i, j)) * block);
    }
    matrix_store(task->to, i, 0, SCALAR(largest));
}
