#include "pipeline/job.h"

#include <string.h>

#include "cuda/elementwise/task.h"
#include "pipeline/execute.h"
#include "pipeline/job_private.h"
#include "runtime/runtime.h"

/* Checks move many short vectors, for which a second stream and the copy threads only add delay.
 * Those go on the job's own stream, through a pinned slot that is idle between longer downloads. */
enum { SHORT_BYTES = 256 * KIB };

bool job_check(struct job *job, enum status status)
{
    if (job_ok(job))
        job->status = status;
    return job_ok(job);
}

static void *take(struct job *job, struct pool *pool, int64_t bytes)
{
    struct lease *lease = job->private->lease;
    void *memory = NULL;

    if (!job_ok(job) ||
        !job_check(job, pool->is_on_host ? pool_take(pool, bytes, INT64_MAX, &memory)
                                         : lease_take(lease, bytes, lease->cap_bytes, &memory)))
        return NULL;
    job->private->taken[job->private->taken_count++] = memory;
    return memory;
}

int job_mark(const struct job *job)
{
    return job->private->taken_count;
}

/* Work that is still queued may use the memory, but whatever uses it next comes after that. */
void job_release(struct job *job, int mark)
{
    for (struct job_private *self = job->private; self->taken_count > mark; self->taken_count--) {
        pool_put_back(&self->lease->memory, self->taken[self->taken_count - 1]);
        pool_put_back(&self->lease->host_memory, self->taken[self->taken_count - 1]);
    }
}

void job_require(struct job *job, double bytes)
{
    const struct lease *lease = job->private->lease;
    int64_t free_bytes = 0, held_bytes = lease->memory.held_bytes;

    if (job_ok(job) && bytes > (double)held_bytes &&
        job_check(job, lease_free_bytes(lease, &free_bytes)) &&
        bytes > (double)min_int(held_bytes + free_bytes, lease->cap_bytes))
        job_check(job, STATUS_NO_MEMORY);
}

void *job_memory(struct job *job, int64_t bytes)
{
    return take(job, &job->private->lease->memory, bytes);
}

void *job_host_memory(struct job *job, int64_t bytes)
{
    return take(job, &job->private->lease->host_memory, bytes);
}

struct matrix job_matrix(struct job *job, enum type type, int64_t rows, int64_t cols)
{
    return matrix_make(type, job_memory(job, rows * cols * type_bytes(type)), rows, cols,
                       max_int(rows, 1));
}

static void transfer(struct job *job, enum queue queue, struct matrix from, struct matrix to)
{
    struct transfer whole = {from, to, transfer_piece_bytes(matrix_bytes(from)), false};

    if (job_ok(job) && !matrix_is_empty(from))
        job_check(job, execute_transfer(job->private->lease, queue, whole));
}

bool job_is_short(struct matrix host)
{
    return host.shape == SHAPE_FULL && host.ld == host.rows && !matrix_is_empty(host) &&
           matrix_bytes(host) <= SHORT_BYTES;
}

static struct matrix pinned_like(struct job *job, struct matrix host)
{
    struct job_private *self = job->private;

    if (self->fetch_count == MAX_FETCHES ||
        self->pinned_bytes + matrix_packed_bytes(host) > SLOT_BYTES)
        job_finish(job);

    struct matrix pinned =
        matrix_packed(host, self->lease->down.slots[0].memory + self->pinned_bytes);
    self->pinned_bytes += round_up(matrix_packed_bytes(host), 256);
    return pinned;
}

void job_send(struct job *job, struct matrix host, struct matrix device)
{
    if (job_is_short(host) && job_ok(job)) {
        struct matrix pinned = pinned_like(job, host);

        if (job_ok(job))
            memcpy(pinned.data, host.data, (size_t)matrix_packed_bytes(host));
        job_copy(job, pinned, device);
        return;
    }
    if (host.shape != SHAPE_FULL)
        job_zero(job, device);
    transfer(job, QUEUE_UP, host, matrix_shaped(device, SHAPE_FULL));
}

void job_download_later(struct job *job, struct matrix device, struct matrix host)
{
    struct job_private *self = job->private;

    if (job_is_short(host) && job_ok(job)) {
        struct matrix pinned = pinned_like(job, host);

        job_copy(job, device, pinned);
        self->fetches[self->fetch_count++] = (struct fetch){pinned, host};
        return;
    }
    if (self->pinned_bytes > 0)
        job_finish(job);
    job_check_inputs(job);
    transfer(job, QUEUE_DOWN, matrix_shaped(device, SHAPE_FULL), host);
}

void job_download(struct job *job, struct matrix device, struct matrix host)
{
    job_download_later(job, device, host);
    if (job->private->fetch_count > 0)
        job_finish(job);
}

static void add_output(struct job *job, struct matrix host, bool keeps)
{
    struct job_private *self = job->private;

    if (matrix_is_empty(host) || !job_ok(job))
        return;

    bool fits =
        self->output_count < MAX_OUTPUTS && room_claim_output(&self->lease->host_memory.room, host);
    if (job_check(job, fits ? STATUS_OK : STATUS_NO_MEMORY))
        self->outputs[self->output_count++] =
            (struct output){.original = host,
                            .undo = keeps ? job_host_memory(job, matrix_packed_bytes(host)) : NULL};
}

void job_keep(struct job *job, struct matrix host)
{
    add_output(job, host, true);
}

void job_expect(struct job *job, struct matrix host)
{
    add_output(job, host, false);
}

void job_prepare_outputs(struct job *job)
{
    struct job_private *self = job->private;

    for (; self->outputs_prepared < self->output_count; self->outputs_prepared++) {
        struct output *output = &self->outputs[self->outputs_prepared];

        if (output->undo)
            copy_start(&output->copy, output->original,
                       matrix_packed(output->original, output->undo), COPY_WHEN_IDLE);
        else
            copy_start_touching(&output->copy, output->original);
    }
}

void job_commit(struct job *job, struct matrix device, struct matrix host)
{
    struct job_private *self = job->private;

    if (!job_ok(job))
        return;
    job_prepare_outputs(job);
    for (int i = 0; i < self->output_count; i++) {
        if (self->outputs[i].undo)
            batch_wait(&self->outputs[i].copy.batch);
    }
    self->committing = true;
    job_download(job, device, host);
}

void job_task(struct job *job, struct task *task)
{
    struct card *card = job->private->lease->card;

    if (!job_ok(job) || task->rows == 0 || task->cols == 0)
        return;
    job_check(job,
              kernels_have(&card->kernels, &card->properties, KERNEL_ELEMENTWISE)
                  ? kernels_elementwise(card->kernels.at[KERNEL_ELEMENTWISE], task, job->stream)
                  : STATUS_OPTION);
}

void job_copy(struct job *job, struct matrix from, struct matrix to)
{
    if (job_ok(job))
        job_check(job, cuda_copy(from, to, job->stream));
}

void job_zero(struct job *job, struct matrix device)
{
    if (job_ok(job) && !matrix_is_empty(device))
        job_check(job, cuda_matrix_zero(matrix_storage(device), job->stream));
}

void job_finish(struct job *job)
{
    struct job_private *self = job->private;

    job_check_inputs(job);
    if (job_ok(job))
        job_check(job, cuda_stream_finish(job->stream));
    for (int i = 0; job_ok(job) && i < self->fetch_count; i++)
        memcpy(self->fetches[i].host.data, self->fetches[i].pinned.data,
               (size_t)matrix_packed_bytes(self->fetches[i].host));
    self->fetch_count = 0;
    self->pinned_bytes = 0;

    /* A commit is likely to follow, once the host has looked at these. */
    if (self->output_count > 0)
        workers_rouse();
}

static enum status run_once(struct lease *lease, job_body *body, const void *context)
{
    struct job_private self = {.lease = lease};
    struct job job = {.stream = lease->streams[QUEUE_COMPUTE],
                      .blas = lease->blas,
                      .solver = &lease->solver,
                      .private = &self};

    body(&job, context);
    job_release_inputs(&job);
    for (struct output *output = self.outputs; output < self.outputs + self.output_count;
         output++) {
        copy_cancel(&output->copy);
        if (!job_ok(&job) && self.committing && output->undo) {
            copy_start(&output->copy, matrix_packed(output->original, output->undo),
                       output->original, COPY_PLAIN);
            batch_wait(&output->copy.batch);
        }
    }
    pool_recycle(&lease->memory);
    pool_recycle(&lease->host_memory);
    return job.status;
}

enum status job_try(struct lease *lease, job_body *body, const void *context)
{
    enum status status = session_use(lease);
    bool had_memory = lease->memory.count > 0;

    if (status != STATUS_OK)
        return status;
    status = run_once(lease, body, context);
    if (status == STATUS_NO_MEMORY && had_memory && lease_settle(lease)) {
        lease_trim(lease);
        status = run_once(lease, body, context);
    }
    return status;
}

enum status job_run(struct lease *lease, job_body *body, const void *context)
{
    enum status status = lease_admit(lease, (struct matrix){0});

    if (status != STATUS_OK)
        return status;
    status = job_try(lease, body, context);
    if (status != STATUS_OK)
        session_recover(&lease, 1, status);
    return status;
}
