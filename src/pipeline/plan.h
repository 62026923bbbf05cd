/* What a call will do, as data: for each card a lane of three queues, each of which runs in order.
 * Planning is pure. It touches no card and no element. */
#pragma once

#include "base/blas.h"
#include "pipeline/transfer.h"

enum queue { QUEUE_UP, QUEUE_COMPUTE, QUEUE_DOWN, QUEUE_COUNT };

enum { PLAN_MAX_LANES = 16, MIRROR_BAYS = 9, TWIN_BAY = MIRROR_BAYS, SCRATCH_BAY, LANE_BAYS };

/* A part of a gemm's inner dimension, and where its factors' BF16 twins lie in their bay. */
struct tensor_run {
    struct range inner;
    struct twin_use {
        int64_t offset;
        bool is_new; /* it has yet to be split */
    } left, right;
};

enum step_kind {
    STEP_PLAIN,
    STEP_MIRROR,        /* writes the image of a, a lower trapezoid, to c */
    STEP_REAL_DIAGONAL, /* of c */
};

struct step {
    enum step_kind kind;
    union {
        struct transfer transfer;
        struct blas kernel; /* on device views */
    };
    /* How many steps of each of the lane's queues must have finished first. Never decreases. */
    int after[QUEUE_COUNT];
    /* If not zero, this upload comes from the lane before, after so many of that lane's. */
    int after_peer;
    /* If not empty, these of the lane's runs are this kernel on the tensor cores. */
    struct range runs;
};

struct steps {
    struct step *at;
    int count, capacity;
};

/* How far a queue has come: all steps before `step`, and its pieces before `piece`. */
struct progress {
    int step;
    int64_t piece;
};

/* What the planner knows of a card. */
struct lane_traits {
    double flops, link_bytes_s; /* gemm's rate in the call's type; the link's, one way */
    double tensor_flops;        /* the rate through the BF16 split; 0 if that is not to be used */
    int64_t memory_bytes;
    bool has_kernels;
    bool peer; /* can copy from the lane before */
};

struct lane {
    struct lane_traits traits;
    struct steps queues[QUEUE_COUNT];
    int64_t bay_bytes[LANE_BAYS]; /* the device memory that it needs, in separate blocks */
    struct tensor_run *runs;
    int run_count, run_capacity;
    char *twins; /* the twin bay, once placed */
};

struct plan {
    int lane_count;
    int64_t piece_bytes;
    bool out_of_memory; /* on the host; the plan is then incomplete */
    struct lane lanes[PLAN_MAX_LANES];
};

/* Until plan_place, device views point into a made-up address range for each bay. */
char *plan_bay_address(int lane, int bay);
void plan_place(struct plan *plan, void *bays[][LANE_BAYS]);

/* Appends a step, and works out what it must wait for from the memory that it touches. */
void plan_add(struct plan *plan, int lane, enum queue queue, struct step step);

/* How many of a lane's uploads must have finished before `device` can be read. */
int plan_uploads_before(const struct lane *lane, struct matrix device);

int64_t plan_lane_bytes(const struct lane *lane);

/* Bytes that cross a link to or from the host. */
double plan_host_bytes(const struct plan *plan, enum queue queue);

/* Frees the steps, and keeps the lanes' traits for another try. */
void plan_clear(struct plan *plan);

/* The plan's time if each step ran at its lane's rates, with all host copies sharing
 * `host_bytes_s`. */
double plan_simulate_s(const struct plan *plan, double host_bytes_s);
