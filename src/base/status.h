/* The one result type. Every value but STATUS_OK is a reason why the CPU gets a call. */
#pragma once

/* X(name, key in the trace and the report, what it means to a user) */
#define STATUS_LIST(X)                                                                             \
    X(OK, "ok", "done")                                                                            \
    X(SMALL, "small", "too small to gain from a GPU")                                              \
    X(SLOWER, "slower", "the CPU is estimated to be faster")                                       \
    X(NOT_KEPT, "not_kept",                                                                        \
      "it would gain if its matrix were kept on the GPU, but that is new or has changed")          \
    X(STARTUP, "startup", "the gain so far does not cover CUDA's start-up")                        \
    X(BUSY, "busy", "other threads or programs keep the card busy")                                \
    X(ROUTE, "route", "route is set to cpu")                                                       \
    X(MIN_SIZE, "min_size", "less work than min_size")                                             \
    X(INVALID, "invalid", "invalid arguments, for the CPU library to report")                      \
    X(QUERY, "query", "a workspace query")                                                         \
    X(EMPTY, "empty", "an empty problem, or alpha is zero")                                        \
    X(OPTION, "option", "an option that the GPU path cannot serve exactly")                        \
    X(WIDTH, "width", "the caller's integer width is unknown")                                     \
    X(PRECISION, "precision", "an environment variable makes cuBLAS drop digits")                  \
    X(NO_GPU, "no_gpu", "no usable GPU, driver or CUDA library")                                   \
    X(FORKED, "forked", "CUDA does not survive a fork")                                            \
    X(EXITING, "exiting", "the process is exiting")                                                \
    X(NO_MEMORY, "no_memory", "too little memory")                                                 \
    X(FAILED, "failed", "the GPU failed during the call")                                          \
    X(RANGE, "range", "NaN, Inf, values that need scaling, or data unfit for emulation")           \
    X(INFO, "info", "singular, indefinite or not converged, so the CPU's answer counts")           \
    X(INACCURATE, "inaccurate", "the GPU's result did not pass its accuracy check")                \
    X(MISMATCH, "mismatch", "verify found the GPU's result wrong")

enum status {
#define X(name, key, text) STATUS_##name,
    STATUS_LIST(X)
#undef X
        STATUS_COUNT
};

const char *status_key(enum status status);
const char *status_text(enum status status);
