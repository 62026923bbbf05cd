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

static enum status split_factors(struct launcher *launcher, struct device *device,
                                 const struct lane *lane, const struct step *step)
{
    struct cuda_stream *stream = device->streams[QUEUE_COMPUTE];
    enum status status = STATUS_OK;

    *device->unfit = 0; /* no split is in flight: each was waited for */
    for (int64_t i = step->runs.begin; i < step->runs.end; i++) {
        const struct tensor_run *run = &lane->runs[i];
        struct blas part = part_of(step, run);

        if (run->left.is_new)
            status = status
                         ?: tensor_split(device->split_kernel, part.a, true,
                                         lane->twins + run->left.offset, device->unfit, stream);
        if (run->right.is_new)
            status = status
                         ?: tensor_split(device->split_kernel, matrix_transpose(part.b), false,
                                         lane->twins + run->right.offset, device->unfit, stream);
        launcher->splitting |= run->left.is_new || run->right.is_new;
    }
    return status || !launcher->splitting ? status : cuda_event_record(&device->split_done, stream);
}

enum status launch_step(struct launcher *launcher, struct device *device, const struct lane *lane,
                        const struct step *step, bool *launched)
{
    bool wants_tensor = range_size(step->runs) > 0 && !launcher->unfit;
    enum status status = STATUS_OK;

    *launched = true;
    if (wants_tensor && !launcher->splitting)
        status = split_factors(launcher, device, lane, step);
    if (launcher->splitting) {
        status = status ?: cuda_event_poll(device->split_done, launched);
        if (status != STATUS_OK || !*launched)
            return status;
        launcher->splitting = false;
        launcher->unfit = *(volatile int *)device->unfit;
    }
    if (!wants_tensor || launcher->unfit)
        return cuda_blas_run(device->blas, &step->kernel);

    launcher->tensor_steps++;
    for (int64_t i = step->runs.begin; i < step->runs.end && status == STATUS_OK; i++) {
        const struct tensor_run *run = &lane->runs[i];
        struct blas part = part_of(step, run);

        status = tensor_multiply(device->blas, &part, lane->twins + run->left.offset,
                                 lane->twins + run->right.offset);
    }
    return status;
}
