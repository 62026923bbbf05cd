/* Orders of rows or columns, and copies of a device matrix in another order. */
#pragma once

#include "pipeline/job.h"
#include "routines/verify/result.h"

/* Place i gets the row or column at[i]. With a count of zero, nothing moves. */
struct order {
    int64_t *at; /* in the job's host memory; NULL if the job has failed */
    int64_t count;
};

#define ORDER_SAME ((struct order){0})

/* 0, 1, ..., or the same from the end. */
struct order order_make(struct job *job, int64_t count, bool reversed);
struct order order_inverse(struct job *job, struct order order);

static inline void order_swap(struct order order, int64_t i, int64_t j)
{
    int64_t held = order.at[i];

    order.at[i] = order.at[j];
    order.at[j] = held;
}

/* A new storage view with m's rows and columns in these orders, and zeros from outside m's shape.
 */
struct matrix order_gather(struct job *job, struct matrix m, struct order rows, struct order cols);

/* Writes an order to the caller's `jpvt`, counted from 1. */
void order_write(const struct job *job, struct order order, const struct args *in);

/* On the host: whether the caller's `jpvt` has each of 1 to n once. It is then the P of m P. */
bool order_is_valid(const struct result *result);
struct factor order_factor(const struct args *in, struct matrix m);
