#include "pipeline/job.h"

#include <string.h>

#include "pipeline/execute.h"

enum { MAX_CHORES = 12, MAX_FETCHES = 8 };

/* Checks move many short vectors, for which a second stream and the copy threads only add delay.
 * Those go on the job's own stream, through a pinned slot that is idle between longer downloads. */
enum { SHORT_BYTES = 256 << 10 };

struct job_private {
    struct device *device;
    bool committing;
    int chores_started;
    int64_t pinned_bytes; /* that queued copies use */
    int fetch_count;
    struct fetch {
        struct matrix pinned, host;
    } fetches[MAX_FETCHES];
    int taken_count;
    void *taken[2 * POOL_BLOCKS];
    int chore_count;
    struct chore {
        struct copy copy;
        struct matrix original,
            kept; /* the latter is empty for an output that is only faulted in */
    } chores[MAX_CHORES];
};

bool job_check(struct job *job, enum status status)
{
    if (job_ok(job))
        job->status = status;
    return job_ok(job);
}

static void *take(struct job *job, struct pool *pool, int64_t bytes)
{
    void *memory = NULL;

    if (!job_ok(job) || !job_check(job, pool_take(pool, bytes, pool->cap_bytes, &memory)))
        return NULL;
    job->private->taken[job->private->taken_count++] = memory;
    return memory;
}

int job_mark(const struct job *job)
{
    return job->private->taken_count;
}

static void put_back(struct pool *pool, const void *memory)
{
    for (int i = 0; i < pool->count; i++)
        pool->blocks[i].in_use &= pool->blocks[i].memory != memory;
}

/* Work that is still queued may use the memory, but whatever uses it next comes after that. */
void job_release(struct job *job, int mark)
{
    for (struct job_private *self = job->private; self->taken_count > mark; self->taken_count--) {
        put_back(&self->device->memory, self->taken[self->taken_count - 1]);
        put_back(&self->device->host_memory, self->taken[self->taken_count - 1]);
    }
}

void job_require(struct job *job, double bytes)
{
    const struct pool *pool = &job->private->device->memory;
    int64_t free_bytes = 0;

    if (job_ok(job) && bytes > (double)pool->held_bytes &&
        job_check(job, cuda_memory_free_bytes(&free_bytes)) &&
        bytes > (double)min_int(pool->held_bytes + free_bytes, pool->cap_bytes))
        job_check(job, STATUS_NO_MEMORY);
}

void *job_memory(struct job *job, int64_t bytes)
{
    return take(job, &job->private->device->memory, bytes);
}

void *job_host_memory(struct job *job, int64_t bytes)
{
    return take(job, &job->private->device->host_memory, bytes);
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
        job_check(job, execute_transfer(job->private->device, queue, whole));
}

static bool is_short(struct matrix host)
{
    return host.shape == SHAPE_FULL && host.ld == host.rows && !matrix_is_empty(host) &&
           matrix_bytes(host) <= SHORT_BYTES;
}

static struct matrix pinned_like(struct job *job, struct matrix host)
{
    struct job_private *self = job->private;

    if (self->fetch_count == MAX_FETCHES ||
        self->pinned_bytes + SHORT_BYTES > TRANSFER_MAX_PIECE_BYTES)
        job_finish(job);

    struct matrix pinned =
        matrix_packed(host, self->device->down.slots[0].memory + self->pinned_bytes);
    self->pinned_bytes += round_up(matrix_packed_bytes(host), 256);
    return pinned;
}

void job_upload(struct job *job, struct matrix host, struct matrix device)
{
    if (is_short(host) && job_ok(job)) {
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

    if (is_short(host) && job_ok(job)) {
        struct matrix pinned = pinned_like(job, host);

        job_copy(job, device, pinned);
        self->fetches[self->fetch_count++] = (struct fetch){pinned, host};
        return;
    }
    if (self->pinned_bytes > 0)
        job_finish(job);
    transfer(job, QUEUE_DOWN, matrix_shaped(device, SHAPE_FULL), host);
}

void job_download(struct job *job, struct matrix device, struct matrix host)
{
    job_download_later(job, device, host);
    if (job->private->fetch_count > 0)
        job_finish(job);
}

static struct chore *add_chore(struct job *job, struct matrix host)
{
    struct job_private *self = job->private;

    if (matrix_is_empty(host) || !job_ok(job))
        return NULL;

    bool fits =
        self->chore_count < MAX_CHORES && room_claim_output(&self->device->host_memory.room, host);
    return job_check(job, fits ? STATUS_OK : STATUS_NO_MEMORY) ? &self->chores[self->chore_count++]
                                                               : NULL;
}

void job_keep(struct job *job, struct matrix host)
{
    struct chore *chore = add_chore(job, host);

    if (chore) {
        chore->original = host;
        chore->kept = matrix_packed(host, job_host_memory(job, matrix_packed_bytes(host)));
    }
}

void job_expect(struct job *job, struct matrix host)
{
    struct chore *chore = add_chore(job, host);

    if (chore)
        chore->original = host;
}

/* Not before the card has work, or they would hold up the uploads. */
static void start_chores(struct job_private *self)
{
    for (; self->chores_started < self->chore_count; self->chores_started++) {
        struct chore *chore = &self->chores[self->chores_started];

        if (chore->kept.data)
            copy_start(&chore->copy, chore->original, chore->kept, COPY_WHEN_IDLE);
        else
            copy_start_touching(&chore->copy, chore->original);
    }
}

void job_commit(struct job *job, struct matrix device, struct matrix host)
{
    struct job_private *self = job->private;

    if (!job_ok(job))
        return;
    start_chores(self);
    for (int i = 0; i < self->chore_count; i++) {
        if (self->chores[i].kept.data)
            batch_wait(&self->chores[i].copy.batch);
    }
    self->committing = true;
    job_download(job, device, host);
}

void job_blas(struct job *job, const struct blas *call)
{
    if (job_ok(job) && !matrix_is_empty(call->c))
        job_check(job, cuda_blas_run(job->blas, call));
    if (job_ok(job))
        start_chores(job->private);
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

    if (job_ok(job))
        job_check(job, cuda_stream_finish(job->stream));
    for (int i = 0; job_ok(job) && i < self->fetch_count; i++)
        memcpy(self->fetches[i].host.data, self->fetches[i].pinned.data,
               (size_t)matrix_packed_bytes(self->fetches[i].host));
    self->fetch_count = 0;
    self->pinned_bytes = 0;

    /* A commit is likely to follow, once the host has looked at these. */
    if (self->chore_count > 0)
        workers_rouse();
}

static enum status run_once(struct device *device,
                            void (*body)(struct job *job, const void *context), const void *context)
{
    struct job_private self = {.device = device};
    struct job job = {.stream = device->streams[QUEUE_COMPUTE],
                      .blas = device->blas,
                      .solver = &device->solver,
                      .private = &self};

    body(&job, context);
    for (struct chore *chore = self.chores; chore < self.chores + self.chore_count; chore++) {
        copy_cancel(&chore->copy);
        if (!job_ok(&job) && self.committing && chore->kept.data) {
            copy_start(&chore->copy, chore->kept, chore->original, COPY_PLAIN);
            batch_wait(&chore->copy.batch);
        }
    }
    pool_recycle(&device->memory);
    pool_recycle(&device->host_memory);
    return job.status;
}

enum status job_run(struct device *device, void (*body)(struct job *job, const void *context),
                    const void *context)
{
    bool had_memory = device->memory.count > 0;
    enum status status = run_once(device, body, context);

    if (status == STATUS_NO_MEMORY && had_memory && device_settle(device)) {
        device_trim(device);
        status = run_once(device, body, context);
    }
    return status;
}
