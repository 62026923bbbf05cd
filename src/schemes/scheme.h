/* The ways to multiply on a card. Beside the native one, which is a plain cuBLAS call, a scheme
 * converts the factors into a workspace and multiplies from there. */
#pragma once

#include "runtime/lease.h"

/* A scheme at work on one card's kernels, one kernel after the other. */
struct product {
    const struct scheme *scheme; /* NULL unless it converts */
    void *state;                 /* from `begin` */
    char *workspace;
    const struct blas *kernel; /* on device views */
    struct range parts;        /* from `plan` */
    /* Unless it is LAUNCH_DONE, `launch` wants to be called again with the same kernel. */
    enum { LAUNCH_DONE, LAUNCH_MORE, LAUNCH_WAITING } progress;
    const char *used; /* for the trace: the name of a converting scheme, once it has multiplied */
};

struct scheme {
    /* Its rate for this call on this card, or 0 if it is not to be used. */
    double (*flops)(const struct card *card, const struct blas *call);

    /* Puts a kernel into the compute stream. Never waits, and launches little at a time, so that
     * the caller can keep the link busy. */
    enum status (*launch)(struct product *product, struct lease *lease);

    /* The rest is for a scheme that converts, and zero otherwise. */
    int64_t depth_align; /* it does best if the inner dimension is cut at multiples of this */

    /* Loads what it needs into the current card. False if that cannot be had. */
    bool (*load)(struct card *card);

    /* The state for one card's share of a call, or NULL if the host has no memory for it. */
    void *(*begin)(const struct blas *call, int64_t workspace_bytes);
    void (*end)(void *state);

    /* How many last rows of c's storage should be a kernel of their own. */
    int64_t (*odd_rows)(const void *state, const struct blas *kernel);

    /* Takes on a kernel on host views, whose c is not transposed. Returns the workspace that it
     * needs so far, or 0 to leave this one to the native scheme. A block that serves as a factor
     * must have the same values each time that it does. */
    int64_t (*plan)(void *state, const struct blas *kernel, struct range *parts);
};

extern const struct scheme scheme_native, scheme_bf16x6;

/* The first in order of preference that has a rate for the call. */
const struct scheme *scheme_choose(const struct card *card, const struct blas *call);
