#include "runtime/fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "model/profile.h"

int fleet_copy_threads(const struct settings *settings)
{
    /* One link is full with fewer than 16. */
    return settings->threads ?: (int)min_int(host_cores(), 16);
}

/* The link's best rate, or 0. The present speed says little, since an idle card lowers it. */
static double pcie_bytes_s(const struct cuda_card *card)
{
    static const char *const files[] = {"max_link_speed", "../max_link_speed",
                                        "current_link_width"};
    double values[COUNT_OF(files)];

    for (int i = 0; i < COUNT_OF(files); i++) {
        char path[96];

        snprintf(path, sizeof path, "/sys/bus/pci/devices/%04x:%02x:%02x.0/%s", card->pci_domain,
                 card->pci_bus, card->pci_device, files[i]);
        values[i] = host_read_number(path, 0);
    }
    return min_real(values[0], values[1] ?: values[0]) * values[2] * 0.123e9;
}

static int listed_ordinals(const struct gpu_list *gpus, int visible, int *ordinals)
{
    char missing[16 * GPUS_MAX] = "";
    int count = 0;

    for (int i = 0; i < gpus->count; i++) {
        size_t length = strlen(missing);

        if (gpus->index[i] < visible)
            ordinals[count++] = gpus->index[i];
        else
            snprintf(missing + length, sizeof missing - length, " %d", gpus->index[i]);
    }
    if (missing[0])
        log_warn("gpus: no GPU has the index%s; %d visible, counted from 0", missing, visible);
    return count;
}

/* Returns how many there are, and sets how many ranks use each of them. */
static int choose_ordinals(const struct gpu_list *gpus, int visible, int *ordinals, int *sharers)
{
    struct host_rank rank = host_rank();
    int count = (int)min_int(visible, GPUS_MAX);

    /* Any other rank may have been given the same cards. */
    *sharers = rank.count;
    if (gpus->count > 0)
        return listed_ordinals(gpus, visible, ordinals);
    if (rank.count > 1 && visible > 0) {
        ordinals[0] = rank.index % visible;
        *sharers = (int)div_up(rank.count - ordinals[0], visible);
        return 1;
    }
    for (int i = 0; i < count; i++)
        ordinals[i] = i;
    return count;
}

static int64_t memory_cap_bytes(struct memory_cap cap, int64_t card_bytes, int sharers)
{
    if (cap.percent)
        return card_bytes / 100 * cap.percent;
    if (cap.bytes)
        return cap.bytes;
    return sharers > 1 ? card_bytes / sharers / 8 * 7 : card_bytes;
}

enum status fleet_discover(const struct settings *settings, struct fleet *fleet)
{
    int ordinals[GPUS_MAX], visible = 0, sharers = 1, oldest = INT_MAX;
    enum status status = cuda_start(&visible);

    if (status != STATUS_OK)
        return status;

    int count = choose_ordinals(&settings->gpus, visible, ordinals, &sharers);
    if (count == 0)
        return STATUS_NO_GPU;
    *fleet = (struct fleet){.members = calloc((size_t)count, sizeof *fleet->members),
                            .copy_threads = fleet_copy_threads(settings)};
    if (!fleet->members)
        return STATUS_NO_GPU;
    for (int i = 0; i < count; i++) {
        struct member *member = &fleet->members[fleet->count];
        struct device *device = &member->device;

        status = cuda_describe(ordinals[i], &device->card);
        if (status != STATUS_OK ||
            (settings->gpus.like_first &&
             strcmp(device->card.name, fleet->members->device.card.name) != 0))
            continue;
        device->ordinal = ordinals[i];
        for (int j = 0; j < count; j++)
            device->workers += ordinals[j] == ordinals[i];
        device->memory = pool_of_device_memory(
            memory_cap_bytes(settings->gpu_memory, device->card.memory_bytes, sharers) /
            device->workers);
        device->host_memory = pool_of_host_memory();
        member->rates = profile_gpu_rates(profile_get(), &device->card, pcie_bytes_s(&device->card),
                                          fleet->copy_threads);
        oldest = (int)min_int(oldest, cuda_capability(&device->card));
        fleet->count++;
    }
    for (int i = 0; i < fleet->count; i++)
        fleet->members[i].device.oldest_capability = oldest;
    return fleet->count > 0 ? STATUS_OK : (status ?: STATUS_NO_GPU);
}

int fleet_rank(const struct fleet *fleet, enum type type, struct member **ranked)
{
    int count = 0;

    for (struct member *member = fleet->members; member < fleet->members + fleet->count; member++) {
        if (member->device.lost)
            continue;

        int place = count++;
        for (; place > 0 && ranked[place - 1]->rates.flops[type] < member->rates.flops[type];
             place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = member;
    }
    return count;
}
