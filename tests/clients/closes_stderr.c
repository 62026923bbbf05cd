/* Runs a product, and closes stderr in an exit handler, as programs that use gnulib do. */
#include <stdio.h>
#include <stdlib.h>

#include "product.h"

static void close_stderr(void)
{
    fclose(stderr);
}

int main(void)
{
    atexit(close_stderr);
    product_test(4, 4, 4);
    return 0;
}
