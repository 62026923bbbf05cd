#include "config/value.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arith.h"
#include "config/path.h"
#include "config/word.h"

#define PRINT(text, ...) snprintf(text, VALUE_TEXT_BYTES, __VA_ARGS__)

enum { THREADS_MAX = 1024, GPU_INDEX_MAX = 1023 };

/* Each pair is false, true. */
static const char *const toggle_words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};
static const char *const level_words[] = {"off", "warn", "trace"};
static const char *const route_words[] = {"auto", "gpu", "cpu"};
static const char memory_units[] = "KMGT";

/* The index of the word, or -1. */
static int find_word(const char *text, const char *const *words, int count)
{
    while (count-- > 0 && !word_is(text, words[count]))
        ;
    return count;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Moves *text past a number of at most `high`. */
static bool take_number(const char **text, int64_t high, int64_t *number)
{
    if (!is_digit(**text))
        return false;
    for (*number = 0; is_digit(**text); ++*text) {
        int digit = **text - '0';

        if (*number > (high - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return true;
}

/* `auto` is stored as low - 1. */
static bool parse_count(const char *text, int64_t low, int64_t high, int64_t *count)
{
    *count = low - 1;
    return word_is(text, "auto") || (take_number(&text, high, count) && !*text && *count >= low);
}

static void print_count(int64_t count, int64_t low, char *text)
{
    if (count < low)
        PRINT(text, "auto");
    else
        PRINT(text, "%" PRId64, count);
}

static bool toggle_parse(const char *text, void *value)
{
    int index = find_word(text, toggle_words, COUNT_OF(toggle_words));

    *(bool *)value = index % 2;
    return index >= 0;
}

static void toggle_print(const void *value, char *text)
{
    PRINT(text, "%s", toggle_words[*(const bool *)value]);
}

const struct value_kind toggle_kind = {
    .parse = toggle_parse,
    .print = toggle_print,
    .bytes = sizeof(bool),
    .placeholder = "",
    .expected = "on or off",
    .is_switch = true,
};

/* Gives 0 for off, 1 for on, and 2 for the third word. */
static bool parse_three_way(const char *text, const char *third, int *index)
{
    bool on, known = toggle_parse(text, &on);

    *index = known ? on : 2;
    return known || word_is(text, third);
}

static void print_three_way(int index, const char *third, char *text)
{
    PRINT(text, "%s", index == 2 ? third : toggle_words[index]);
}

static bool choice_parse(const char *text, void *value)
{
    return parse_three_way(text, "auto", value);
}

static void choice_print(const void *value, char *text)
{
    print_three_way(*(const int *)value, "auto", text);
}

const struct value_kind choice_kind = {
    .parse = choice_parse,
    .print = choice_print,
    .bytes = sizeof(enum choice),
    .placeholder = "",
    .expected = "auto, on or off",
    .is_switch = true,
};

static bool tensor_use_parse(const char *text, void *value)
{
    return parse_three_way(text, "always", value);
}

static void tensor_use_print(const void *value, char *text)
{
    print_three_way(*(const int *)value, "always", text);
}

const struct value_kind tensor_use_kind = {
    .parse = tensor_use_parse,
    .print = tensor_use_print,
    .bytes = sizeof(enum tensor_use),
    .placeholder = "off|on|always",
    .expected = "off, on or always",
};

static bool level_parse(const char *text, void *value)
{
    int index = find_word(text, level_words, COUNT_OF(level_words));

    *(enum log_level *)value = index;
    return index >= 0;
}

static void level_print(const void *value, char *text)
{
    PRINT(text, "%s", level_words[*(const enum log_level *)value]);
}

const struct value_kind level_kind = {
    .parse = level_parse,
    .print = level_print,
    .bytes = sizeof(enum log_level),
    .placeholder = "off|warn|trace",
    .expected = "off, warn or trace",
};

static bool route_parse(const char *text, void *value)
{
    int index = find_word(text, route_words, COUNT_OF(route_words));

    *(enum route *)value = index;
    return index >= 0;
}

static void route_print(const void *value, char *text)
{
    PRINT(text, "%s", route_words[*(const enum route *)value]);
}

const struct value_kind routes_kind = {
    .parse = route_parse,
    .print = route_print,
    .bytes = sizeof(enum route),
    .placeholder = "auto|gpu|cpu",
    .expected = "auto, gpu or cpu",
    .per_routine = true,
};

static bool size_parse(const char *text, void *value)
{
    return parse_count(text, 0, INT32_MAX, value);
}

static void size_print(const void *value, char *text)
{
    print_count(*(const int64_t *)value, 0, text);
}

const struct value_kind sizes_kind = {
    .parse = size_parse,
    .print = size_print,
    .bytes = sizeof(int64_t),
    .placeholder = "N",
    .expected = "auto or a whole number from 0 to 2147483647",
    .per_routine = true,
};

static bool edge_parse(const char *text, void *value)
{
    return parse_count(text, 1, INT32_MAX, value);
}

static void edge_print(const void *value, char *text)
{
    print_count(*(const int64_t *)value, 1, text);
}

const struct value_kind edge_kind = {
    .parse = edge_parse,
    .print = edge_print,
    .bytes = sizeof(int64_t),
    .placeholder = "N",
    .expected = "auto or a whole number from 1 to 2147483647",
};

static bool threads_parse(const char *text, void *value)
{
    int64_t count;
    bool good = parse_count(text, 1, THREADS_MAX, &count);

    *(int *)value = (int)count;
    return good;
}

static void threads_print(const void *value, char *text)
{
    print_count(*(const int *)value, 1, text);
}

const struct value_kind threads_kind = {
    .parse = threads_parse,
    .print = threads_print,
    .bytes = sizeof(int),
    .placeholder = "N",
    .expected = "auto or a whole number from 1 to 1024",
};

static bool gpu_list_parse(const char *text, void *value)
{
    static const char separators[] = " \t,";
    struct gpu_list *list = value;
    bool all = false;

    *list = (struct gpu_list){0};
    while (*(text += strspn(text, separators))) {
        const char *rest = word_after(text, "all");
        int64_t index;

        if (rest) {
            all = true;
            list->like_first = *rest == '0';
            text = rest + list->like_first;
        } else if (list->count < GPUS_MAX && take_number(&text, GPU_INDEX_MAX, &index)) {
            list->index[list->count++] = (int)index;
        } else {
            return false;
        }
        if (*text && !strchr(separators, *text))
            return false;
    }
    if (all) /* as in NVBLAS_GPU_LIST ALL 0 */
        *list = (struct gpu_list){.like_first = list->like_first};
    return all || list->count > 0;
}

static void gpu_list_print(const void *value, char *text)
{
    const struct gpu_list *list = value;

    PRINT(text, list->like_first ? "all0" : "all");
    for (int i = 0; i < list->count; i++)
        text += snprintf(text, sizeof(",-2147483648"), i ? ",%d" : "%d", list->index[i]);
}

const struct value_kind gpu_list_kind = {
    .parse = gpu_list_parse,
    .print = gpu_list_print,
    .bytes = sizeof(struct gpu_list),
    .placeholder = "all|all0|I,J,...",
    .expected = "all, all0, or up to 16 indices such as 0,1",
};

/* Bytes in K, KB or KiB and so on, or in B; 0 for anything else. */
static int64_t unit_bytes(const char *text)
{
    const char *unit = *text ? strchr(memory_units, word_fold(*text)) : NULL;

    if (unit && (!text[1] || word_is(text + 1, "B") || word_is(text + 1, "iB")))
        return KIB << 10 * (unit - memory_units);
    return word_is(text, "B");
}

static bool memory_cap_parse(const char *text, void *value)
{
    struct memory_cap *cap = value;
    int64_t whole, millionths = 0;

    *cap = (struct memory_cap){0};
    if (word_is(text, "auto"))
        return true;
    if (!take_number(&text, INT64_MAX, &whole))
        return false;
    if (*text == '.' && is_digit(text[1]))
        for (int place = 100000; is_digit(*++text); place /= 10)
            millionths += (int64_t)place * (*text - '0');
    text += strspn(text, " ");
    if (!strcmp(text, "%")) {
        cap->percent = (int)min_int(whole, 100);
        return whole >= 1 && whole <= 100 && !millionths;
    }

    /* A small bare number was meant in some larger unit. */
    int64_t unit = *text ? unit_bytes(text) : whole >= MIB;
    if (!unit || whole >= INT64_MAX / unit)
        return false;
    cap->bytes = whole * unit + millionths * unit / 1000000;
    return cap->bytes > 0;
}

static void memory_cap_print(const void *value, char *text)
{
    const struct memory_cap *cap = value;
    int64_t count = cap->bytes;
    char unit = 'B';

    for (const char *next = memory_units; *next && count % KIB == 0; next++) {
        count /= KIB;
        unit = *next;
    }
    if (cap->bytes)
        PRINT(text, "%" PRId64 "%c", count, unit);
    else if (cap->percent)
        PRINT(text, "%d%%", cap->percent);
    else
        PRINT(text, "auto");
}

const struct value_kind memory_cap_kind = {
    .parse = memory_cap_parse,
    .print = memory_cap_print,
    .bytes = sizeof(struct memory_cap),
    .placeholder = "SIZE|PERCENT%",
    .expected = "auto, a size such as 512M or 4G, or a share from 1% to 100%",
};

/* A name without a slash is for the dynamic linker to find. */
static bool library_parse(const char *text, void *value)
{
    if (strchr(text, '/'))
        return path_resolve(text, value);
    return *text && PRINT(value, "%s", word_is(text, "auto") ? "" : text) < PATH_MAX;
}

static void library_print(const void *value, char *text)
{
    const char *path = value;

    PRINT(text, "%s", *path ? path : "auto");
}

const struct value_kind library_kind = {
    .parse = library_parse,
    .print = library_print,
    .bytes = PATH_MAX,
    .placeholder = "LIBRARY",
    .expected = "auto, or the path or soname of a shared library",
    .is_path = true,
};

/* A word such as `on` is a mistake, not a file's name. */
static bool output_parse(const char *text, void *value)
{
    bool toggle;

    if (word_is(text, "stdout"))
        text = LOG_STDOUT;
    else if (word_is(text, "stderr"))
        text = LOG_STDERR;
    return !toggle_parse(text, &toggle) && path_resolve(text, value);
}

static void output_print(const void *value, char *text)
{
    const char *path = value;

    if (log_is_stream(path))
        path += strlen("/dev/");
    PRINT(text, "%s", *path ? path : "off");
}

const struct value_kind output_kind = {
    .parse = output_parse,
    .print = output_print,
    .bytes = PATH_MAX,
    .placeholder = "FILE",
    .expected = "a file's path, stdout or stderr",
    .is_path = true,
};

static bool optional_output_parse(const char *text, void *value)
{
    *(char *)value = '\0';
    return word_is(text, "off") || output_parse(text, value);
}

const struct value_kind optional_output_kind = {
    .parse = optional_output_parse,
    .print = output_print,
    .bytes = PATH_MAX,
    .placeholder = "FILE",
    .expected = "a file's path, stdout, stderr or off",
    .is_path = true,
};
