#include "cli/example.h"

#include <sys/mman.h>

enum { BLOCK_COLS = 32 };

static bool is_array(const struct parameter *at)
{
    return at->kind == KIND_MATRIX || at->kind == KIND_VECTOR || at->kind == KIND_WORK;
}

/* Gives each matrix the least leading dimension that its operands allow. */
static void tighten(struct example *example)
{
    for (int i = 0; example->args.parameters[i].kind; i++) {
        int64_t rows = 1;

        for (int j = 0; j < 2 * OPERAND_COUNT; j++) {
            const struct operand *operand = &example->call.operands[j / 2];
            struct matrix m = matrix_storage(j % 2 ? operand->read : operand->written);

            rows = m.data == example->values[i].pointer ? max_int(rows, m.rows) : rows;
        }
        if (example->args.parameters[i].kind == KIND_MATRIX)
            example->stored[i + 1].integer = rows;
    }
}

enum status example_describe(struct example *example, const struct signature *signature,
                             const struct example_options *options, int int_bytes)
{
    const struct parameter *parameters = signature->parameters;
    int64_t longest = 0, shortest = INT64_MAX;

    *example =
        (struct example){signature, .args = signature_args(signature, example->values, int_bytes)};
    for (const struct parameter *at = parameters; at->kind; at++) {
        int64_t size = options->values[at->name] ?: options->n;

        longest = at->kind == KIND_SIZE ? max_int(longest, size) : longest;
        shortest = at->kind == KIND_SIZE ? min_int(shortest, size) : shortest;
    }

    /* More than any routine asks for. Pages that stay untouched cost nothing. */
    int64_t elements = min_int((8 * longest + 512) * longest + 8192, INT32_MAX);
    example->array_bytes = elements * type_bytes(TYPE_Z);
    for (int i = 0; i < ABI_MAX_VALUES; i++) /* the hidden lengths of flags */
        example->values[i].integer = 1;
    for (int i = 0; parameters[i].kind; i++) {
        const struct parameter *at = &parameters[i];
        union example_value *value = example->values[i].pointer = &example->stored[i];

        if (at->kind == KIND_FLAG)
            value->letter = (char)(options->values[at->name] ?: at->letters[0]);
        else if (at->kind == KIND_SIZE)
            value->integer = options->values[at->name] ?: options->n;
        else if (at->kind == KIND_SCALAR || at->kind == KIND_REAL)
            scalar_store(signature->type, SCALAR(at->name != ARG_BETA), value);
        else if (at->kind == KIND_LENGTH)
            value->integer = elements;
        else if (at->name == ARG_NB)
            value->integer = min_int(options->values[ARG_NB] ?: BLOCK_COLS, shortest);
        else
            value->integer =
                i > 0 && at[-1].kind == KIND_MATRIX ? longest : options->values[at->name] ?: 1;
    }

    enum status status = routine_decode(signature->description, &example->args, &example->call);
    tighten(example);
    return status;
}

/* The identity plus noise of norm below 1/2 is well conditioned, and so are its triangles. */
static void fill_matrix(struct matrix m)
{
    double step = 0x1p-33 / __builtin_sqrt((double)max_int(m.rows, m.cols));
    uint64_t state = (uint64_t)m.cols;

    for (int64_t col = 0; col < m.cols; col++) {
        for (int64_t row = 0; row < m.rows; row++) {
            uint64_t bits = random_next(&state);
            struct scalar noise = {(int32_t)(bits >> 32) * step, (int32_t)(bits >> 12) * step};

            matrix_store(m, row, col, row == col ? SCALAR(1 + noise.re) : noise);
        }
    }
}

bool example_fill(struct example *example)
{
    const struct routine *routine = example->signature->description;

    if (!example->memory) {
        void *memory =
            mmap(NULL, (size_t)(ABI_MAX_VALUES * example->array_bytes), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        if (memory == MAP_FAILED)
            return false;
        example->memory = memory;
        for (int i = 0; example->args.parameters[i].kind; i++) {
            if (is_array(&example->args.parameters[i]))
                example->values[i].pointer = example->memory + i * example->array_bytes;
        }
        routine_decode(routine, &example->args, &example->call);
    }
    for (int i = 0; i < OPERAND_COUNT; i++)
        fill_matrix(matrix_storage(example->call.operands[i].read));
    if (routine->example)
        routine->example(&example->call);
    return true;
}

void example_free(struct example *example)
{
    if (example->memory)
        munmap(example->memory, (size_t)(ABI_MAX_VALUES * example->array_bytes));
    example->memory = NULL;
}
