#include "cli/probe.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "abi/provider.h"
#include "cli/cli.h"
#include "pipeline/job.h"
#include "routines/method.h"

void probe_force(struct config *config, enum setting_id setting, const char *value)
{
    config_assign(config, key_general(setting), (struct origin){.layer = LAYER_FLAG},
                  setting_table[setting].name, value);
}

static bool bind_to(struct binding *binding, void *target)
{
    binding->target = (abi_function)target;
    binding->library = target ? object_pin(target) : NULL;
    if (!binding->library)
        return false;
    binding->int_bytes = binding->spelling->int_bytes ?: provider_int_bytes(binding->library);
    binding->cpu = provider_describe(binding->library, binding->spelling);
    return true;
}

bool probe_bind(const struct signature *signature, struct binding *binding)
{
    for (int i = 0; i < abi_spelling_count; i++) {
        struct name name = spell_signature(signature, &abi_spellings[i]);

        *binding = (struct binding){.signature = signature, .spelling = &abi_spellings[i]};
        if (!abi_spellings[i].cblas &&
            bind_to(binding, object_symbol(provider_configured(), name.text)))
            return true;
    }
    binding->spelling = abi_spellings;
    return bind_to(binding,
                   provider_find_in_system(spell_signature(signature, abi_spellings).text, 0));
}

struct matrix probe_matrix(enum type type, int64_t n)
{
    void *memory = pool_map_host(n * n * type_bytes(type));

    if (!memory)
        CLI_FAIL(EXIT_BROKEN, "out of memory");
    return matrix_make(type, memory, n, n, n);
}

void probe_free(struct matrix m)
{
    munmap(m.data, (size_t)matrix_bytes(m));
}

enum status probe_cards(struct cards **cards)
{
    struct session session;
    enum status status = session_enter(&session, SESSION_FOR_COMPUTING);

    if (status == STATUS_OK) {
        *cards = session.cards;
        session_leave(&session);
    }
    return status;
}

enum status probe_multiply(struct card *card, struct matrix a, struct matrix b, struct matrix c)
{
    const struct call call = {
        .blas = {.op = BLAS_GEMM, .alpha = SCALAR(1), .a = a, .b = b, .c = c}};
    struct outcome outcome = {.status = STATUS_NO_GPU};
    struct exec exec = {.outcome = &outcome};
    enum status status = session_enter(&exec.session, SESSION_FOR_COMPUTING);

    if (status != STATUS_OK)
        return status;

    struct cards alone = {1, card, exec.session.cards->copy_threads};
    exec.session.cards = &alone;
    plan_method.run(&exec, &call);
    return outcome.status;
}

enum status probe_job(struct card *card, void (*body)(struct job *job, const void *context),
                      const void *context)
{
    struct session session;
    enum status status = session_enter(&session, SESSION_FOR_COMPUTING);

    if (status != STATUS_OK)
        return status;
    status = job_run(session_lease(&session, card), body, context);
    session_leave(&session);
    return status;
}
