/* What a strided element costs depends on caches and pages, from under 1 ns to over 10. So the
 * clock decides. That changes no bit of the result. */
#include "routines/level1/copy.h"

#include <string.h>

#include "base/clock.h"
#include "base/filling.h"
#include "base/workers.h"
#include "config/settings.h"

enum { LEAST_COUNT = 1024, SAMPLE_CALLS = 16, UNTIMED_CALLS = 256 };

/* NumPy copies a matrix into a block that has room for the results too. An SVD's is the largest. */
enum { BLOCK_MATRICES = 4 };

/* Calls that are further apart have other work between them, which may need the cores. */
static const double GAP_S = 20e-6;

/* Handing out the parts takes half of the first. The second is worth waking threads for. */
static const double CHEAP_S = 3e-6, LONG_STREAK_S = 200e-6;

/* Sharing stops once it has lost the first, and earlier gains excuse at most the second. Forwarded
 * calls repay a loss with this share of their time, which bounds what new tries can cost. */
static const double MOST_DEBT_S = 1e-3, MOST_CREDIT_S = 20e-3, REPAID = 0.02;

struct vectors {
    const char *x;
    char *y;
    int64_t count, bytes;   /* of an element */
    int64_t x_step, y_step; /* in bytes */
};

/* A thread's calls that follow each other closely, with the same steps. */
struct streak {
    int64_t x_step, y_step;
    double ended_s;
    double forwarded_s, forwarded_elements;
    int forwarded_calls, untimed_calls;
    bool is_shared;
};

static _Thread_local struct {
    struct streak streak;
    double debt_s;
    double began_s; /* of a forwarded call that is being timed, or 0 */
} self __attribute__((tls_model("initial-exec")));

int64_t level1_least_count(enum type type)
{
    int64_t min_size = settings_get()->min_size[ROUTINE_COPY][type];

    if (settings_get()->route[ROUTINE_COPY][type] == ROUTE_CPU)
        return INT64_MAX;
    return min_size < 0 ? LEAST_COUNT : min_size;
}

static struct vectors vectors_of(const struct args *in)
{
    int64_t bytes = type_bytes(in->type);

    /* Unsigned, since any increment is valid for a single element. */
    return (struct vectors){arg_pointer(in, ARG_X),
                            arg_pointer(in, ARG_Y),
                            arg_int(in, ARG_N),
                            bytes,
                            (int64_t)((uint64_t)arg_int(in, ARG_INCX) * (uint64_t)bytes),
                            (int64_t)((uint64_t)arg_int(in, ARG_INCY) * (uint64_t)bytes)};
}

/* Inlined for each size, so that an element is one move. */
static inline void move(struct vectors v, int64_t begin, int64_t end, size_t bytes)
{
    for (int64_t i = begin; i < end; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): copy has both arguments. */
        memmove(v.y + i * v.y_step, v.x + i * v.x_step, bytes);
}

static void copy_range(const void *vectors, int64_t begin, int64_t end)
{
    const struct vectors *v = vectors;

    if (v->bytes == 4)
        move(*v, begin, end, 4);
    else if (v->bytes == 8)
        move(*v, begin, end, 8);
    else
        move(*v, begin, end, 16);
}

void level1_copy(const struct args *in)
{
    struct vectors v = vectors_of(in);

    if (v.count <= 0)
        return;
    v.x -= min_int(v.x_step, 0) * (v.count - 1);
    v.y -= min_int(v.y_step, 0) * (v.count - 1);
    copy_range(&v, 0, v.count);
}

/* Whether it is strided, and the order of its elements cannot matter. */
static bool can_split(struct vectors v)
{
    if (v.count < 2 || v.x_step <= 0 || v.y_step <= 0 || max_int(v.x_step, v.y_step) == v.bytes)
        return false;
    return (uintptr_t)v.x + (uintptr_t)((v.count - 1) * v.x_step + v.bytes) <= (uintptr_t)v.y ||
           (uintptr_t)v.y + (uintptr_t)((v.count - 1) * v.y_step + v.bytes) <= (uintptr_t)v.x;
}

/* What the CPU library would take, by the calls of the streak so far. */
static double forwarded_s(struct vectors v)
{
    return self.streak.forwarded_s * (double)v.count / max_real(self.streak.forwarded_elements, 1);
}

/* As the first column of a new row-major matrix does. */
static bool faults_much_in(struct vectors v)
{
    return v.count * v.y_step >= 16 * MIB && filling_is_untouched(v.y + v.count / 2 * v.y_step);
}

static bool share_if_it_pays(struct vectors v, int threads)
{
    struct streak *streak = &self.streak;
    bool has_same_steps = streak->x_step == v.x_step && streak->y_step == v.y_step;

    if (has_same_steps && streak->untimed_calls > 0) {
        streak->untimed_calls--;
        return false;
    }

    double began_s = clock_seconds();
    if (!has_same_steps || began_s - streak->ended_s > GAP_S) {
        *streak = (struct streak){.x_step = v.x_step, .y_step = v.y_step};
        if (faults_much_in(v) && workers_share(copy_range, &v, v.count, threads))
            return true;
    }

    double alone_s = forwarded_s(v);
    if (alone_s < CHEAP_S && streak->forwarded_calls >= SAMPLE_CALLS) {
        streak->untimed_calls = UNTIMED_CALLS;
        return false;
    }
    streak->is_shared = alone_s >= CHEAP_S && streak->forwarded_s >= LONG_STREAK_S &&
                        self.debt_s <= (streak->is_shared ? MOST_DEBT_S : 0);
    if (streak->is_shared && workers_share(copy_range, &v, v.count, threads)) {
        streak->ended_s = clock_seconds();
        self.debt_s = max_real(self.debt_s + streak->ended_s - began_s - alone_s, -MOST_CREDIT_S);
        return true;
    }
    streak->forwarded_elements += (double)v.count;
    streak->forwarded_calls++;
    self.began_s = began_s;
    return false;
}

bool level1_copy_shared(const struct args *in, const struct cpu_library *library)
{
    self.began_s = 0;

    /* A library that cannot tell its threads may have been given just one. */
    if (!workers_can_share() || !library->count_threads)
        return false;

    struct vectors v = vectors_of(in);
    int threads = library->count_threads();
    if (threads < 2 || !can_split(v))
        return false;
    if (v.y_step == v.bytes && settings_get()->huge_pages != CHOICE_OFF)
        filling_note(v.y, v.count * v.bytes, BLOCK_MATRICES * v.count * v.x_step, threads);
    return settings_get()->route[ROUTINE_COPY][in->type] == ROUTE_GPU
               ? workers_share(copy_range, &v, v.count, threads)
               : share_if_it_pays(v, threads);
}

void level1_note_forwarded(void)
{
    if (self.began_s == 0)
        return;
    self.streak.ended_s = clock_seconds();

    double seconds = self.streak.ended_s - self.began_s;
    self.streak.forwarded_s += seconds;
    if (self.debt_s > 0)
        self.debt_s -= REPAID * seconds;
}
