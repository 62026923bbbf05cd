#include "abi/binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/lookup.h"
#include "abi/objects.h"
#include "abi/provider.h"
#include "abi/witness.h"
#include "base/log.h"
#include "base/names.h"
#include "dispatch/dispatch.h"

struct name binding_spell(const struct signature *signature, const struct spelling *spelling)
{
    struct name name;

    snprintf(name.text, sizeof name.text, "%s%c%s%s", spelling->prefix,
             type_letter(signature->type), routine_name(signature->routine), spelling->suffix);
    return name;
}

static void aim(struct binding *binding, void *target)
{
    binding->target = (abi_function)target;
    binding->library = target ? object_pin(target) : NULL;
    binding->int_bytes = binding->spelling->int_bytes;
    if (!binding->int_bytes && binding->library)
        binding->int_bytes = provider_int_bytes(binding->library);
}

/* cpu_blas serves the calls whose name and width it has. */
static void apply_override(struct binding *binding)
{
    struct binding other = *binding;

    aim(&other,
        lookup_in(provider_configured(), binding_spell(other.signature, other.spelling).text));
    if (other.target &&
        (!binding->target || (other.int_bytes && other.int_bytes == binding->int_bytes)))
        *binding = other;
}

/* For a process without a library of its own that has this name. */
static void fall_back(struct binding *binding)
{
    int int_bytes = binding->spelling->int_bytes;

    for (int i = -1; i < abi_spelling_count && !binding->target; i++) {
        const struct spelling *spelling = i < 0 ? binding->spelling : &abi_spellings[i];
        struct binding other = {.signature = binding->signature, .spelling = spelling};

        if (spelling->cblas != binding->signature->cblas)
            continue;
        apply_override(&other);
        if (!other.target || other.int_bytes != (int_bytes ?: other.int_bytes))
            aim(&other,
                provider_find_in_system(binding_spell(other.signature, spelling).text, int_bytes));
        if (other.target && other.int_bytes == (int_bytes ?: (i < 0 ? other.int_bytes : 4)))
            *binding = other;
    }
}

const struct binding *binding_create(int symbol, const void *caller)
{
    struct binding found = {.signature = &abi_signatures[abi_symbols[symbol].signature],
                            .spelling = &abi_spellings[abi_symbols[symbol].spelling]};
    int error = errno;
    double small_limit = dispatch_small_limit(found.signature->routine, found.signature->type);
    struct name name = binding_spell(found.signature, found.spelling);
    struct lookup lookup = lookup_for_caller(name.text, caller);
    struct binding *binding = malloc(sizeof *binding);

    aim(&found, lookup.target);
    if (lookup.ambiguous && !found.spelling->int_bytes) {
        log_warn("%s: several libraries provide it, and it is unclear which this caller meant; "
                 "forwarding to the first",
                 name.text);
        found.int_bytes = 0;
    }
    apply_override(&found);
    fall_back(&found);
    if (!found.target || !binding) {
        fprintf(stderr, "liftblas: no library in reach provides %s\n", name.text);
        abort();
    }
    found.callers = lookup.callers;
    found.small_limit = found.int_bytes ? small_limit : 0;
    if (found.library)
        found.cpu = provider_describe(found.library, found.spelling);
    witness_binding(name.text, &found);
    dlerror(); /* the program should not find an error of these lookups */

    *binding = found;
    binding->next = abi_bindings[symbol];
    while (!atomic_compare_exchange_weak(&abi_bindings[symbol], &binding->next, binding))
        continue;
    errno = error;
    return binding;
}

abi_function binding_sibling(const struct binding *binding, const struct signature *signature)
{
    if (signature == binding->signature)
        return binding->target;

    struct binding sibling = {.signature = signature, .spelling = binding->spelling};
    struct name name = binding_spell(signature, binding->spelling);

    aim(&sibling, lookup_in(binding->library, name.text));
    if (!sibling.target)
        aim(&sibling, provider_find_in_system(name.text, binding->int_bytes));
    return sibling.target;
}
