/* The machine that the environment describes, and the account of its use. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "driver.h"

struct machine standin_machine;

static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);

    return value ? value : otherwise;
}

/* A whole number, with an optional K, M or G. */
static int64_t number(const char *text)
{
    static const char units[] = "KMG";
    char *end;
    int64_t value = strtoll(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;

    if (end == text || (*end && (!unit || end[1])))
        standin_misuse("'%s' is not a number", text);
    return unit ? value << (10 * (unit - units + 1)) : value;
}

static void add_device(char *description)
{
    static char *const keys[] = {"memory",    "taken", "sms",  "mhz",   "fp64", "cc", "peer",
                                 "exclusive", "bf16",  "int8", "adder", "name", 0};

    STANDIN_REQUIRE(standin_machine.device_count < DEVICES_MAX);
    CUcontext device = &standin_machine.devices[standin_machine.device_count++];
    int64_t *numbers[] = {&device->memory_bytes,  &device->taken_bytes,   &device->sms,
                          &device->mhz,           &device->fp32_per_fp64, &device->capability,
                          &device->peer_group,    &device->exclusive,     &device->bf16_per_fp32,
                          &device->int8_per_fp32, &device->adder_bits};

    *device = (struct CUctx_st){.name = "Stand-in",
                                .memory_bytes = 16 * GIB,
                                .sms = 132,
                                .mhz = 1980,
                                .fp32_per_fp64 = 2,
                                .capability = 90,
                                .peer_group = 1,
                                .bf16_per_fp32 = 15,
                                .int8_per_fp32 = 30,
                                .adder_bits = 24,
                                .ordinal = -1};
    while (*description) {
        char *value;
        int key = getsubopt(&description, keys, &value);

        if (key < 0 || !value)
            standin_misuse("STANDIN_DEVICES takes key=value with the keys in standin.h");
        if (key < COUNT_OF(numbers))
            *numbers[key] = number(value);
        else
            (void)snprintf(device->name, sizeof device->name, "%s", value);
    }
}

static void add_devices(const char *text)
{
    char *copy = strdup(text), *rest = copy;

    if (strchr(text, '=')) {
        while (rest)
            add_device(strsep(&rest, ";"));
    } else {
        for (int64_t i = number(text); i > 0; i--)
            add_device("");
    }
    free(copy);
}

static void show_device(CUcontext device)
{
    device->ordinal = standin_machine.visible_count++;
    standin_machine.visible[device->ordinal] = device;
}

/* As in the real driver, the list ends at the first entry that names no device. */
static void show_devices(const char *list)
{
    for (int i = 0; !list && i < standin_machine.device_count; i++)
        show_device(&standin_machine.devices[i]);
    while (list) {
        char *end;
        long index = strtol(list, &end, 10);

        if (end == list || index < 0 || index >= standin_machine.device_count ||
            standin_machine.devices[index].ordinal >= 0)
            break;
        show_device(&standin_machine.devices[index]);
        list = *end == ',' ? end + 1 : NULL;
    }
}

static enum fail_mode fail_mode(const char *text)
{
    static const char *const names[] = {"once", "onward", "sticky"};

    for (int i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0)
            return (enum fail_mode)i;
    }
    standin_misuse("STANDIN_FAIL_MODE is once, onward or sticky, not '%s'", text);
}

static void configure(void)
{
    struct machine *machine = &standin_machine;

    add_devices(variable("STANDIN_DEVICES", "1"));
    show_devices(getenv("CUDA_VISIBLE_DEVICES"));
    machine->seed = (unsigned)number(variable("STANDIN_SEED", "1"));
    machine->driver_version = (int)number(variable("STANDIN_DRIVER", "13000"));
    machine->fail_at = number(variable("STANDIN_FAIL", "0"));
    machine->fail_mode = fail_mode(variable("STANDIN_FAIL_MODE", "once"));
    (void)snprintf(machine->fail_in, sizeof machine->fail_in, "%s",
                   variable("STANDIN_FAIL_IN", ""));
}

void machine_configure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, configure);
}

void machine_write_stats(void)
{
    const struct machine *machine = &standin_machine;
    const char *path = getenv("STANDIN_STATS");
    FILE *file = path ? fopen(path, "ae") : NULL;
    int64_t contexts = 0;

    if (!file)
        return;
    (void)fprintf(file, "{\"pid\": %d, \"devices\": [", getpid());
    for (int i = 0; i < machine->device_count; i++) {
        (void)fprintf(file, "%s{\"ordinal\": %d", i ? ", " : "", machine->devices[i].ordinal);
#define X(name) (void)fprintf(file, ", \"" #name "\": %ld", machine->devices[i].name);
        DEVICE_COUNTERS(X)
#undef X
        (void)fputc('}', file);
        contexts += machine->devices[i].contexts;
    }
    (void)fprintf(file,
                  "], \"calls\": %ld, \"failures\": %ld, \"contexts\": %ld, "
                  "\"pinned_bytes\": %ld}\n",
                  machine->calls, machine->failures, contexts, machine->peak_pinned_bytes);
    (void)fclose(file);
}
