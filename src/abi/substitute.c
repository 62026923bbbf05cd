#include "abi/substitute.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/names.h"
#include "routines/level2/level2.h"
#include "routines/level3/level3.h"

static enum routine_id routine_for(const struct binding *binding, enum blas_op op)
{
    enum routine_id routine = 0;

    if (op == BLAS_GEMMT) /* in whichever of its two names the caller used */
        return binding->signature->routine;
    while (strcmp(routine_name(routine), blas_name(op)) != 0)
        routine++;
    return routine;
}

static bool needs_64_bits(const struct blas_flat *flat)
{
    return (flat->m | flat->n | flat->k | flat->a.ld | flat->b.ld | flat->c.ld) > INT32_MAX;
}

static void put(void *binding, const struct blas *call)
{
    struct blas_flat flat = blas_flatten(call);
    struct binding to =
        binding_sibling(binding, routine_for(binding, call->op), needs_64_bits(&flat));
    const struct signature *signature = to.signature;
    union arg values[ABI_MAX_VALUES];

    for (int i = 0; i < ABI_MAX_VALUES; i++) /* the hidden lengths of Fortran's flags */
        values[i].integer = 1;
    values[0].integer = CBLAS_COL_MAJOR;

    struct args form = signature_args(signature, NULL, 0);
    args_encode(&flat, call->op, &form, values + signature->cblas);
    signature->invoke(to.target, values);
}

void substitute_run(const struct binding *binding, const struct blas *call)
{
    const struct blas_sink sink = {put, (void *)(binding->server ?: binding)};

    if (binding->server && call->op == BLAS_GEMMT)
        level3_gemmt_by_gemm(call, &sink);
    else
        sink.put(sink.context, call);
}

/* As in OpenBLAS, CBLAS errors too go to Fortran's xerbla, with the layout as argument 0. The
 * program's own xerbla comes before the library's. */
static void report(const struct binding *binding, int64_t position)
{
    const struct spelling small = spelling_bare(false), capital = spelling_bare(true);
    struct name name = spell_signature(binding->signature, &small);

    for (int i = 0; i < abi_spelling_count; i++) {
        const struct spelling *spelling = &abi_spellings[i];
        struct name text;

        snprintf(text.text, sizeof text.text, "%sxerbla%s", spelling->prefix, spelling->suffix);

        void *xerbla = dlsym(binding->library, text.text);
        if (!xerbla)
            continue;
        xerbla = dlsym(RTLD_DEFAULT, text.text) ?: xerbla;
        dlerror();
        if (spelling->cblas) {
            ((void (*)(int64_t, const char *, const char *, ...))xerbla)(
                position + binding->signature->cblas, name.text, "");
            return;
        }

        size_t length = (size_t)snprintf(text.text, sizeof text.text, "%-6s",
                                         spell_signature(binding->signature, &capital).text);
        ((void (*)(const char *, const int64_t *, size_t))xerbla)(text.text, &position, length);
        return;
    }
    dlerror();
    log_warn("%s: argument %d is invalid", name.text, (int)position + binding->signature->cblas);
}

static void serve_level2(const struct binding *binding, const struct blas *call, bool row_major)
{
    if (level2_by_level3(call, row_major, &(struct blas_sink){put, (void *)binding->server}))
        return;
    fprintf(stderr, "liftblas: no memory to stand in for %s\n",
            spell_signature(binding->signature, binding->spelling).text);
    abort();
}

void substitute_serve(const struct binding *binding, const struct args *in, bool layout_valid)
{
    struct blas call;
    bool is_level2 = binding->signature->family == FAMILY_LEVEL2;
    int invalid = layout_valid ? (is_level2 ? level2_read : level3_read)(in, &call) : 0;

    if (!layout_valid || invalid)
        report(binding, invalid);
    else if (is_level2)
        serve_level2(binding, &call, in->row_major);
    else if (!matrix_is_empty(call.c))
        substitute_run(binding, &call);
}
