/* A profile's text. All numbers are whole, so the locale cannot matter. */
#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/file.h"
#include "config/syntax.h"
#include "model/profile.h"

struct field {
    const char *key;
    size_t offset;
    double units; /* of the text, in one of the struct */
    double least, most;
};

#define COUNT(least, most) 1, least, most
#define RATE 1, 1e3, 1e18
#define NANOSECONDS 1e9, 1, 1e12
#define MACHINE(member) offsetof(struct profile, member)
#define CARD(member) offsetof(struct profile_card, member)
#define PHASE(member) offsetof(struct profile_phase, member)

static const struct field machine_fields[] = {
    {"cuda_start_ns", MACHINE(cuda_start_s), NANOSECONDS},
    {"solver_start_ns", MACHINE(solver_start_s), NANOSECONDS},
    {"blas_vector_bytes", MACHINE(vector_bytes), COUNT(0, 256)},
    {"blas_fma", MACHINE(has_fma), COUNT(0, 1)},
    {"blas_threads", MACHINE(blas_threads), COUNT(0, 65536)},
    {"core_sgemm_flops", MACHINE(core_flops[TYPE_S]), RATE},
    {"core_dgemm_flops", MACHINE(core_flops[TYPE_D]), RATE},
    {"core_cgemm_flops", MACHINE(core_flops[TYPE_C]), RATE},
    {"core_zgemm_flops", MACHINE(core_flops[TYPE_Z]), RATE},
    {"all_sgemm_flops", MACHINE(all_flops[TYPE_S]), RATE},
    {"all_dgemm_flops", MACHINE(all_flops[TYPE_D]), RATE},
    {"all_cgemm_flops", MACHINE(all_flops[TYPE_C]), RATE},
    {"all_zgemm_flops", MACHINE(all_flops[TYPE_Z]), RATE},
    {"cores", MACHINE(cores), COUNT(1, 65536)},
    {"core_bytes_s", MACHINE(core_bytes_s), RATE},
    {"all_bytes_s", MACHINE(all_bytes_s), RATE},
    {0},
};

static const struct field card_fields[] = {
    {"sgemm_flops", CARD(flops[TYPE_S]), RATE},
    {"dgemm_flops", CARD(flops[TYPE_D]), RATE},
    {"cgemm_flops", CARD(flops[TYPE_C]), RATE},
    {"zgemm_flops", CARD(flops[TYPE_Z]), RATE},
    {"memory_bytes_s", CARD(memory_bytes_s), RATE},
    {"copy_threads", CARD(copy_threads), COUNT(1, 65536)},
    {"link_bytes_s", CARD(link_bytes_s), RATE},
    {"call_ns", CARD(call_s), NANOSECONDS},
    {0},
};

/* Format 2 adds these, after the cards. */
static const struct field phase_fields[] = {
    {"multiply_adds", PHASE(phase.fmas), COUNT(1, 1e18)},
    {"rows", PHASE(phase.rows), COUNT(1, 1e9)},
    {"cols", PHASE(phase.cols), COUNT(1, 1e9)},
    {"steps", PHASE(phase.steps), COUNT(1, 1e9)},
    {"core_ns", PHASE(seconds[ONE_CORE]), NANOSECONDS},
    {"all_ns", PHASE(seconds[ALL_CORES]), NANOSECONDS},
    {0},
};

/* Format 3 adds this to each card. */
static const struct field emulation_fields[] = {
    {"emulation_percent", CARD(emulation_speedup), 100, 0, 1e5},
    {0},
};

#define X(kind, name) name,
static const char phase_names[][20] = {PHASE_KINDS(X)};
#undef X

#define DAMAGED "it is damaged"
#define WORD_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.:-"

static bool take_word(struct line *line, const char *key, char *word, size_t word_bytes)
{
    if (!syntax_next(line) || line->fault || strcmp(line->key, key) != 0)
        return false;

    size_t length = strspn(line->value, WORD_LETTERS);
    if (length == 0 || length >= word_bytes || line->value[length])
        return false;
    memcpy(word, line->value, length + 1);
    return true;
}

static bool take_number(struct line *line, const char *key, double *number)
{
    char digits[20];

    if (!take_word(line, key, digits, sizeof digits) || digits[strspn(digits, "0123456789")])
        return false;
    *number = (double)strtoull(digits, NULL, 10);
    return true;
}

static bool take_fields(struct line *line, const struct field *field, void *record)
{
    for (double number; field->key; field++) {
        if (!take_number(line, field->key, &number) || number < field->least ||
            number > field->most)
            return false;
        *(double *)((char *)record + field->offset) = number / field->units;
    }
    return true;
}

/* A phase of an unknown name is passed over, so that a new kind needs no new format. */
static bool take_phases(struct line *line, struct profile *profile)
{
    double count;

    if (!take_number(line, "blas_openblas", &profile->is_openblas) || profile->is_openblas > 1 ||
        !take_number(line, "phases", &count))
        return false;
    for (int i = 0; i < count; i++) {
        struct profile_phase timed = {0};
        char name[64];

        if (!take_word(line, "phase", name, sizeof name) ||
            !take_fields(line, phase_fields, &timed))
            return false;
        for (; timed.phase.kind < PHASE_COUNT; timed.phase.kind++) {
            if (!strcmp(name, phase_names[timed.phase.kind]))
                profile->phases[timed.phase.kind] = timed;
        }
    }
    return true;
}

/* Every line has its place, and the last is `end`, so a file that was cut short cannot pass. */
const char *profile_parse(char *text, struct profile *profile)
{
    struct line line = syntax_start(text);
    double format, cards;

    memset(profile, 0, sizeof *profile);
    if (!take_number(&line, "format", &format) || format < 1)
        return DAMAGED;
    if (format > PROFILE_FORMAT)
        return "a newer liftblas wrote it";
    if (!take_word(&line, "machine", profile->machine, sizeof profile->machine) ||
        !take_fields(&line, machine_fields, profile) || !take_number(&line, "cards", &cards) ||
        cards < 1 || cards > PROFILE_CARDS)
        return DAMAGED;
    while (profile->card_count < (int)cards) {
        struct profile_card *card = &profile->cards[profile->card_count++];

        if (!take_word(&line, "card", card->name, sizeof card->name) ||
            !take_word(&line, "address", card->address, sizeof card->address) ||
            !take_fields(&line, card_fields, card) ||
            (format >= 3 && !take_fields(&line, emulation_fields, card)))
            return DAMAGED;
    }
    if (format >= 2 && !take_phases(&line, profile))
        return DAMAGED;

    bool ends = syntax_next(&line) && !line.fault && !strcmp(line.key, "end") && !*line.value;
    return ends && !syntax_next(&line) ? NULL : DAMAGED;
}

static int count_models(const struct profile *profile)
{
    int models = 0;

    for (int i = 0; i < profile->card_count; i++) {
        int first = 0;

        while (strcmp(profile->cards[first].name, profile->cards[i].name) != 0)
            first++;
        models += first == i;
    }
    return models;
}

const char *profile_load(const struct machine *machine, struct profile *profile)
{
    const char *cause = "";
    char *text = access(machine->path, F_OK) ? NULL : file_read(machine->path, &cause);

    if (!text)
        return cause;
    cause = profile_parse(text, profile);
    free(text);
    if (cause)
        return cause;
    profile->partial = count_models(profile) < machine->card_models;
    return strcmp(profile->machine, machine->key) ? "it was measured on another machine" : NULL;
}

static void print_fields(const struct field *field, const void *record, FILE *out)
{
    for (; field->key; field++) {
        double number = *(const double *)((const char *)record + field->offset) * field->units;

        fprintf(out, "%s = %" PRId64 "\n", field->key,
                (int64_t)(min_real(max_real(number, field->least), field->most) + 0.25));
    }
}

void profile_print(const struct profile *profile, FILE *out)
{
    int phases = 0;

    fprintf(out, "# Measured by `liftblas tune`.\nformat = %d\nmachine = %s\n", PROFILE_FORMAT,
            profile->machine);
    print_fields(machine_fields, profile, out);
    fprintf(out, "cards = %d\n", profile->card_count);
    for (int i = 0; i < profile->card_count; i++) {
        const struct profile_card *card = &profile->cards[i];

        fprintf(out, "\ncard = %s\naddress = %s\n", card->name, card->address);
        print_fields(card_fields, card, out);
        print_fields(emulation_fields, card, out);
    }
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++)
        phases += profile->phases[kind].phase.fmas > 0;
    fprintf(out, "\nblas_openblas = %d\nphases = %d\n", profile->is_openblas != 0, phases);
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++) {
        if (profile->phases[kind].phase.fmas > 0) {
            fprintf(out, "\nphase = %s\n", phase_names[kind]);
            print_fields(phase_fields, &profile->phases[kind], out);
        }
    }
    fputs("\nend\n", out);
}
