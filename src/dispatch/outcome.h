/* What became of one call: filled in along its way, then traced and counted. */
#pragma once

#include "dispatch/dispatch.h"

struct outcome {
    enum status status;  /* STATUS_OK: it ran on the GPU */
    const char *grounds; /* why it was meant to */
    bool must_gain;      /* no setting forces it there */
    bool either_side;    /* neither its size nor a setting binds it to the CPU */
    bool needs_solver;
    bool starts_cuda; /* CUDA is to start while the CPU has this call */
    bool done;        /* the result is in place, wherever it was computed */
    int cards;
    bool used_split;
    double flops, bytes_up, bytes_down;
    double cpu_estimate_s, gpu_estimate_s;
    double seconds;
};
