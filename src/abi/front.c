#include "abi/front.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "abi/objects.h"
#include "abi/provider.h"

static struct front {
    void *library;
    struct front *next;
} * _Atomic fronts;

__attribute__((visibility("default"))) void liftblas_front(void *library)
{
    struct front *front = malloc(sizeof *front);

    if (!front)
        return;
    *front = (struct front){library, fronts};
    while (!atomic_compare_exchange_weak(&fronts, &front->next, front))
        continue;
}

void *front_find(const char *name)
{
    void *address = NULL;

    for (const struct front *front = fronts; front && !address; front = front->next)
        address = object_symbol(front->library, name);
    return address;
}

bool front_agrees(const char *name, const void *front, const void *other)
{
    if (strstr(name, "64")) /* a probe of libblastrampoline would make it print an error */
        return true;
    return provider_int_bytes(object_pin(front)) == provider_int_bytes(object_pin(other));
}
