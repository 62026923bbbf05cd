/* What the files of a job share. */
#pragma once

#include "runtime/kept.h"
#include "runtime/lease.h"

struct job;

enum { MAX_OUTPUTS = 12, MAX_FETCHES = 8, MAX_INPUTS = 8 };

struct job_private {
    struct lease *lease;
    bool committing;
    int outputs_prepared;
    int64_t pinned_bytes; /* that queued copies use */
    int fetch_count;
    struct fetch {
        struct matrix pinned, host;
    } fetches[MAX_FETCHES];
    int taken_count;
    void *taken[2 * POOL_BLOCKS];
    int input_count, inputs_checked;
    struct input {
        struct kept *kept;
        struct matrix host;
    } inputs[MAX_INPUTS];
    int output_count;
    struct output {
        struct copy copy;
        struct matrix original;
        void *undo; /* a packed copy; NULL for an output that is only faulted in */
    } outputs[MAX_OUTPUTS];
};

/* job_upload, from the host whether the matrix is kept or not. */
void job_send(struct job *job, struct matrix host, struct matrix device);

/* Fails the job if a kept matrix that it has used is out of date. It asks the kernel, so it is best
 * called while the card has work. */
void job_check_inputs(struct job *job);

/* Starts the undo copies. Not before the card has work, or they would hold up the uploads. */
void job_prepare_outputs(struct job *job);

void job_release_inputs(struct job *job);

/* Sends a kept matrix, of which the job's operand is a part. STATUS_NOT_KEPT if it has changed, or
 * could do so unseen. */
void job_fill(struct job *job, struct kept *kept, struct matrix part);
