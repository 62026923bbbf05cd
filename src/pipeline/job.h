/* Step-by-step use of one card, for work whose course depends on its data.
 *
 * The first failure sticks in `status` and turns every later job_ call into a no-op, so a routine
 * reads like its formulas and checks only before it looks at a value. All memory goes back when the
 * job ends. If the job ends with a failure, whatever job_commit has overwritten is put back. */
#pragma once

#include "base/blas.h"
#include "base/status.h"

struct lease;
struct cuda_stream;
struct cuda_blas;
struct job_private;
struct task;

struct job {
    enum status status;
    struct cuda_stream *stream; /* all work of the job runs in order on this stream */
    struct cuda_blas *blas;     /* bound to `stream` */
    void **solver;              /* the lease's place for a cuSOLVER handle; starts as NULL */
    double spared_bytes;        /* of uploads, since a kept matrix had them */
    const char *scheme;         /* the name of one that took part, unless all was native */
    struct job_private *private;
};

/* Records a failure, unless there already is one. Returns whether the job is still good. */
bool job_check(struct job *job, enum status status);

static inline bool job_ok(const struct job *job)
{
    return job->status == STATUS_OK;
}

/* Uninitialised device memory, aligned to 256 bytes. The matrix has ld = max(rows, 1). */
void *job_memory(struct job *job, int64_t bytes);
struct matrix job_matrix(struct job *job, enum type type, int64_t rows, int64_t cols);

/* Uninitialised host memory. NULL only if the job has failed. */
void *job_host_memory(struct job *job, int64_t bytes);

/* job_release gives back all memory that was taken since the mark, which must hold no undo copy. */
int job_mark(const struct job *job);
void job_release(struct job *job, int mark);

/* Gives STATUS_NO_MEMORY unless the job could take this much device memory in all. */
void job_require(struct job *job, double bytes);

/* All transfers take storage views of one size, and move the elements of the host view's shape. */

/* Elements of `device` outside the shape become zero. */
void job_upload(struct job *job, struct matrix host, struct matrix device);

/* The device's view of an input that is only ever read: within a kept matrix, or else uploaded.
 * Outside the shape it may hold anything, and it has a leading dimension of its own. If a kept
 * matrix turns out to have changed, the job fails with STATUS_NOT_KEPT before any download. */
struct matrix job_input(struct job *job, struct matrix host);

/* Whether job_input would take it from a kept matrix. */
bool job_is_kept(struct matrix host);

/* Waits for the stream, and fills memory that is the routine's own. */
void job_download(struct job *job, struct matrix device, struct matrix host);

/* Whether such a download writes nothing unless it succeeds, so that `host` may be the caller's. */
bool job_is_short(struct matrix host);

/* The same, but `host` may stay unwritten until the next job_download or job_finish. */
void job_download_later(struct job *job, struct matrix device, struct matrix host);

/* Announces that job_commit will overwrite this input of the caller's. Idle threads save a copy
 * from the first job_blas on. */
void job_keep(struct job *job, struct matrix host);

/* Announces a pure output of the caller's, so that idle threads fault its pages in. */
void job_expect(struct job *job, struct matrix host);

/* Waits for the stream, and writes to the caller's memory. Anything in `host` that the CPU routine
 * would read must have been given to job_keep. */
void job_commit(struct job *job, struct matrix device, struct matrix host);

/* Queued on the stream, on device views. job_copy takes storage views and ignores shapes. */
void job_blas(struct job *job, const struct blas *call);
void job_copy(struct job *job, struct matrix from, struct matrix to);
void job_zero(struct job *job, struct matrix device);

/* job_blas may emulate FP64, in several steps. This is always one call of cuBLAS. */
void job_blas_native(struct job *job, const struct blas *call);

/* Queues the elementwise kernel. Gives STATUS_OPTION if the driver cannot load it. */
void job_task(struct job *job, struct task *task);

/* Waits until the stream is idle. */
void job_finish(struct job *job);

typedef void job_body(struct job *job, const void *context);

/* Inside a session: runs `body` as a job, and again from the start if memory kept from earlier
 * calls was in the way. After a failure the lease needs session_recover. */
enum status job_try(struct lease *lease, job_body *body, const void *context);

/* The same, with lease_admit before it and session_recover after. */
enum status job_run(struct lease *lease, job_body *body, const void *context);
