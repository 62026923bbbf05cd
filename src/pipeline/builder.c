#include "pipeline/builder.h"

enum { MAPPING_ALIGNMENT = 256 };

double builder_block_bytes(enum type type, int64_t rows, int64_t cols)
{
    double elements = max_real((double)transfer_pitch(type, rows) * (double)cols,
                               (double)transfer_pitch(type, cols) * (double)rows);

    return elements * (double)type_bytes(type) + MAPPING_ALIGNMENT;
}

/* The buffer's mapping that contains the block, or NULL. */
static struct mapping *buffer_find(struct buffer *buffer, struct matrix block,
                                   struct region *region)
{
    for (struct mapping *at = buffer->mappings; at < buffer->mappings + buffer->count; at++) {
        if (matrix_locate(at->host, matrix_storage(block), &region->rows, &region->cols))
            return at;
    }
    return NULL;
}

static bool buffer_holds(struct buffer *buffer, const struct matrix *blocks, int count)
{
    struct region region;

    for (int i = 0; i < count; i++) {
        if (!buffer_find(buffer, blocks[i], &region))
            return false;
    }
    return true;
}

static struct buffer *current_buffer(struct builder *builder, enum role role)
{
    return &builder->roles[role].buffers[builder->roles[role].current];
}

bool builder_hold(struct builder *builder, enum role role, const struct matrix *blocks, int count)
{
    int *current = &builder->roles[role].current;

    if (role == ROLE_RIGHT && buffer_holds(current_buffer(builder, ROLE_LEFT), blocks, count))
        return false;
    for (int i = 0; i < builder->roles[role].count; i++) {
        if (buffer_holds(&builder->roles[role].buffers[i], blocks, count)) {
            *current = i;
            return false;
        }
    }
    if (current_buffer(builder, role)->count > 0)
        *current = (*current + 1) % builder->roles[role].count;

    struct buffer *buffer = current_buffer(builder, role);
    int number = (int)role * ROLE_BUFFERS + *current;
    int64_t *buffer_bytes = &builder->schedule->buffer_bytes[number], bytes = 0;

    builder->replaced_input |= role != ROLE_OUT && buffer->count > 0;
    buffer->count = count;
    for (int i = 0; i < count; i++) {
        struct matrix host = matrix_storage(blocks[i]);
        int64_t ld = transfer_pitch(host.type, host.rows);

        buffer->mappings[i].host = host;
        buffer->mappings[i].device =
            matrix_make(host.type, plan_buffer_address(builder->card, number) + bytes, host.rows,
                        host.cols, ld);
        buffer->mappings[i].present.count = 0;
        bytes += round_up(ld * host.cols * type_bytes(host.type), MAPPING_ALIGNMENT);
    }
    *buffer_bytes = max_int(*buffer_bytes, bytes);
    return true;
}

static bool range_equal(struct range a, struct range b)
{
    return a.begin == b.begin && a.end == b.end;
}

static struct matrix region_of(struct matrix m, struct region region)
{
    return matrix_block(m, region.rows, region.cols);
}

/* Calls `visit` for rectangles that together are what the mapping lacks of `region`, going by its
 * first `known` records. Returns how many there are. */
static int for_missing(const struct mapping *mapping, struct region region, int known,
                       void (*visit)(struct builder *, const struct mapping *, struct region),
                       struct builder *builder)
{
    if (range_size(region.rows) <= 0 || range_size(region.cols) <= 0)
        return 0;
    while (known-- > 0) {
        struct range rows = range_common(region.rows, mapping->present.at[known].rows);
        struct range cols = range_common(region.cols, mapping->present.at[known].cols);

        if (range_size(rows) <= 0 || range_size(cols) <= 0)
            continue;

        const struct region around[] = {
            {region.rows, {region.cols.begin, cols.begin}},
            {{region.rows.begin, rows.begin}, cols},
            {{rows.end, region.rows.end}, cols},
            {region.rows, {cols.end, region.cols.end}},
        };
        int count = 0;
        for (int i = 0; i < COUNT_OF(around); i++)
            count += for_missing(mapping, around[i], known, visit, builder);
        return count;
    }
    if (matrix_elements(region_of(mapping->host, region)) == 0)
        return 0;
    if (visit)
        visit(builder, mapping, region);
    return 1;
}

/* Grows `known` by `region`, if that continues it. */
static bool extend(struct region *known, struct region region)
{
    if (range_equal(known->rows, region.rows) && known->cols.end == region.cols.begin)
        known->cols.end = region.cols.end;
    else if (range_equal(known->cols, region.cols) && known->rows.end == region.rows.begin)
        known->rows.end = region.rows.end;
    else
        return false;
    return true;
}

static void mark_present(struct builder *builder, struct mapping *mapping, struct region region)
{
    int count = mapping->present.count;

    if (count == 0 || !extend(&mapping->present.at[count - 1], region))
        builder->plan->out_of_memory |= !ARRAY_APPEND(mapping->present, region);
}

/* Makes the upload a copy from the schedule before, if that has the block and keeps it. */
static void prefer_peer(struct builder *source, struct step *upload)
{
    const step_array *uploads = &source->schedule->queues[QUEUE_UP];

    for (enum role role = ROLE_LEFT; role < ROLE_COUNT && !source->replaced_input; role++) {
        struct region region;
        const struct mapping *mapping =
            buffer_find(current_buffer(source, role), upload->transfer.from, &region);

        if (mapping && for_missing(mapping, region, mapping->present.count, NULL, NULL) == 0) {
            upload->transfer.from = region_of(mapping->device, region);
            upload->after_peer = uploads->count;
            while (upload->after_peer > 0 &&
                   !matrix_may_overlap(uploads->at[upload->after_peer - 1].transfer.to,
                                       upload->transfer.from))
                upload->after_peer--;
            return;
        }
    }
}

static void upload(struct builder *builder, const struct mapping *mapping, struct region region)
{
    struct step step = {.transfer = {.from = region_of(mapping->host, region),
                                     .to = region_of(mapping->device, region),
                                     .piece_bytes = builder->plan->piece_bytes}};

    if (builder->source)
        prefer_peer(builder->source, &step);
    plan_add(builder->plan, builder->card, QUEUE_UP, step);
}

/* The device's view of a block. If its values are `needed`, they are sent first. */
static struct matrix on_device(struct builder *builder, struct matrix block, bool needed)
{
    for (enum role role = 0; role < ROLE_COUNT && !matrix_is_empty(block); role++) {
        struct region region;
        struct mapping *mapping = buffer_find(current_buffer(builder, role), block, &region);

        if (!mapping)
            continue;
        if (for_missing(mapping, region, mapping->present.count, needed ? upload : NULL, builder))
            mark_present(builder, mapping, region);
        block.data = region_of(mapping->device, region).data;
        block.ld = mapping->device.ld;
        break;
    }
    return block;
}

static struct matrix scratch_like(struct builder *builder, struct matrix m)
{
    struct matrix storage = matrix_storage(m);
    int64_t *bytes = &builder->schedule->buffer_bytes[SCRATCH_BUFFER];

    m.data = plan_buffer_address(builder->card, SCRATCH_BUFFER);
    m.ld = transfer_pitch(m.type, storage.rows);
    *bytes = max_int(*bytes, m.ld * storage.cols * type_bytes(m.type));
    return m;
}

/* `call` is the step's kernel on host views. */
static void offer_to_scheme(struct schedule *schedule, const struct blas *call, struct step *step)
{
    struct blas plain = call->c.trans ? blas_transpose(call) : *call;
    int64_t bytes = schedule->product.scheme->plan(schedule->product.state, &plain, &step->parts);

    if (bytes > 0 && call->c.trans)
        step->kernel = blas_transpose(&step->kernel);
    schedule->buffer_bytes[WORKSPACE_BUFFER] =
        max_int(schedule->buffer_bytes[WORKSPACE_BUFFER], bytes);
}

void builder_add(struct builder *builder, enum step_kind kind, const struct blas *operands,
                 bool reads_c)
{
    struct step step = {.kind = kind, .kernel = *operands};

    step.kernel.a = on_device(builder, operands->a, true);
    step.kernel.b = on_device(builder, operands->b, true);
    step.kernel.c = on_device(builder, operands->c, reads_c);
    if (kind == STEP_OUT_OF_PLACE)
        step.kernel.b = scratch_like(builder, step.kernel.c);
    if (kind == STEP_PLAIN && builder->schedule->product.scheme)
        offer_to_scheme(builder->schedule, operands, &step);
    plan_add(builder->plan, builder->card, QUEUE_COMPUTE, step);
}

void builder_compute(void *builder, const struct blas *call)
{
    const struct product *product = &((struct builder *)builder)->schedule->product;
    int64_t odd_rows = product->scheme && product->scheme->odd_rows
                           ? product->scheme->odd_rows(product->state, call)
                           : 0;

    if (odd_rows == 0) {
        builder_add(builder, STEP_PLAIN, call, blas_reads_c(call));
        return;
    }

    struct blas whole = call->c.trans ? blas_transpose(call) : *call, part = whole;
    const struct range parts[] = {{0, whole.c.rows - odd_rows},
                                  {whole.c.rows - odd_rows, whole.c.rows}};

    /* Whatever is missing is sent in one piece, not once for each part. */
    on_device(builder, whole.a, true);
    on_device(builder, whole.c, blas_reads_c(call));
    for (int i = 0; i < COUNT_OF(parts); i++) {
        part.a = matrix_rows(whole.a, parts[i]);
        part.c = matrix_rows(whole.c, parts[i]);
        builder_add(builder, STEP_PLAIN, &part, blas_reads_c(call));
    }
}

void builder_deliver(struct builder *builder, struct matrix block, bool backward)
{
    struct matrix host = matrix_storage(block);
    struct step step = {
        .transfer = {.from = matrix_shaped(on_device(builder, host, false), SHAPE_FULL),
                     .to = host,
                     .piece_bytes = builder->plan->piece_bytes,
                     .backward = backward}};

    if (matrix_elements(host) > 0)
        plan_add(builder->plan, builder->card, QUEUE_DOWN, step);
}

void builder_free(struct builder *builder)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (int buffer = 0; buffer < ROLE_BUFFERS; buffer++) {
            for (int i = 0; i < BUFFER_MAPPINGS; i++)
                free(builder->roles[role].buffers[buffer].mappings[i].present.at);
        }
    }
}
