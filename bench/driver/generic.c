#include "driver/generic.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "cli/example.h"
#include "routines/verify/verify.h"

static struct example example;
static abi_function function;

static const struct signature *signature_of(const char *name)
{
    for (int i = 0; i < abi_signature_count && name[0]; i++) {
        const struct signature *at = &abi_signatures[i];

        if (at->description && !at->cblas && type_letter(at->type) == name[0] &&
            strcmp(routine_name(at->routine), name + 1) == 0)
            return at;
    }
    return NULL;
}

bool generic_knows(const char *name)
{
    return signature_of(name) != NULL;
}

/* A size, or a flag's letter. */
static int64_t value_of(const char *text, const char *key, int64_t otherwise)
{
    size_t length = strlen(key);

    for (const char *at = strchr(text, ':'); at++; at = strchr(at, ',')) {
        if (strncmp(at, key, length) == 0 && at[length] == '=')
            return strtol(at + length + 1, NULL, 10) ?: at[length + 1];
    }
    return otherwise;
}

bool generic_prepare(const char *name, const char *text)
{
    static const char *const keys[] = ARG_WORDS;
    const struct signature *signature = signature_of(name);
    struct example_options options = {.n = value_of(text, "n", 0)};
    char symbol[32];

    for (int i = 0; i < ARG_COUNT; i++)
        options.values[i] = value_of(text, keys[i], i == ARG_NRHS);
    example_free(&example);

    enum status status = example_describe(&example, signature, &options, sizeof(int));
    if (status != STATUS_OK && status != STATUS_SMALL)
        errx(2, "%s does not take these options", name);
    (void)snprintf(symbol, sizeof symbol, "%s_", name);
    function = (abi_function)dlsym(RTLD_DEFAULT, symbol);
    return function != NULL;
}

void generic_restore(void)
{
    if (!example_fill(&example))
        errx(1, "out of memory");
}

void generic_run(void)
{
    example_run(&example, function);
}

bool generic_check(void)
{
    struct result result;

    generic_restore();
    if (verify_begin(&result, &example.call, NULL) != STATUS_OK)
        errx(1, "out of memory");
    generic_run();
    return verify_end(&result, example.call.routine->check != NULL) &&
           arg_int(&example.args, ARG_INFO) == 0;
}

double generic_link_bytes(void)
{
    return example.call.cost.bytes_up + example.call.cost.bytes_down;
}
