/* Runs a plan. The calling thread makes every CUDA call, and the copy threads only move bytes
 * between the caller's memory and the pinned slots. */
#pragma once

#include "pipeline/plan.h"

/* Runs a placed plan, each schedule on the open lease of the same index. On return no thread
 * touches the caller's memory any more.
 *
 * A piece is written to the host only after it and all pieces before it have left the card intact.
 * So whatever happens, `written` tells for each schedule exactly which downloads took place. After
 * a failure the leases need lease_settle. */
enum status execute_plan(struct plan *plan, struct lease *const *leases);

/* Runs one transfer, in order with the work on the compute stream. */
enum status execute_transfer(struct lease *lease, enum queue queue, struct transfer transfer);
