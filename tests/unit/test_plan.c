/* Properties of Level 3 plans at sizes that no test machine holds. Plans are pure, so the operands
 * are addresses with nothing behind them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "routines/level3/level3.h"

/* Measured on an H100 with PCIe 5; see docs/performance.md. */
static const struct card_traits H100 = {
    .flops = 55e12, .link_bytes_s = 46e9, .memory_bytes = 78 * GIB, .has_kernels = true};
static const double ONE_HOST_BYTES_S = 68e9, AMPLE_HOST_BYTES_S = 1e12;

static struct matrix operand(int number, int64_t rows, int64_t cols)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return matrix_make(TYPE_D, (void *)((uintptr_t)number << 44), rows, cols, rows);
}

static struct blas call_of(enum blas_op op, int64_t m, int64_t n, int64_t k)
{
    struct blas call = {.op = op, .alpha = SCALAR(1), .a = operand(1, m, k), .c = operand(3, m, n)};

    if (blas_is_symm(op) || blas_is_triangular(op))
        call.a.shape = SHAPE_LOWER;
    else if (op != BLAS_GEMM)
        call.c.shape = SHAPE_UPPER;
    if (!blas_is_triangular(op) && !blas_is_rank_k(op))
        call.b = blas_is_rank_2k(op) ? operand(2, n, k) : operand(2, k, n);
    return call;
}

struct figures {
    double seconds, bytes_up;
};

/* Also checks that the plan does all the work, returns each element once, and fits. */
static struct figures plan_on(struct blas call, const struct card_traits *cards, int count,
                              double host_bytes_s)
{
    struct plan plan = {.card_count = count};
    double flops = 0;

    for (int i = 0; i < count; i++)
        plan.schedules[i].traits = cards[i];
    assert_true(level3_plan(&call, 0, &plan));
    for (int i = 0; i < count; i++) {
        const step_array *kernels = &plan.schedules[i].queues[QUEUE_COMPUTE];

        assert_true(plan_device_bytes(&plan.schedules[i]) <= cards[i].memory_bytes);
        for (int step = 0; step < kernels->count; step++) {
            struct blas_flat flat = blas_flatten(&kernels->at[step].kernel);

            assert_true((flat.m | flat.n | flat.k | flat.a.ld | flat.b.ld | flat.c.ld) <=
                        INT32_MAX);
            if (kernels->at[step].kind == STEP_PLAIN || kernels->at[step].kind == STEP_OUT_OF_PLACE)
                flops += blas_flops(&kernels->at[step].kernel);
        }
    }
    assert_true(flops == blas_flops(&call));
    assert_true(plan_host_bytes(&plan, QUEUE_DOWN) == matrix_bytes(call.c));

    struct figures figures = {plan_simulate_s(&plan, host_bytes_s),
                              plan_host_bytes(&plan, QUEUE_UP)};
    plan_clear(&plan);
    return figures;
}

static struct figures plan_on_equal(struct blas call, int count, bool peers, double host_bytes_s)
{
    struct card_traits cards[PLAN_MAX_CARDS];

    for (int i = 0; i < count; i++) {
        cards[i] = H100;
        cards[i].peer = peers && i > 0;
    }
    return plan_on(call, cards, count, host_bytes_s);
}

static double input_bytes(struct blas call)
{
    return matrix_bytes(call.a) + matrix_bytes(call.b) +
           (blas_reads_c(&call) ? matrix_bytes(call.c) : 0);
}

static const enum blas_op ops[] = {BLAS_GEMM,  BLAS_GEMMT, BLAS_SYMM, BLAS_SYRK,
                                   BLAS_SYR2K, BLAS_TRMM,  BLAS_TRSM};

static void each_operand_leaves_the_host_once(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT_OF(ops); i++) {
        struct blas call = call_of(ops[i], 20011, 20011, 20011);

        for (int cards = 1; cards <= 4; cards++)
            assert_true(plan_on_equal(call, cards, true, AMPLE_HOST_BYTES_S).bytes_up ==
                        input_bytes(call));
    }
}

static void any_memory_is_enough(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT_OF(ops); i++) {
        for (int64_t n = 3001; n < 200000; n *= 7) {
            struct card_traits card = H100;

            for (card.memory_bytes = n * n / 4; card.memory_bytes < 64 * n * n;
                 card.memory_bytes *= 3)
                plan_on(call_of(ops[i], n, n, n), &card, 1, ONE_HOST_BYTES_S);
        }
    }
}

static void dimensions_past_31_bits_are_cut(void **state)
{
    const int64_t huge = ((int64_t)1 << 31) + 5;

    (void)state;
    plan_on_equal(call_of(BLAS_GEMM, huge, 2, 2), 1, false, ONE_HOST_BYTES_S);
    plan_on_equal(call_of(BLAS_GEMM, 2, 2, huge), 1, false, ONE_HOST_BYTES_S);
    plan_on_equal(call_of(BLAS_SYRK, 2, 2, huge), 1, false, ONE_HOST_BYTES_S);
    plan_on_equal(call_of(BLAS_TRSM, 2, huge, 2), 1, false, ONE_HOST_BYTES_S);
}

static void a_small_card_keeps_its_speed(void **state)
{
    struct blas call = call_of(BLAS_GEMM, 32768, 32768, 32768);
    struct card_traits small = H100;

    (void)state;
    small.memory_bytes = 4 * GIB;
    assert_true(plan_on(call, &H100, 1, ONE_HOST_BYTES_S).seconds >=
                0.8 * plan_on(call, &small, 1, ONE_HOST_BYTES_S).seconds);
}

static void equal_cards_scale(void **state)
{
    struct blas call = call_of(BLAS_GEMM, 32768, 32768, 32768);
    double one_s = plan_on_equal(call, 1, false, AMPLE_HOST_BYTES_S).seconds, before = 1;

    (void)state;
    for (int cards = 2; cards <= 8; cards *= 2) {
        double own_links = one_s / plan_on_equal(call, cards, false, AMPLE_HOST_BYTES_S).seconds;
        double one_host = one_s / plan_on_equal(call, cards, false, ONE_HOST_BYTES_S).seconds;
        double with_peers = one_s / plan_on_equal(call, cards, true, ONE_HOST_BYTES_S).seconds;

        print_message(
            "%d cards: %.2fx on their own links; sharing 68 GB/s, %.2fx, or %.2fx with peers\n",
            cards, own_links, one_host, with_peers);
        assert_true(own_links >= (cards == 2 ? 1.8 : before));
        assert_true(cards == 2 || with_peers > one_host);
        before = own_links;
    }
}

static void a_slower_card_still_helps(void **state)
{
    struct card_traits cards[] = {H100, H100};

    (void)state;
    cards[1].flops /= 2;
    cards[1].link_bytes_s /= 2;
    for (int i = 0; i < COUNT_OF(ops); i++) {
        struct blas call = call_of(ops[i], 32768, 32768, 32768);
        double gain = plan_on(call, cards, 1, AMPLE_HOST_BYTES_S).seconds /
                      plan_on(call, cards, 2, AMPLE_HOST_BYTES_S).seconds;

        print_message("%s with a second card of half the speed: %.2fx\n", blas_name(ops[i]), gain);
        assert_true(gain > 1.1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operand_leaves_the_host_once),
        cmocka_unit_test(any_memory_is_enough),
        cmocka_unit_test(dimensions_past_31_bits_are_cut),
        cmocka_unit_test(a_small_card_keeps_its_speed),
        cmocka_unit_test(equal_cards_scale),
        cmocka_unit_test(a_slower_card_still_helps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
