#include "pipeline/builder.h"

#include "base/array.h"

enum { MIRROR_ALIGNMENT = 256 };

double builder_block_bytes(enum type type, int64_t rows, int64_t cols)
{
    double elements = max_real((double)transfer_pitch(type, rows) * (double)cols,
                               (double)transfer_pitch(type, cols) * (double)rows);

    return elements * (double)type_bytes(type) + MIRROR_ALIGNMENT;
}

/* The index of the bay's mirror that contains the block, or -1. */
static int bay_find(const struct bay *bay, struct matrix block, struct region *region)
{
    for (int i = 0; i < bay->count; i++) {
        if (matrix_locate(bay->mirrors[i].host, matrix_storage(block), &region->rows,
                          &region->cols))
            return i;
    }
    return -1;
}

static bool bay_holds(const struct bay *bay, const struct matrix *blocks, int count)
{
    struct region region;

    for (int i = 0; i < count; i++) {
        if (bay_find(bay, blocks[i], &region) < 0)
            return false;
    }
    return true;
}

static struct bay *current_bay(struct builder *builder, enum role role)
{
    return &builder->roles[role].bays[builder->roles[role].current];
}

bool builder_hold(struct builder *builder, enum role role, const struct matrix *blocks, int count)
{
    int *current = &builder->roles[role].current;

    if (role == ROLE_RIGHT && bay_holds(current_bay(builder, ROLE_LEFT), blocks, count))
        return false;
    for (int i = 0; i < builder->roles[role].count; i++) {
        if (bay_holds(&builder->roles[role].bays[i], blocks, count)) {
            *current = i;
            return false;
        }
    }
    if (current_bay(builder, role)->count > 0)
        *current = (*current + 1) % builder->roles[role].count;

    struct bay *bay = current_bay(builder, role);
    int number = (int)role * ROLE_BAYS + *current;
    int64_t *bay_bytes = &builder->plan->lanes[builder->lane].bay_bytes[number], bytes = 0;

    builder->replaced_input |= role != ROLE_OUT && bay->count > 0;
    bay->count = count;
    for (int i = 0; i < count; i++) {
        struct matrix host = matrix_storage(blocks[i]);
        int64_t ld = transfer_pitch(host.type, host.rows);

        bay->mirrors[i].host = host;
        bay->mirrors[i].device = matrix_make(
            host.type, plan_bay_address(builder->lane, number) + bytes, host.rows, host.cols, ld);
        bay->mirrors[i].present_count = 0;
        bytes += round_up(ld * host.cols * type_bytes(host.type), MIRROR_ALIGNMENT);
    }
    *bay_bytes = max_int(*bay_bytes, bytes);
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

/* Calls `visit` for rectangles that together are what the mirror lacks of `region`, going by its
 * first `known` records. Returns how many there are. */
static int for_missing(const struct mirror *mirror, struct region region, int known,
                       void (*visit)(struct builder *, const struct mirror *, struct region),
                       struct builder *builder)
{
    if (range_size(region.rows) <= 0 || range_size(region.cols) <= 0)
        return 0;
    while (known-- > 0) {
        struct range rows = range_common(region.rows, mirror->present[known].rows);
        struct range cols = range_common(region.cols, mirror->present[known].cols);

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
            count += for_missing(mirror, around[i], known, visit, builder);
        return count;
    }
    if (matrix_elements(region_of(mirror->host, region)) == 0)
        return 0;
    if (visit)
        visit(builder, mirror, region);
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

static void mark_present(struct builder *builder, struct mirror *mirror, struct region region)
{
    if (mirror->present_count > 0 && extend(&mirror->present[mirror->present_count - 1], region))
        return;
    if (ARRAY_MAKE_ROOM(mirror->present, mirror->present_count, mirror->present_capacity))
        mirror->present[mirror->present_count++] = region;
    else
        builder->plan->out_of_memory = true;
}

/* Makes the upload a copy from the lane before, if that has the block and keeps it. */
static void prefer_peer(const struct builder *source, struct step *upload)
{
    for (enum role role = ROLE_LEFT; role < ROLE_COUNT && !source->replaced_input; role++) {
        const struct bay *bay = &source->roles[role].bays[source->roles[role].current];
        struct region region;
        int index = bay_find(bay, upload->transfer.from, &region);
        const struct mirror *mirror = index < 0 ? NULL : &bay->mirrors[index];

        if (mirror && for_missing(mirror, region, mirror->present_count, NULL, NULL) == 0) {
            upload->transfer.from = region_of(mirror->device, region);
            upload->after_peer =
                plan_uploads_before(&source->plan->lanes[source->lane], upload->transfer.from);
            return;
        }
    }
}

static void upload(struct builder *builder, const struct mirror *mirror, struct region region)
{
    struct step step = {.transfer = {.from = region_of(mirror->host, region),
                                     .to = region_of(mirror->device, region),
                                     .piece_bytes = builder->plan->piece_bytes}};

    if (builder->source)
        prefer_peer(builder->source, &step);
    plan_add(builder->plan, builder->lane, QUEUE_UP, step);
}

/* The device's view of a block. If its values are `needed`, they are sent first. */
static struct matrix on_device(struct builder *builder, struct matrix block, bool needed)
{
    for (enum role role = 0; role < ROLE_COUNT && !matrix_is_empty(block); role++) {
        struct bay *bay = current_bay(builder, role);
        struct region region;
        int index = bay_find(bay, block, &region);

        if (index < 0)
            continue;

        struct mirror *mirror = &bay->mirrors[index];
        if (for_missing(mirror, region, mirror->present_count, needed ? upload : NULL, builder) > 0)
            mark_present(builder, mirror, region);
        block.data = region_of(mirror->device, region).data;
        block.ld = mirror->device.ld;
        break;
    }
    return block;
}

static struct matrix scratch_like(struct builder *builder, struct matrix m)
{
    struct matrix storage = matrix_storage(m);
    int64_t *bytes = &builder->plan->lanes[builder->lane].bay_bytes[SCRATCH_BAY];

    m.data = plan_bay_address(builder->lane, SCRATCH_BAY);
    m.ld = transfer_pitch(m.type, storage.rows);
    *bytes = max_int(*bytes, m.ld * storage.cols * type_bytes(m.type));
    return m;
}

void builder_add(struct builder *builder, enum step_kind kind, const struct blas *operands,
                 bool reads_c)
{
    struct step step = {.kind = kind, .kernel = *operands};

    step.kernel.a = on_device(builder, operands->a, true);
    step.kernel.b = on_device(builder, operands->b, true);
    step.kernel.c = on_device(builder, operands->c, reads_c);
    if (operands->op == BLAS_TRMM)
        step.kernel.b = scratch_like(builder, step.kernel.c);
    if (kind == STEP_PLAIN)
        twins_plan(&builder->twins, &builder->plan->lanes[builder->lane], operands, &step);
    plan_add(builder->plan, builder->lane, QUEUE_COMPUTE, step);
}

void builder_compute(void *builder, const struct blas *call)
{
    int64_t odd_rows = twins_odd_rows(&((struct builder *)builder)->twins, call);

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
        plan_add(builder->plan, builder->lane, QUEUE_DOWN, step);
}

void builder_free(struct builder *builder)
{
    free(builder->twins.at);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (int bay = 0; bay < ROLE_BAYS; bay++) {
            for (int i = 0; i < BAY_MIRRORS; i++)
                free(builder->roles[role].bays[bay].mirrors[i].present);
        }
    }
}
