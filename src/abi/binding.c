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
#include "base/loaded.h"
#include "base/log.h"
#include "base/names.h"
#include "dispatch/policy.h"
#include "routines/level1/copy.h"

static struct name name_of(const struct binding *binding)
{
    return spell_signature(binding->signature, binding->spelling);
}

_Noreturn static void give_up(const char *name, const char *detail)
{
    fprintf(stderr, "liftblas: no library in reach provides %s%s\n", name, detail);
    abort();
}

static struct binding *keep(const struct binding *binding)
{
    struct binding *kept = malloc(sizeof *kept);

    if (!kept)
        give_up(name_of(binding).text, ": out of memory");
    *kept = *binding;
    return kept;
}

/* Without a target. It has no signature either if the interface lacks the routine. */
static struct binding unbound(enum routine_id routine, enum type type,
                              const struct spelling *spelling)
{
    return (struct binding){.signature = signature_find(routine, type, spelling->cblas),
                            .spelling = spelling};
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

    aim(&other, object_symbol(provider_configured(), name_of(binding).text));
    if (other.target &&
        (binding->int_bytes ? other.int_bytes == binding->int_bytes : !binding->target))
        *binding = other;
}

/* At the library that the site would have reached under the binding's name, or at cpu_blas. */
static void aim_from(struct binding *binding, struct site site)
{
    struct lookup lookup = lookup_for_site(site, name_of(binding).text);

    if (lookup.target && provider_is_standard(lookup.target, binding->signature, binding->spelling))
        aim(binding, lookup.target);
    if (lookup.ambiguous && !binding->spelling->int_bytes)
        binding->int_bytes = 0;
    apply_override(binding);
}

/* The width of a call whose own routine does not tell: that of the caller's dgemm. */
static int width_at(struct site site, const struct spelling *spelling)
{
    for (int i = 0; i < abi_spelling_count && !spelling->int_bytes; i++) {
        struct binding gemm = unbound(ROUTINE_GEMM, TYPE_D, &abi_spellings[i]);

        if (!gemm.spelling->int_bytes)
            aim_from(&gemm, site);
        if (gemm.target)
            return gemm.int_bytes;
    }
    return spelling->int_bytes ?: 4;
}

/* The routine at this width, in the spelling of `like` or else in any other. It comes from the
 * site's libraries, or without a site from the system's. */
static struct binding search(const struct binding *like, enum routine_id routine, int int_bytes,
                             const struct site *site)
{
    for (int i = -1; i < abi_spelling_count; i++) {
        struct binding other =
            unbound(routine, like->signature->type, i < 0 ? like->spelling : &abi_spellings[i]);

        if (!other.signature)
            continue;
        if (site)
            aim_from(&other, *site);
        else
            aim(&other, provider_find_in_system(name_of(&other).text, int_bytes));
        if (other.target && other.int_bytes == int_bytes)
            return other;
    }
    return (struct binding){0};
}

/* For a name that the caller's libraries lack. Those still come before the system's, so that no
 * second BLAS is loaded.
 * gemmt and gemmtr never stand in for each other: OpenBLAS 0.3.26 fails on some calls of gemmt. */
static void fall_back(struct binding *binding, struct site site)
{
    const struct signature *signature = binding->signature;
    bool triangle = signature->routine == ROUTINE_GEMMT || signature->routine == ROUTINE_GEMMTR;
    enum routine_id routine = triangle ? ROUTINE_GEMM : signature->routine;
    int width = binding->int_bytes, other_width = width == 4 ? 8 : 4;
    struct binding server = {0};

    for (int in_system = 0; in_system < 2 && !server.target; in_system++) {
        server =
            search(binding, routine, in_system && !width ? 4 : width, in_system ? NULL : &site);
        if (!server.target && signature_can_change_width(signature))
            server = search(binding, routine, other_width, in_system ? NULL : &site);
    }
    if (!server.target)
        give_up(site.name, "");
    *binding = server;
    binding->int_bytes = width;
    if (server.signature != signature || (width && server.int_bytes != width)) {
        binding->signature = signature;
        binding->server = keep(&server);
    }
}

/* LAPACK makes Level 1 and 2 calls by the thousand, on a matrix that it is changing. It is either a
 * library of its own or a part of the target's, which has netlib's CBLAS too. */
static struct callers inner_callers(const struct binding *binding, struct site site)
{
    bool is_lapack = provider_is_lapack(site.caller, binding->signature->type, binding->spelling);

    return lookup_callers_in(is_lapack ? site.caller : (const void *)binding->target);
}

static double small_limit(const struct signature *signature)
{
    if (signature->family != FAMILY_LEVEL1)
        return policy_small_limit(signature->description, signature->routine, signature->type);

    double count = (double)level1_least_count(signature->type);
    return count * count;
}

/* A caller that may be unloaded must be looked for at every call, which takes as long as a short
 * copy does. Python never unloads a module, and a LAPACK is pinned by the first call to it. So
 * nothing is lost by pinning those, which make such calls for each row of a matrix. */
static bool pin_caller(const struct binding *binding, struct site site)
{
    const char *path = object_path_at(site.caller);

    return path &&
           (strstr(basename(path), ".cpython-") ||
            provider_is_lapack(site.caller, binding->signature->type, binding->spelling)) &&
           object_pin(site.caller);
}

static void bind_standard(struct binding *binding, struct site site, struct lookup lookup)
{
    const struct signature *signature = binding->signature;

    aim(binding, lookup.target);
    if (signature->family == FAMILY_LINPACK) /* whatever the width of R's BLAS is */
        binding->int_bytes = 4;
    else if (lookup.ambiguous && !binding->spelling->int_bytes)
        binding->int_bytes = 0;

    /* Another plugin's BLAS may have a routine that the caller's lacks, at another width. */
    if (!lookup.target || (lookup.borrowed && lookup_is_plugin(lookup.target, NULL) &&
                           binding->int_bytes && signature_can_change_width(signature))) {
        int width = width_at(site, binding->spelling);

        if (!lookup.target || (width && width != binding->int_bytes))
            *binding = (struct binding){
                .signature = signature, .spelling = binding->spelling, .int_bytes = width};
    }
    apply_override(binding);
    if (!binding->target)
        fall_back(binding, site);
    if (binding->int_bytes && !binding->server)
        binding->small_limit = small_limit(signature);
    if ((family_is_one_pass(signature->family) || signature->description->not_within_lapack) &&
        !binding->server)
        binding->inner = inner_callers(binding, site);
    if (binding->library)
        binding->cpu = provider_describe(binding->library, binding->spelling);
    binding->callers = lookup.callers;

    /* The target's own object has been pinned. */
    if (lookup.callers.end != UINTPTR_MAX &&
        object_path_at(site.caller) != object_path_at((const void *)binding->target) &&
        !pin_caller(binding, site))
        lookup_is_plugin(site.caller, &binding->callers.object);
    if (!binding->callers.object.path)
        binding->short_limit = (uint64_t)min_real(binding->small_limit, 0x1p63);
}

/* A plugin stays free to go and to come back changed, unless the dynamic linker would have kept it
 * for an importer that does not depend on it. */
static void bind_foreign(struct binding *binding, struct lookup lookup, uint64_t generation)
{
    binding->foreign = true;
    binding->target = (abi_function)lookup.target;
    binding->callers = lookup.callers;
    if (lookup_is_plugin(lookup.target, NULL))
        binding->generation = generation;
    if (lookup.borrowed || !binding->generation)
        object_pin(lookup.target);
}

const struct binding *binding_create(int symbol, const void *caller)
{
    struct binding found = {.signature = &abi_signatures[abi_symbols[symbol].signature],
                            .spelling = &abi_spellings[abi_symbols[symbol].spelling]};
    int error = errno;
    uint64_t generation = loaded_generation();
    struct name name = name_of(&found);
    struct site site = {name.text, caller};
    struct lookup lookup = lookup_for_site(site, name.text);

    if (lookup.ambiguous && !found.spelling->int_bytes)
        log_warn("%s: several libraries provide it, and it is unclear which this caller meant; "
                 "forwarding to the first",
                 name.text);
    if (lookup.target && !provider_is_standard(lookup.target, found.signature, found.spelling))
        bind_foreign(&found, lookup, generation);
    else
        bind_standard(&found, site, lookup);
    witness_binding(name.text, (void *)found.target, found.int_bytes);
    dlerror(); /* the program should not find an error of these lookups */

    struct binding *binding = keep(&found);
    binding->next = abi_bindings[symbol];
    while (!atomic_compare_exchange_weak(&abi_bindings[symbol], &binding->next, binding))
        continue;
    errno = error;
    return binding;
}

struct binding binding_sibling(const struct binding *binding, enum routine_id routine, bool wide)
{
    if (routine == binding->signature->routine && (!wide || binding->int_bytes == 8))
        return *binding;

    struct binding sibling = unbound(routine, binding->signature->type, binding->spelling);
    struct name name =
        spell_routine(binding->signature->type, routine_name(routine), binding->spelling);

    aim(&sibling, object_symbol(binding->library, name.text));
    if (!sibling.target || (wide && sibling.int_bytes != 8))
        sibling = search(binding, routine, wide ? 8 : 4, NULL);
    if (!sibling.target)
        give_up(name.text, wide ? " for sizes past 2^31" : "");
    return sibling;
}
