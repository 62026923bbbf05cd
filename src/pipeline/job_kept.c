/* A job's inputs, from kept matrices where there are such. */
#include "pipeline/job.h"
#include "pipeline/job_private.h"

/* A triangle is copied on the card in strips of this width. */
enum { STRIP = 256 };

/* If other copies cannot make room, the lease's unused blocks do. */
static struct kept *acquire(struct job *job, struct reused whole)
{
    struct lease *lease = job->private->lease;
    enum status cause;
    struct kept *kept =
        kept_acquire(lease->card, whole, lease->cap_bytes - lease->memory.held_bytes, &cause);

    if (cause == STATUS_NO_MEMORY) {
        pool_trim(&lease->memory);
        kept =
            kept_acquire(lease->card, whole, lease->cap_bytes - lease->memory.held_bytes, &cause);
    }
    job_check(job, cause);
    return kept;
}

/* Its data is NULL if the matrix is not wanted on the card, and after a failure. */
static struct matrix kept_input(struct job *job, struct matrix host)
{
    struct job_private *self = job->private;
    struct reused whole = reuse_find(host);
    struct kept *kept =
        whole.serial && job_ok(job) && self->input_count < MAX_INPUTS ? acquire(job, whole) : NULL;

    if (!kept)
        return (struct matrix){0};
    self->inputs[self->input_count++] = (struct input){kept, host};
    if (!kept->is_filled)
        job_fill(job, kept, host);
    job->spared_bytes += matrix_bytes(host);
    return kept_view(kept, host);
}

bool job_is_kept(struct matrix host)
{
    return reuse_find(host).serial != 0;
}

struct matrix job_input(struct job *job, struct matrix host)
{
    struct matrix device = kept_input(job, host);

    if (device.data)
        return device;
    device = matrix_packed(host, job_memory(job, matrix_packed_bytes(host)));
    job_send(job, matrix_storage(host), matrix_storage(device));
    return device;
}

/* The blocks that the diagonal crosses need zeros, so they come from the host. */
static void copy_triangle(struct job *job, struct matrix host, struct matrix kept, struct matrix to)
{
    job_zero(job, to);
    for (int64_t col = 0; col < host.cols; col += STRIP) {
        struct range cols = range_from((struct range){0, host.cols}, col, STRIP);
        struct range used = matrix_rows_used(host, cols);
        struct range full =
            range_common(matrix_rows_used(host, (struct range){col, col + 1}),
                         matrix_rows_used(host, (struct range){cols.end - 1, cols.end}));
        struct range crossed = used;

        if (range_size(full) > 0) {
            job_copy(job, matrix_block(kept, full, cols), matrix_block(to, full, cols));
            crossed = host.shape == SHAPE_LOWER ? (struct range){used.begin, full.begin}
                                                : (struct range){full.end, used.end};
        }
        if (range_size(crossed) > 0) {
            job_send(job, matrix_block(host, crossed, cols), matrix_block(to, crossed, cols));
            job->spared_bytes -= matrix_bytes(matrix_block(host, crossed, cols));
        }
    }
}

void job_upload(struct job *job, struct matrix host, struct matrix device)
{
    struct matrix kept = kept_input(job, host);

    if (!kept.data)
        job_send(job, host, device);
    else if (host.shape == SHAPE_FULL)
        job_copy(job, kept, device);
    else
        copy_triangle(job, host, kept, device);
}

static bool inputs_hold(struct job_private *self)
{
    bool hold = true;

    for (; self->inputs_checked < self->input_count; self->inputs_checked++) {
        const struct input *input = &self->inputs[self->inputs_checked];

        hold &= reuse_holds(input->kept->host.serial, input->host);
    }
    return hold;
}

void job_check_inputs(struct job *job)
{
    if (job_ok(job) && !inputs_hold(job->private))
        job_check(job, STATUS_NOT_KEPT);
}

/* A stale copy may be why the job has failed, and work that is left in the streams may use it. */
void job_release_inputs(struct job *job)
{
    struct job_private *self = job->private;

    if (!job_ok(job) && self->input_count > 0) {
        lease_settle(self->lease);
        inputs_hold(self);
    }
    for (int i = 0; i < self->input_count; i++)
        kept_release(self->inputs[i].kept);
}
