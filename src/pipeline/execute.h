/* Runs a plan. The calling thread makes every CUDA call, and the copy threads only move bytes
 * between the caller's memory and the pinned slots. */
#pragma once

#include "pipeline/device.h"

struct lane_result {
    struct progress written;
    int tensor_steps;
};

/* Runs a placed plan, each lane on the open device of the same index. On return no thread touches
 * the caller's memory any more.
 *
 * A piece is written to the host only after it and all pieces before it have left the card intact.
 * So whatever happens, `written` tells for each lane exactly which downloads took place. After a
 * failure the devices need device_settle. */
enum status execute_plan(const struct plan *plan, struct device *const *devices,
                         struct lane_result *results);

/* Runs one transfer, in order with the work on the compute stream. */
enum status execute_transfer(struct device *device, enum queue queue, struct transfer transfer);
