/* The words of an argument list:
 *   a b c w, lda ldb ldc    operands and leading dimensions; wi is the second half of w
 *   side uplo ... jobz      flags; jobs is jobz as the SVD spells it; =X is the letter X
 *   m n k nrhs 0 1          integers; 0 also serves as a real zero
 *   alpha beta rcond        scalars, which end in % where they are real in a complex routine too
 *   work rwork iwork spare  scratch arrays; lwork, lrwork and liwork are their sizes
 * A word that begins with * is for complex types only, and one with - for real types only. */
#include "driver/call.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/arith.h"

enum interface { FORTRAN, CBLAS, CUBLAS };
enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR = 102 };

struct builder {
    struct call *call;
    const struct problem *p;
    enum interface interface;
    void *const *data;
};

static void add_pointer(struct call *call, const void *pointer)
{
    call->words[call->count++] = (intptr_t)pointer;
}

/* Fortran gets `bytes` bytes by reference, and the others `word` by value. */
static void add_value(const struct builder *to, const void *value, size_t bytes, intptr_t word)
{
    struct call *call = to->call;

    if (to->interface == FORTRAN)
        add_pointer(call, memcpy(&call->values[call->count], value, bytes));
    else
        call->words[call->count++] = word;
}

static bool add_flag(const struct builder *to, const char *word)
{
    const struct problem *p = to->p;
    const struct {
        const char *word;
        char letter;
        const char *letters;
        int cblas_first, cublas[3];
    } flags[] = {
        {"side", p->side, "LR", 141, {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT}},
        {"uplo", p->uplo, "UL", 121, {CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_LOWER}},
        {"transa", p->transa, "NTC", 111, {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}},
        {"transb", p->transb, "NTC", 111, {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}},
        {"diag", p->diag, "NU", 131, {CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT}},
        {"jobz", p->jobz, "NV", 0, {0}},
        {"jobs", (char)(p->jobz == 'V' ? 'S' : 'N'), "NS", 0, {0}},
    };

    if (word[0] == '=') {
        add_value(to, word + 1, 1, 0);
        return true;
    }
    for (int i = 0; i < COUNT_OF(flags); i++) {
        if (strcmp(word, flags[i].word) == 0) {
            intptr_t choice = strchr(flags[i].letters, flags[i].letter) - flags[i].letters;

            add_value(to, &flags[i].letter, 1,
                      to->interface == CBLAS ? flags[i].cblas_first + choice
                                             : flags[i].cublas[choice]);
            return true;
        }
    }
    return false;
}

static int64_t iwork_size(const struct problem *p)
{
    return 64 * max_int(p->m, p->n) + KIB;
}

static bool add_integer(const struct builder *to, const char *word)
{
    const struct problem *p = to->p;
    const struct {
        const char *word;
        int64_t value;
    } integers[] = {
        {"m", p->m},
        {"n", p->n},
        {"k", p->k},
        {"nrhs", p->nrhs},
        {"0", 0},
        {"1", 1},
        {"lda", p->operand[A].view.ld},
        {"ldb", p->operand[B].view.ld},
        {"ldc", p->operand[C].view.ld},
        {"lrwork", (2 * (int64_t)p->n + 32) * p->n},
        {"liwork", iwork_size(p)},
    };

    for (int i = 0; i < COUNT_OF(integers); i++) {
        if (strcmp(word, integers[i].word) == 0) {
            int value = (int)integers[i].value;

            add_value(to, &value, sizeof(value), value);
            return true;
        }
    }
    return false;
}

static void add_scalar(const struct builder *to, const char *word, double value)
{
    struct call *call = to->call;
    enum type type = strchr(word, '%') ? type_real(call->type) : call->type;

    if (to->interface == CBLAS && !type_is_complex(type)) {
        scalar_store(type, SCALAR(value), &call->floats[call->float_count++]);
    } else {
        scalar_store(type, SCALAR(value), &call->values[call->count]);
        add_pointer(call, &call->values[call->count]);
    }
}

/* An upper bound on what any routine asks for. Pages that stay untouched cost nothing. */
static void *scratch(const struct problem *p, const char *word, int position)
{
    static struct buffer buffers[CALL_WORDS];
    int64_t edge = max_int(p->m, p->n), count = iwork_size(p);

    if (strcmp(word, "rwork") == 0)
        count = (5 * min_int(p->m, p->n) + 2 * (int64_t)p->nrhs + 512) * (edge + 128);
    return buffer_reserve(&buffers[position], (size_t)count * sizeof(double));
}

static void add_word(const struct builder *to, const char *word)
{
    static const char operands[] = "abcw";
    const struct problem *p = to->p;
    struct call *call = to->call;

    if (add_flag(to, word) || add_integer(to, word))
        return;
    if (!word[1] && strchr(operands, word[0]))
        add_pointer(call, to->data[strchr(operands, word[0]) - operands]);
    else if (strcmp(word, "wi") == 0)
        add_pointer(call, matrix_at(p->operand[W].view, p->n, 0));
    else if (strstr(word, "alpha"))
        add_scalar(to, word, p->alpha);
    else if (strstr(word, "beta"))
        add_scalar(to, word, p->beta);
    else if (strstr(word, "rcond"))
        add_scalar(to, word, -1);
    else if (strcmp(word, "info") == 0)
        add_pointer(call, &call->info);
    else if (strcmp(word, "lwork") == 0) {
        call->work = &call->words[call->count - 1];
        add_pointer(call, &call->lwork);
    } else
        add_pointer(call, scratch(p, word, call->count));
}

static void build(const struct builder *to, const char *arguments)
{
    struct call *call = to->call;
    char copy[256], *rest = copy, *word;

    (void)snprintf(copy, sizeof(copy), "%s", arguments);
    while ((word = strsep(&rest, " "))) {
        if (word[0] != '*' && word[0] != '-')
            add_word(to, word);
        else if ((word[0] == '*') == type_is_complex(call->type))
            add_word(to, word + 1);
    }
    for (int i = call->count; i < CALL_WORDS; i++)
        call->words[i] = 1; /* Fortran's hidden string lengths */
}

static void query_workspace(struct call *call)
{
    static struct buffer work;
    union element answer = {0};

    call->lwork = -1;
    *call->work = (intptr_t)&answer;
    call_run(call);
    /* In single precision the answer may have been rounded down. */
    call->lwork = (int)(scalar_load(call->type, &answer).re * (1 + 0x1p-20)) + 1;
    *call->work = (intptr_t)buffer_reserve(&work, (size_t)(call->lwork * type_bytes(call->type)));
}

bool call_prepare(struct call *call, const struct problem *p)
{
    void *data[OPERAND_COUNT], *cpu_blas = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD);
    char symbol[32];

    (void)snprintf(symbol, sizeof(symbol), p->cblas ? "cblas_%s" : "%s_", p->name);
    *call = (struct call){dlsym(RTLD_DEFAULT, symbol), dlsym(cpu_blas, symbol), .type = p->type};
    if (!call->cpu_function)
        return false;
    for (int i = 0; i < OPERAND_COUNT; i++)
        data[i] = p->operand[i].view.data;
    if (p->cblas)
        call->words[call->count++] = p->cblas == 'R' ? CBLAS_ROW_MAJOR : CBLAS_COLUMN_MAJOR;
    build(&(struct builder){call, p, p->cblas ? CBLAS : FORTRAN, data}, p->routine->arguments);
    if (call->work)
        query_workspace(call);
    return true;
}

void call_prepare_cublas(struct call *call, const struct problem *p, const char *arguments,
                         void *handle, void *const device[OPERAND_COUNT])
{
    *call = (struct call){.type = p->type};
    add_pointer(call, handle);
    build(&(struct builder){call, p, CUBLAS, device}, arguments);
}

/* On x86-64 and AArch64, integers and pointers fill one sequence of registers and stack slots and
 * floating-point values another, and a callee ignores what it has no parameter for. So one
 * signature serves every routine. A float is the low half of its register. */
int call_run(const struct call *call)
{
#define FOUR(i) call->words[i], call->words[(i) + 1], call->words[(i) + 2], call->words[(i) + 3]
    int (*function)(double, double, ...) = (int (*)(double, double, ...))call->function;

    return function(call->floats[0].fp64[0], call->floats[1].fp64[0], FOUR(0), FOUR(4), FOUR(8),
                    FOUR(12), FOUR(16), FOUR(20), FOUR(24));
#undef FOUR
}
