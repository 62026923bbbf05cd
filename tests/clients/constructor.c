/* A library that multiplies as it is loaded, while its thread holds the dynamic linker's lock. */
#include "product.h"

__attribute__((constructor)) static void multiply(void)
{
    product_test(200, 200, 200);
}
