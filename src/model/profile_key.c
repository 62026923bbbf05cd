/* The names under which a machine and its cards are found in a profile. */
#include <cpuid.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/file.h"
#include "config/path.h"
#include "config/word.h"
#include "model/profile.h"

/* Appends what fits of `text`, with a '-' before each run of letters and digits but the first. */
static void append_words(char *out, size_t out_bytes, const char *text)
{
    size_t length = strlen(out);
    bool gap = true;

    for (; *text && length + 2 < out_bytes; text++) {
        bool plain = *text == '.' || (*text >= '0' && *text <= '9') ||
                     (word_fold(*text) >= 'A' && word_fold(*text) <= 'Z');

        if (plain && gap && length > 0)
            out[length++] = '-';
        if (plain)
            out[length++] = *text;
        gap = !plain;
    }
    out[length] = '\0';
}

static void describe_cpu(struct machine *machine)
{
    unsigned brand[13] = {0}, *part = brand;
    char count[32];

    for (unsigned leaf = 0x80000002; leaf <= 0x80000004; leaf++, part += 4)
        __cpuid(leaf, part[0], part[1], part[2], part[3]);
    snprintf(count, sizeof count, "%ldcpus", sysconf(_SC_NPROCESSORS_CONF));
    append_words(machine->key, sizeof machine->key, (const char *)brand);
    append_words(machine->key, sizeof machine->key, count);
}

/* The driver's folder links to its cards alone, where the bus may have hundreds of devices. */
static void describe_cards(struct machine *machine)
{
    glob_t found;

    if (glob("/sys/bus/pci/drivers/nvidia/*:*/device", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *cause;
        char *id = file_read(found.gl_pathv[i], &cause);

        if (id) {
            id[strcspn(id, "\n")] = '\0';
            machine->card_models += !strstr(machine->key, id);
            append_words(machine->key, sizeof machine->key, id);
        }
        free(id);
    }
    globfree(&found);
}

void profile_find(struct machine *machine)
{
    char file[sizeof machine->key + sizeof ".profile"];

    memset(machine, 0, sizeof *machine);
    describe_cpu(machine);
    describe_cards(machine);
    snprintf(file, sizeof file, "%s.profile", machine->key);
    if (!path_in_xdg("XDG_CACHE_HOME", "/.cache", file, machine->path))
        machine->path[0] = '\0';
}

struct profile_card profile_card_for(const struct cuda_card *card)
{
    struct profile_card entry = {0};

    append_words(entry.name, sizeof entry.name, card->name[0] ? card->name : "unnamed");
    snprintf(entry.address, sizeof entry.address, "%04x:%02x:%02x", card->pci_domain,
             card->pci_bus & 0xff, card->pci_device & 0xff);
    return entry;
}
