/* What a call will do, as data: for each card a schedule of three queues, each of which runs in
 * order. Planning is pure. It touches no card and no element. */
#pragma once

#include "base/array.h"
#include "pipeline/transfer.h"
#include "schemes/scheme.h"

enum { PLAN_MAX_CARDS = GPUS_MAX };

/* A schedule's blocks of device memory. The workspace is its scheme's. */
enum { OPERAND_BUFFERS = 9, WORKSPACE_BUFFER = OPERAND_BUFFERS, SCRATCH_BUFFER, BUFFER_COUNT };

enum step_kind {
    STEP_PLAIN,
    STEP_OUT_OF_PLACE,  /* copies c to b, which is scratch, and then runs the kernel */
    STEP_SYMMETRIZE,    /* writes the image of a, a lower trapezoid, to c */
    STEP_REAL_DIAGONAL, /* of c */
};

struct step {
    enum step_kind kind;
    union {
        struct transfer transfer;
        struct blas kernel; /* on device views */
    };
    /* How many steps of each of the schedule's queues must have finished first. Never decreases. */
    int after[QUEUE_COUNT];
    /* If not zero, this upload comes from the schedule before, after so many of that schedule's. */
    int after_peer;
    /* If not empty, the schedule's scheme has taken this kernel on. Otherwise it runs natively. */
    struct range parts;
};

typedef ARRAY(struct step) step_array;

/* What the planner knows of a card. */
struct card_traits {
    double flops, link_bytes_s; /* gemm's rate in the call's type; the link's, one way */
    const struct scheme *scheme;
    double scheme_flops; /* the rate of the kernels that it takes on; 0 if it is the native one */
    double speedup, limit_s; /* as in struct scheme_terms */
    int64_t memory_bytes;
    bool has_kernels;
    bool peer; /* can copy from the schedule before */
};

struct schedule {
    struct card_traits traits;
    step_array queues[QUEUE_COUNT];
    int64_t buffer_bytes[BUFFER_COUNT]; /* the device memory that it needs, in separate blocks */
    struct product product;
    struct progress written; /* the downloads that have reached the caller */
};

struct plan {
    int card_count;
    int64_t piece_bytes;
    bool out_of_memory; /* on the host; the plan is then incomplete */
    struct schedule schedules[PLAN_MAX_CARDS];
};

/* Until plan_place, device views point into a made-up address range for each buffer. */
char *plan_buffer_address(int card, int buffer);
void plan_place(struct plan *plan, void *buffers[][BUFFER_COUNT]);

/* Appends a step, and works out what it must wait for from the memory that it touches. */
void plan_add(struct plan *plan, int card, enum queue queue, struct step step);

int64_t plan_device_bytes(const struct schedule *schedule);

/* Bytes that cross a link to or from the host. */
double plan_host_bytes(const struct plan *plan, enum queue queue);

/* Frees the steps, and keeps the schedules' traits for another try. */
void plan_clear(struct plan *plan);

/* The plan's time if each step ran at its schedule's rates, with all host copies sharing
 * `host_bytes_s`. */
double plan_simulate_s(const struct plan *plan, double host_bytes_s);
