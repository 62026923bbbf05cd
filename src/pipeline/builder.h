/* Builds one schedule of a plan from a block algorithm that speaks only of host views.
 *
 * The algorithm says which blocks the card should hold; each is mapped into a buffer of device
 * memory. A kernel's operands are looked up in those mappings, and the parts that have not been
 * sent yet are sent first. So every element crosses the link at most once while it is held. */
#pragma once

#include "pipeline/plan.h"

enum role { ROLE_OUT, ROLE_LEFT, ROLE_RIGHT, ROLE_COUNT };

enum { ROLE_BUFFERS = OPERAND_BUFFERS / ROLE_COUNT, BUFFER_MAPPINGS = 2 };

struct region {
    struct range rows, cols;
};

struct mapping {
    struct matrix host, device; /* storage views */
    ARRAY(struct region) present;
};

struct buffer {
    struct mapping mappings[BUFFER_MAPPINGS];
    int count;
};

struct builder {
    struct plan *plan;
    struct schedule *schedule;
    int card;               /* the index of that in the plan */
    struct builder *source; /* the schedule before, finished, if this one can copy from it */
    bool replaced_input;    /* then other schedules cannot rely on its mappings */
    struct {
        struct buffer buffers[ROLE_BUFFERS];
        int count; /* the buffers that the role takes turns in; the algorithm sets it */
        int current;
    } roles[ROLE_COUNT];
};

/* Device memory for a block of this size, however it is stored. */
double builder_block_bytes(enum type type, int64_t rows, int64_t cols);

/* Makes these blocks the role's operands, in place of the ones it has held longest. Returns whether
 * they needed a new buffer. */
bool builder_hold(struct builder *builder, enum role role, const struct matrix *blocks, int count);

/* A blas_sink's put, with a builder as its context. Every operand lies within a held block. */
void builder_compute(void *builder, const struct blas *call);

/* The same for a compute step of any kind. */
void builder_add(struct builder *builder, enum step_kind kind, const struct blas *operands,
                 bool reads_c);

/* Sends a finished part of the held output back, in pieces that reach the host in order. */
void builder_deliver(struct builder *builder, struct matrix block, bool backward);

void builder_free(struct builder *builder);
