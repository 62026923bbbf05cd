/* Arguments by name. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "routines/args.h"

static void an_absent_argument_reads_as_zero(void **state)
{
    int32_t before = 5, n = 7;
    const union arg values[] = {{&before}, {&n}}; /* an index of -1 would find the first */
    const uint8_t position[ARG_COUNT] = {[ARG_N] = 1};
    const struct args in = {values + 1, position, .int_bytes = 4};

    (void)state;
    assert_int_equal(arg_int(&in, ARG_N), 7);
    assert_int_equal(arg_int(&in, ARG_M), 0);
    assert_int_equal(arg_int_or(&in, ARG_M, 3), 3);
    assert_int_equal(arg_flag(&in, ARG_UPLO), 0);
    assert_null(arg_pointer(&in, ARG_A));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_absent_argument_reads_as_zero)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
