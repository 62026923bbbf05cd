/* A way to run a call elsewhere than in the CPU library. The dispatcher asks each of a routine's
 * methods for its estimate, and takes the best. */
#pragma once

#include "model/model.h"
#include "routines/routine.h"
#include "runtime/runtime.h"

/* What became of one call: filled in along its way, then traced and counted. */
struct outcome {
    const struct method *method;
    enum status status;  /* STATUS_OK: it ran on the GPU */
    const char *grounds; /* why it was meant to */
    bool must_gain;      /* no setting forces it there */
    bool either_side;    /* neither its size nor a setting binds it to the CPU */
    bool starts_cuda;    /* CUDA is to start once the CPU has finished this call */
    bool done;           /* the result is in place, wherever it was computed */
    int cards;
    const char *scheme; /* the name of one that took part, unless all was native */
    double flops, bytes_up, bytes_down;
    double bytes_spared; /* since kept matrices had them */
    double cpu_estimate_s, gpu_estimate_s;
    double seconds;
};

/* What a method runs with. */
struct exec {
    struct session session;
    bool has_left;
    const struct blas_sink *cpu; /* the caller's library, if there is a caller */
    struct outcome *outcome;
};

/* Lets other threads have the cards, so that the method can go on with the CPU alone. */
static inline void exec_leave(struct exec *exec)
{
    if (!exec->has_left)
        session_leave(&exec->session);
    exec->has_left = true;
}

/* Takes the cards again after exec_leave, on the same terms. */
static inline enum status exec_resume(struct exec *exec)
{
    if (!exec->has_left)
        return STATUS_OK;

    enum status status = session_queue(
        &exec->session, exec->session.is_alone ? SESSION_FOR_COMPUTING : SESSION_FOR_SHARING,
        exec->session.queued_s);
    exec->has_left = status != STATUS_OK;
    return status;
}

struct method {
    /* Either of these two. The second is for calls that the CPU library cannot take at all. It is
     * asked about empty calls too. */
    double (*estimate)(const struct call *call, const struct gpu_rates *gpu);
    bool (*claims)(const struct call *call);

    /* Sets the outcome's status. Unless it sets `done` too, the caller's inputs are as they were.
     */
    void (*run)(struct exec *exec, const struct call *call);
};

/* A Level 3 plan on as many cards as pay; one cuBLAS call on operands that are in GPU memory; the
 * routine's own job on one card; and its blocked driver, whose steps are plans and jobs. */
extern const struct method plan_method, resident_method, job_method, blocked_method;
