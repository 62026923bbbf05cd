/* NVBLAS's keywords, as settings. */
#pragma once

#include "config/key.h"

enum nvblas_meaning {
    NVBLAS_UNKNOWN,
    NVBLAS_SETTING,  /* its value is the key's */
    NVBLAS_SWITCH,   /* its presence gives the key the value `implied` */
    NVBLAS_UNNEEDED, /* tuning that liftblas does for itself */
};

struct nvblas_keyword {
    enum nvblas_meaning meaning;
    struct key key;
    const char *implied;
};

struct nvblas_keyword nvblas_find(const char *name);
