#include "driver/generic.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "cli/example.h"
#include "routines/verify/verify.h"

static const char *const keys[] = ARG_WORDS;
static struct example example;
static abi_function function;
static struct result result; /* of the latest call, until it is checked or the next one is due */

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

bool generic_takes(const char *name, const char *key)
{
    for (const struct parameter *at = signature_of(name)->parameters; at->kind; at++) {
        if ((at->kind == KIND_FLAG || at->kind == KIND_INTEGER) && strcmp(keys[at->name], key) == 0)
            return true;
    }
    return false;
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

/* LAPACK destroys some inputs that liftblas leaves alone, and of which `verify` keeps no copy. */
static void save_input(int operand, struct versions *versions)
{
    static void *copies[OPERAND_COUNT];
    struct matrix input = versions->before;

    if (matrix_is_empty(input) || !matrix_is_empty(call_overwritten(&example.call, operand)))
        return;
    free(copies[operand]);
    if (!(copies[operand] = malloc((size_t)matrix_packed_bytes(input))))
        errx(1, "out of memory");
    versions->before = matrix_packed(input, copies[operand]);
    matrix_copy(input, versions->before);
}

void generic_restore(void)
{
    if (result.call)
        verify_end(&result, false);
    if (!example_fill(&example) || verify_begin(&result, &example.call, NULL) != STATUS_OK)
        errx(1, "out of memory");
    save_input(OPERAND_A, &result.a);
    save_input(OPERAND_B, &result.b);
}

void generic_run(void)
{
    example_run(&example, function);
}

bool generic_check(void)
{
    bool holds = verify_end(&result, example.call.routine->check != NULL);

    result.call = NULL;
    return holds && arg_int(&example.args, ARG_INFO) == 0;
}

double generic_link_bytes(void)
{
    return example.call.cost.bytes_up + example.call.cost.bytes_down;
}
