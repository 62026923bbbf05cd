#include "pipeline/launch.h"

static struct blas part_of(const struct step *step, const struct tensor_run *run)
{
    struct blas part = step->kernel;

    part.a = matrix_cols(part.a, run->inner);
    part.b = matrix_rows(part.b, run->inner);
    if (run->inner.begin > 0)
        part.beta = SCALAR(1);
    return part;
}

static enum status split_run(struct launcher *launcher, struct device *device,
                             const struct lane *lane, const struct step *step)
{
    const struct tensor_run *run = &lane->runs[launcher->run++];
    struct cuda_stream *stream = device->streams[QUEUE_COMPUTE];
    struct blas part = part_of(step, run);
    enum status status = STATUS_OK;

    if (run->left.is_new)
        status = tensor_split(device->kernels.split, part.a, true, lane->twins + run->left.offset,
                              device->unfit, stream);
    if (run->right.is_new)
        status = status
                     ?: tensor_split(device->kernels.split, matrix_transpose(part.b), false,
                                     lane->twins + run->right.offset, device->unfit, stream);
    launcher->has_split |= run->left.is_new || run->right.is_new;
    if (launcher->run < step->runs.end)
        return status;
    launcher->run = step->runs.begin;
    launcher->stage = launcher->has_split ? LAUNCH_CHECKING : LAUNCH_MULTIPLYING;
    return status || !launcher->has_split ? status : cuda_event_record(&device->split_done, stream);
}

static enum status check_split(struct launcher *launcher, const struct device *device)
{
    bool done = false;
    enum status status = cuda_event_poll(device->split_done, &done);

    if (done) {
        launcher->unfit = *(volatile int *)device->unfit;
        launcher->stage = LAUNCH_MULTIPLYING;
    }
    return status;
}

static enum status launch_plainly(const struct device *device, const struct step *step)
{
    struct cuda_stream *stream = device->streams[QUEUE_COMPUTE];

    /* In place, cuBLAS's trmm works through the triangle in series. */
    if (step->kernel.op == BLAS_TRMM)
        return cuda_copy(matrix_storage(step->kernel.c), matrix_storage(step->kernel.b), stream)
                   ?: cuda_blas_run(device->blas, &step->kernel);
    switch (step->kind) {
    case STEP_MIRROR:
        return kernels_mirror(device->kernels.mirror, step->kernel.a,
                              blas_is_hermitian(step->kernel.op), stream);
    case STEP_REAL_DIAGONAL:
        return cuda_matrix_zero(matrix_imaginary_diagonal(step->kernel.c), stream);
    default:
        return cuda_blas_run(device->blas, &step->kernel);
    }
}

enum status launch_step(struct launcher *launcher, struct device *device, const struct lane *lane,
                        const struct step *step, bool *launched)
{
    *launched = range_size(step->runs) == 0 || launcher->unfit;
    if (*launched) {
        launcher->stage = LAUNCH_BEGIN;
        return launch_plainly(device, step);
    }
    if (launcher->stage == LAUNCH_BEGIN) {
        *device->unfit = 0; /* no split is in flight: each was waited for */
        launcher->stage = LAUNCH_SPLITTING;
        launcher->run = step->runs.begin;
        launcher->has_split = false;
    }
    if (launcher->stage == LAUNCH_SPLITTING)
        return split_run(launcher, device, lane, step);
    if (launcher->stage == LAUNCH_CHECKING)
        return check_split(launcher, device);

    const struct tensor_run *run = &lane->runs[launcher->run++];
    struct blas part = part_of(step, run);
    *launched = launcher->run == step->runs.end;
    if (*launched) {
        launcher->stage = LAUNCH_BEGIN;
        launcher->tensor_steps++;
    }
    return tensor_multiply(device->blas, &part, lane->twins + run->left.offset,
                           lane->twins + run->right.offset);
}
