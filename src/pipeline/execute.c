#include "pipeline/execute.h"

/* A schedule while it runs. */
struct runner {
    struct schedule *schedule;
    struct lease *lease;
    const struct runner *source; /* the schedule before, if this one may copy from it */
    struct progress staged, fetched;
    int issued[QUEUE_COUNT]; /* steps whose work is all in their stream */
    enum status status;
    bool moved;
    bool is_busy; /* so much goes up that the host's memory is the limit */
};

static bool check(struct runner *runner, enum status status)
{
    if (runner->status == STATUS_OK)
        runner->status = status;
    return runner->status == STATUS_OK;
}

static struct slot *slot_at(struct ring *ring, int64_t index)
{
    return &ring->slots[index % RING_SLOTS];
}

/* A step's event is reused by a later step of the queue. Waiting for that one is still right. */
static struct cuda_event **step_event(const struct runner *runner, enum queue queue, int count)
{
    return &runner->lease->step_events[queue][(count - 1) % STEP_EVENTS];
}

/* If all that the queue's next step needs is in a stream, has its own stream wait for that.
 * Downloads count only once they are in the caller's memory. */
static bool begin_step(struct runner *runner, enum queue queue, int index)
{
    const struct step *step = &runner->schedule->queues[queue].at[index];
    struct cuda_stream *stream = runner->lease->streams[queue];

    if (step->after[QUEUE_UP] > runner->issued[QUEUE_UP] ||
        step->after[QUEUE_COMPUTE] > runner->issued[QUEUE_COMPUTE] ||
        step->after[QUEUE_DOWN] > runner->schedule->written.step ||
        (runner->source && step->after_peer > runner->source->issued[QUEUE_UP]))
        return false;
    for (enum queue other = 0; other < QUEUE_DOWN; other++) {
        if (step->after[other] > (index > 0 ? step[-1].after[other] : 0))
            check(runner, cuda_stream_wait(stream, *step_event(runner, other, step->after[other])));
    }
    if (runner->source && step->after_peer)
        check(runner,
              cuda_stream_wait(stream, *step_event(runner->source, QUEUE_UP, step->after_peer)));
    return runner->status == STATUS_OK;
}

static void end_step(struct runner *runner, enum queue queue)
{
    if (check(runner, cuda_event_record(step_event(runner, queue, runner->issued[queue] + 1),
                                        runner->lease->streams[queue])))
        runner->issued[queue]++;
}

static bool has_moved(struct runner *runner, struct cuda_event *event)
{
    bool done = false;

    return runner->status == STATUS_OK && check(runner, cuda_event_poll(event, &done)) && done;
}

/* Gives the ring's next slot the piece at `progress`, and advances both. */
static struct slot *claim(struct runner *runner, enum queue queue, struct progress *progress)
{
    const struct step *step = &runner->schedule->queues[queue].at[progress->step];
    struct ring *ring = queue == QUEUE_UP ? &runner->lease->up : &runner->lease->down;
    struct slot *slot = slot_at(ring, ring->claimed++);
    struct transfer piece =
        step->after_peer ? step->transfer : transfer_piece(&step->transfer, progress->piece);

    slot->host = queue == QUEUE_UP ? piece.from : piece.to;
    slot->device = queue == QUEUE_UP ? piece.to : piece.from;
    slot->pinned = slot->device;
    slot->pinned.data = slot->memory;
    if (slot->device.ld != slot->device.rows)
        slot->pinned.ld = transfer_pitch(slot->device.type, slot->device.rows);
    if (step->after_peer)
        slot->pinned = piece.from;

    slot->before = *progress;
    if (step->after_peer || ++progress->piece == transfer_piece_count(&step->transfer))
        *progress = (struct progress){progress->step + 1, 0};
    slot->after = *progress;
    runner->moved = true;
    return slot;
}

static void stage_uploads(struct runner *runner)
{
    struct ring *ring = &runner->lease->up;

    while (runner->staged.step < runner->schedule->queues[QUEUE_UP].count) {
        const struct step *step = &runner->schedule->queues[QUEUE_UP].at[runner->staged.step];

        if (step->after[QUEUE_DOWN] > runner->schedule->written.step)
            return;
        if (ring->claimed - ring->freed == RING_SLOTS) {
            if (ring->freed == ring->passed ||
                !has_moved(runner, slot_at(ring, ring->freed)->moved))
                return;
            ring->freed++;
        }

        struct slot *slot = claim(runner, QUEUE_UP, &runner->staged);
        if (!step->after_peer && !matrix_is_empty(slot->host))
            copy_start(&slot->copy, slot->host, slot->pinned,
                       runner->is_busy ? COPY_FOR_BUSY_CARD : COPY_FOR_CARD);
    }
}

static void send_uploads(struct runner *runner)
{
    struct ring *ring = &runner->lease->up;
    struct cuda_stream *stream = runner->lease->streams[QUEUE_UP];

    for (; ring->passed < ring->claimed && runner->status == STATUS_OK; ring->passed++) {
        struct slot *slot = slot_at(ring, ring->passed);

        if (!batch_done(&slot->copy.batch) ||
            (slot->before.piece == 0 && !begin_step(runner, QUEUE_UP, slot->before.step)))
            return;
        if (check(runner, cuda_copy(slot->pinned, slot->device, stream)) &&
            check(runner, cuda_event_record(&slot->moved, stream)) && slot->after.piece == 0)
            end_step(runner, QUEUE_UP);
        runner->moved = true;
    }
}

static enum status launch(struct product *product, struct lease *lease, const struct step *step)
{
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    const struct blas *kernel = &step->kernel;
    bool is_taken = product->scheme && range_size(step->parts) > 0;
    enum status status = STATUS_OK;

    if (step->kind == STEP_SYMMETRIZE)
        return kernels_symmetrize(lease->card->kernels.at[KERNEL_SYMMETRIZE], kernel->a,
                                  blas_is_hermitian(kernel->op), stream);
    if (step->kind == STEP_REAL_DIAGONAL)
        return cuda_matrix_zero(matrix_imaginary_diagonal(kernel->c), stream);
    if (step->kind == STEP_OUT_OF_PLACE)
        status = cuda_copy(matrix_storage(kernel->c), matrix_storage(kernel->b), stream);
    product->kernel = kernel;
    product->parts = step->parts;
    return status ?: (is_taken ? product->scheme : &scheme_native)->launch(product, lease);
}

/* One kernel a turn, so that a long run of launches does not leave the link idle. */
static void launch_kernel(struct runner *runner)
{
    const step_array *steps = &runner->schedule->queues[QUEUE_COMPUTE];
    struct product *product = &runner->schedule->product;
    int index = runner->issued[QUEUE_COMPUTE];

    if (index == steps->count ||
        (product->progress == LAUNCH_DONE && !begin_step(runner, QUEUE_COMPUTE, index)))
        return;
    if (check(runner, launch(product, runner->lease, &steps->at[index])) &&
        product->progress == LAUNCH_DONE)
        end_step(runner, QUEUE_COMPUTE);
    runner->moved |= product->progress != LAUNCH_WAITING;
}

static void fetch_downloads(struct runner *runner)
{
    struct ring *ring = &runner->lease->down;
    struct cuda_stream *stream = runner->lease->streams[QUEUE_DOWN];

    while (runner->status == STATUS_OK && ring->claimed - ring->freed < RING_SLOTS &&
           runner->fetched.step < runner->schedule->queues[QUEUE_DOWN].count &&
           (runner->fetched.piece > 0 || begin_step(runner, QUEUE_DOWN, runner->fetched.step))) {
        struct slot *slot = claim(runner, QUEUE_DOWN, &runner->fetched);

        if (check(runner, cuda_copy(slot->device, slot->pinned, stream)))
            check(runner, cuda_event_record(&slot->moved, stream));
    }
}

/* A card that dies releases whoever waits for its events, and they would go on with garbage. */
static bool sources_alive(struct runner *runner)
{
    for (const struct runner *source = runner->source; source; source = source->source) {
        if (source->issued[QUEUE_UP] > 0)
            has_moved(runner, *step_event(source, QUEUE_UP, source->issued[QUEUE_UP]));
    }
    return runner->status == STATUS_OK;
}

static void note_written(struct runner *runner)
{
    struct ring *ring = &runner->lease->down;

    while (ring->freed < ring->passed && batch_done(&slot_at(ring, ring->freed)->copy.batch)) {
        runner->schedule->written = slot_at(ring, ring->freed++)->after;
        runner->moved = true;
    }
}

static void write_downloads(struct runner *runner)
{
    struct ring *ring = &runner->lease->down;

    for (; ring->passed < ring->claimed && runner->status == STATUS_OK; ring->passed++) {
        struct slot *slot = slot_at(ring, ring->passed);

        if (!has_moved(runner, slot->moved) || !sources_alive(runner))
            break;
        if (!matrix_is_empty(slot->host))
            copy_start(&slot->copy, slot->pinned, slot->host,
                       runner->is_busy ? COPY_STREAMED : COPY_PLAIN);
        runner->moved = true;
    }
    note_written(runner);
}

static bool is_finished(const struct runner *runner)
{
    return runner->issued[QUEUE_UP] == runner->schedule->queues[QUEUE_UP].count &&
           runner->schedule->written.step == runner->schedule->queues[QUEUE_DOWN].count;
}

static enum status run_schedules(struct runner *runners, int count)
{
    int idle_turns = 0;

    for (bool finished = false; !finished;) {
        bool moved = false;

        finished = true;
        for (struct runner *runner = runners; runner < runners + count; runner++) {
            runner->moved = false;
            if (count > 1 && !check(runner, cuda_context_use(runner->lease->card->context)))
                return runner->status;
            send_uploads(runner);
            stage_uploads(runner);
            launch_kernel(runner);
            write_downloads(runner);
            fetch_downloads(runner);
            if (runner->status != STATUS_OK)
                return runner->status;
            moved |= runner->moved;
            finished &= is_finished(runner);
        }
        if (moved || finished)
            idle_turns = 0;
        else
            workers_pause(&idle_turns);
    }
    return STATUS_OK;
}

enum status execute_plan(struct plan *plan, struct lease *const *leases)
{
    struct runner runners[PLAN_MAX_CARDS];
    bool is_busy = plan->schedules[0].queues[QUEUE_COMPUTE].count > 0 &&
                   plan_host_bytes(plan, QUEUE_UP) >= 96 * MIB;

    for (int i = 0; i < plan->card_count; i++)
        runners[i] =
            (struct runner){.schedule = &plan->schedules[i],
                            .lease = leases[i],
                            .is_busy = is_busy,
                            .source = plan->schedules[i].traits.peer ? &runners[i - 1] : NULL};

    enum status status = run_schedules(runners, plan->card_count);
    for (int i = 0; i < plan->card_count; i++) {
        for (int slot = 0; slot < RING_SLOTS; slot++) {
            batch_wait(&leases[i]->up.slots[slot].copy.batch);
            batch_wait(&leases[i]->down.slots[slot].copy.batch);
        }
        note_written(&runners[i]);
    }
    return status;
}

static enum status join(struct lease *lease, enum queue queue, enum queue first)
{
    struct cuda_event **event = &lease->step_events[QUEUE_DOWN][first];

    return cuda_event_record(event, lease->streams[first])
               ?: cuda_stream_wait(lease->streams[queue], *event);
}

enum status execute_transfer(struct lease *lease, enum queue queue, struct transfer transfer)
{
    struct step step = {.transfer = transfer};
    struct plan plan = {.card_count = 1};

    plan.schedules[0].queues[queue] = (step_array){.at = &step, .count = 1};

    enum status status = join(lease, queue, QUEUE_COMPUTE) ?: execute_plan(&plan, &lease);
    return status || queue == QUEUE_DOWN ? status : join(lease, QUEUE_COMPUTE, QUEUE_UP);
}
