/* The ways to multiply on a card. Beside the native one, which is a plain cuBLAS call, each
 * precision has a scheme that converts the factors into a workspace and multiplies from there. */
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

/* What a scheme gets for one card's share of a call. */
struct scheme_terms {
    const struct blas *call; /* for `begin` alone */
    int64_t workspace_bytes;
    double native_flops, speedup; /* both in a large gemm */
    double limit_s; /* the CPU's time for the call, or 0 if the card is to finish in any case */
    bool takes_all; /* also the kernels that are too small to gain */
};

struct scheme {
    /* Its rate for this call on this card, or 0 if it is not to be used. Before scheme_prepare that
     * may be a guess. */
    double (*flops)(const struct card *card, const struct blas *call);

    /* Puts a kernel into the compute stream. Never waits, and launches little at a time, so that
     * the caller can keep the link busy. Gives STATUS_RANGE if the data do not suit it, and the CPU
     * would finish sooner than the native scheme. */
    enum status (*launch)(struct product *product, struct lease *lease);

    /* The rest is for a scheme that converts, and zero otherwise. */
    const char *name;
    enum type precision;
    int64_t depth_align; /* it does best if the inner dimension is cut at multiples of this */
    int64_t max_workspace_bytes;

    /* How many times faster than the native scheme it is taken to be, until it has been tried. */
    double (*guess)(const struct gpu_rates *rates);

    /* Loads what it needs into the current lease. STATUS_OPTION if that can never be had. */
    enum status (*load)(struct lease *lease);

    /* Its state, or NULL if the host has no memory for it. */
    void *(*begin)(const struct scheme_terms *terms);
    void (*end)(void *state);

    /* How many last rows of c's storage should be a kernel of their own. May be NULL. */
    int64_t (*odd_rows)(const void *state, const struct blas *kernel);

    /* Takes on a kernel whose c is not transposed. Returns the workspace that it needs so far, or 0
     * to leave this one to the native scheme. The views only name the blocks, and a block that
     * serves as a factor must have the same values each time that it does. */
    int64_t (*plan)(void *state, const struct blas *kernel, struct range *parts);

    /* Whether to leave this call alone, for what came of earlier ones. Asked once for each card.
     * May be NULL. */
    bool (*skips)(const struct blas *call);
};

extern const struct scheme scheme_native, scheme_bf16x6, scheme_int8;

/* A smaller gain is lost to the conversions and launches of a real call. */
#define SCHEME_WORTH_IT 1.25

/* `tensor_cores = always`. */
bool scheme_is_forced(void);

/* How many times faster than the native one it is on this card, by its trial or else by its guess.
 * 0 if it is off, inaccurate, or too slow to be worth it. */
double scheme_speedup(const struct scheme *scheme, const struct card *card);

/* Runs a kernel that the product's scheme has taken on, and waits wherever the scheme must. */
enum status scheme_run(struct product *product, struct lease *lease);
