/* Thin calls into the driver and cuBLAS, without NVIDIA's types. Any thread may call, with streams
 * and handles that it alone uses, but one at a time starts the driver or loads cuBLAS. Libraries
 * load once and never unload.
 *
 * A vendor error becomes STATUS_NO_MEMORY, STATUS_BUSY or STATUS_FAILED here; cuda_last_error names
 * the thread's latest. */
#pragma once

#include "base/blas.h"
#include "base/status.h"

struct cuda_context;
struct cuda_stream;
struct cuda_event;
struct cuda_blas;
struct cuda_kernel;

struct cuda_card {
    char name[96];
    int64_t memory_bytes;
    int major, minor; /* compute capability */
    int multiprocessors, clock_khz;
    int fp32_per_fp64; /* how many times faster single precision is */
    bool is_exclusive; /* only one process at a time can have a context */
    int pci_domain, pci_bus, pci_device;
};

/* 90 for compute capability 9.0. */
static inline int cuda_capability(const struct cuda_card *card)
{
    return 10 * card->major + card->minor;
}

const char *cuda_last_error(void);

/* Any thread, any time; they load nothing. The first says that the driver is installed and that
 * CUDA_VISIBLE_DEVICES does not hide every card, the second which cards' files can be opened, as
 * bits. */
bool cuda_may_have_cards(void);
uint64_t cuda_device_files(void);

/* Whether other work keeps every card of the machine busy. It needs no CUDA, and loads nothing
 * unless some process is using CUDA. */
bool cuda_cards_are_busy(void);

/* Loads and initialises the driver, and counts the visible cards. STATUS_NO_GPU means that the
 * machine has none to offer, any other failure that something needs mending. */
enum status cuda_start(int *card_count);
int cuda_driver_version(void);
enum status cuda_describe(int ordinal, struct cuda_card *card);
bool cuda_can_peer(int ordinal, int other);

/* Any thread, any time. A program that has not loaded the driver has no device memory. */
bool cuda_driver_is_loaded(void);

/* Any thread, once that is true. The card whose memory holds `pointer`, or -1 if the host can read
 * it. */
int cuda_owner(const void *pointer);

/* The environment variable that makes cuBLAS, and cuSOLVER through it, drop digits in this type;
 * or NULL. It overrides a handle's math mode. */
const char *cuda_precision_override(enum type type);

/* While the program captures a graph, allocating or waiting in any thread would ruin the capture.
 * The first exempts the calling thread, and returns the mode to give to the second. */
int cuda_capture_relax(void);
void cuda_capture_restore(int mode);

/* A number for the life of a card's open context. cudaDeviceReset destroys everything in the
 * context but keeps its handle; the number is then zero, and a new one once the card is opened
 * again. */
uint64_t cuda_context_life(int ordinal, struct cuda_context *context);

bool cuda_context_exists(int ordinal);

/* Takes back one cuda_context_open, whoever made it. The last one destroys the context. */
enum status cuda_context_close(int ordinal);

/* The calls below act on the current context. */
enum status cuda_context_current(struct cuda_context **context);
enum status cuda_context_open(int ordinal, struct cuda_context **context);
enum status cuda_context_use(struct cuda_context *context);
enum status cuda_context_finish(void);
enum status cuda_context_reach(struct cuda_context *peer);

enum status cuda_memory_free_bytes(int64_t *bytes);
enum status cuda_memory_take(int64_t bytes, void **memory);
enum status cuda_memory_give(void *memory);
enum status cuda_memory_pin(void *host, int64_t bytes);

/* For copies to the card. It fails if any byte is pinned already, and counts as no write. */
enum status cuda_memory_pin_to_read(void *host, int64_t bytes);
enum status cuda_memory_unpin(void *host);

/* The address at which a kernel finds pinned memory. Not every card can use the host's. */
enum status cuda_memory_mapped(void *pinned, void **mapped);

/* Loads a fat binary, and finds kernels in it that each take one argument. */
enum status cuda_kernel_load(const void *image, const char *const *names, int count,
                             struct cuda_kernel **kernels);
enum status cuda_kernel_launch(struct cuda_kernel *kernel, unsigned grid_x, unsigned grid_y,
                               unsigned threads, void *argument, struct cuda_stream *stream);

/* Copies the whole rectangle between storage views, wherever each lies. */
enum status cuda_copy(struct matrix from, struct matrix to, struct cuda_stream *stream);
enum status cuda_matrix_zero(struct matrix device, struct cuda_stream *stream);

enum status cuda_stream_open(struct cuda_stream **stream);
enum status cuda_stream_finish(struct cuda_stream *stream);
enum status cuda_stream_wait(struct cuda_stream *stream, struct cuda_event *event);

/* Creates the event if *event is NULL. */
enum status cuda_event_record(struct cuda_event **event, struct cuda_stream *stream);
enum status cuda_event_poll(struct cuda_event *event, bool *done);

/* Times the work that is queued in between, by the card's clock. The second waits for the stream.
 * It starts as zero, and belongs to one context. */
struct cuda_stopwatch {
    struct cuda_event *started, *stopped;
};
enum status cuda_stopwatch_start(struct cuda_stopwatch *watch, struct cuda_stream *stream);
enum status cuda_stopwatch_stop(struct cuda_stopwatch *watch, struct cuda_stream *stream,
                                double *seconds);

/* Loads cuBLAS. May run beside the driver calls of another thread, after cuda_start. */
enum status cuda_blas_load(int oldest_capability);
enum status cuda_blas_open(struct cuda_stream *stream, struct cuda_blas **blas);

/* Of the loaded cuBLAS: 130100 for 13.1.0. */
int cuda_blas_version(void);

/* Queues a call on device views. gemmt also overwrites the other triangle of c. */
enum status cuda_blas_run(struct cuda_blas *blas, const struct blas *call);

/* c = alpha a' b + beta c in FP32, for a and b in BF16 that are stored without padding. */
enum status cuda_blas_gemm_bf16(struct cuda_blas *blas, int depth, float alpha, const void *a,
                                const void *b, float beta, struct matrix c);

/* The calls beside Level 3 take device views too. A vector is a view with one column. */

enum measure {
    MEASURE_SUM,  /* of |re| + |im|; not finite if any element is not */
    MEASURE_NORM, /* Frobenius */
};

/* Waits for the stream. `m` has no padding. */
enum status cuda_blas_measure(struct cuda_blas *blas, enum measure measure, struct matrix m,
                              double *value);

enum status cuda_blas_copy_vector(struct cuda_blas *blas, struct matrix from, struct matrix to,
                                  bool reversed);

/* c = a + b, or c = a if b is empty. c is a storage view that is a itself, or overlaps neither. */
enum status cuda_blas_add(struct cuda_blas *blas, struct matrix a, struct matrix b,
                          struct matrix c);

/* m = alpha m, for a storage view. */
enum status cuda_blas_scale(struct cuda_blas *blas, struct scalar alpha, struct matrix m);

/* to = diag(factors) from. Both are storage views, or both transposed; they may be the same. */
enum status cuda_blas_scale_rows(struct cuda_blas *blas, struct matrix factors, struct matrix from,
                                 struct matrix to);

/* Queues gemv, symv, hemv, trmv or trsv for a call whose b and c are contiguous columns. `a` is
 * conjugated only if it is transposed, and neither if it is Hermitian. symv is for real types. For
 * trmv and trsv, alpha is taken to be 1. */
enum status cuda_blas_run_level2(struct cuda_blas *blas, const struct blas *call);
