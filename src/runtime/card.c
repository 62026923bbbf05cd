#include "runtime/card.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/host.h"
#include "base/sysfile.h"
#include "cuda/emulation.h"
#include "model/profile.h"

int cards_copy_threads(const struct settings *settings)
{
    /* One link is full with fewer than 16. */
    return settings->threads ?: (int)min_int(host_cores(), 16);
}

/* The link's best rate, or 0. The present speed says little, since an idle card lowers it. */
static double pcie_bytes_s(const struct cuda_card *card)
{
    char folder[64];

    snprintf(folder, sizeof folder, "/sys/bus/pci/devices/%04x:%02x:%02x.0/", card->pci_domain,
             card->pci_bus, card->pci_device);

    int64_t speed = sysfile_number(folder, "max_link_speed", 0);
    speed = min_int(speed, sysfile_number(folder, "../max_link_speed", 0) ?: speed);
    return (double)(speed * sysfile_number(folder, "current_link_width", 0)) * 0.123e9;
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

enum status cards_discover(const struct settings *settings, struct cards *cards)
{
    int ordinals[GPUS_MAX], visible = 0, sharers = 1, oldest = INT_MAX;
    enum status status = cuda_start(&visible);

    if (status != STATUS_OK)
        return status;

    int count = choose_ordinals(&settings->gpus, visible, ordinals, &sharers);
    if (count == 0)
        return STATUS_NO_GPU;
    *cards = (struct cards){.at = calloc((size_t)count, sizeof *cards->at),
                            .copy_threads = cards_copy_threads(settings)};
    if (!cards->at)
        return STATUS_NO_GPU;
    for (int i = 0; i < count; i++) {
        struct card *card = &cards->at[cards->count];
        struct cuda_card *properties = &card->properties;

        status = cuda_describe(ordinals[i], properties);
        if (status != STATUS_OK || (settings->gpus.like_first &&
                                    strcmp(properties->name, cards->at->properties.name) != 0))
            continue;
        card->index = cards->count++;
        card->ordinal = ordinals[i];
        for (int j = 0; j < count; j++)
            card->listings += ordinals[j] == ordinals[i];
        card->cap_bytes =
            memory_cap_bytes(settings->gpu_memory, properties->memory_bytes, sharers) /
            card->listings;
        card->rates = profile_gpu_rates(profile_get(), properties, pcie_bytes_s(properties),
                                        cards->copy_threads);
        if (!emulation_is_possible(properties))
            card->rates.emulated_flops = 0;
        oldest = (int)min_int(oldest, cuda_capability(properties));
    }
    for (int i = 0; i < cards->count; i++)
        cards->at[i].oldest_capability = oldest;
    return cards->count > 0 ? STATUS_OK : (status ?: STATUS_NO_GPU);
}

bool card_is_usable(const struct card *card)
{
    return !card->lost && (card->rests_until_s == 0 || clock_seconds() >= card->rests_until_s);
}

int cards_rank(const struct cards *cards, enum type type, struct card **ranked)
{
    int count = 0;

    for (struct card *card = cards->at; card < cards->at + cards->count; card++) {
        if (!card_is_usable(card))
            continue;

        int place = count++;
        for (; place > 0 && ranked[place - 1]->rates.flops[type] < card->rates.flops[type]; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = card;
    }
    return count;
}
