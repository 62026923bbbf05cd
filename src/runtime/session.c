#include "runtime/session.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "base/clock.h"
#include "base/loaded.h"
#include "pipeline/job.h"

/* glibc runs these for the exiting thread before any atexit handler or static destructor. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __cxa_thread_atexit_impl(void (*handler)(void *), void *argument, void *library);

static const int IDLE_RELEASE_S = 3, WARMING_PATIENCE_S = 20, LOOK_EVERY_US = 500;
/* No program fills 15/16 of its free memory, with more than half a GiB, in this time. */
static const double IDLE_LEND_S = 0.05;
static const unsigned DEFAULT_FLOAT_CONTROL = 0x1f80; /* round to nearest, no traps */

static struct {
    pthread_mutex_t lock;
    pthread_cond_t used;
    struct fleet fleet;
    double used_at_s;
    enum { MEMORY_RELEASED, MEMORY_LENT, MEMORY_HELD } memory;
    bool warned_of_failure;

    /* The process that first came here. A child inherits neither CUDA nor threads nor a usable
     * lock, so it looks at this before anything else. */
    _Atomic pid_t owner;
    _Atomic enum status closed, closed_to[TYPE_COUNT];
    const struct gpu_rates *_Atomic best[TYPE_COUNT];
    atomic_bool discovered, started, solver_started;
    _Atomic time_t warming_since;      /* 0 unless a thread of ours is starting CUDA */
    atomic_bool warms_behind, entered; /* the latter by a caller that came to compute */
} gpu = {.lock = PTHREAD_MUTEX_INITIALIZER, .used = PTHREAD_COND_INITIALIZER};

static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

bool session_is_inside(void)
{
    return inside;
}

struct outlook session_outlook(enum type type)
{
    /* Read first, since the thread may begin at any moment. */
    struct outlook outlook = {gpu.closed ?: gpu.closed_to[type], gpu.best[type], gpu.started,
                              gpu.solver_started};

    return gpu.warms_behind && !gpu.entered && !inside ? (struct outlook){0} : outlook;
}

/* A thread that starts CUDA needs the dynamic linker's lock, which a caller in a library's
 * constructor holds. So nobody waits for that thread for ever. */
static bool warming_is_stuck(void)
{
    time_t since = gpu.warming_since;

    return since && time(NULL) > since + WARMING_PATIENCE_S;
}

static bool lock_unless_stuck(void)
{
    for (int busy = pthread_mutex_trylock(&gpu.lock); busy;) {
        if (warming_is_stuck())
            return false;
        busy = pthread_mutex_timedlock(&gpu.lock, &(struct timespec){.tv_sec = time(NULL) + 2});
    }
    return true;
}

struct outlook session_await_outlook(enum type type)
{
    int cancel;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    while (gpu.warming_since && !gpu.discovered && gpu.owner == getpid() && !warming_is_stuck())
        usleep(LOOK_EVERY_US);
    pthread_setcancelstate(cancel, NULL);
    if (gpu.discovered)
        gpu.entered = true;
    return session_outlook(type);
}

int64_t session_start_bytes(void)
{
    /* A start that is under way has had its room. */
    if (gpu.started || gpu.warming_since)
        return 0;
    return (gpu.discovered ? 0 : DRIVER_HOST_BYTES) + CARD_HOST_BYTES;
}

/* CUDA is torn down at exit, so wait for the call in flight and send later ones to the CPU. */
static void close_for_exit(void)
{
    if (inside)
        return;
    gpu.closed = STATUS_EXITING; /* even with no owner yet: `warm` may be about to start CUDA */
    if (gpu.owner == getpid() && lock_unless_stuck())
        pthread_mutex_unlock(&gpu.lock);
}

static void main_thread_exits(void *unused)
{
    (void)unused;
    close_for_exit();
}

void session_watch_exit(void)
{
    __cxa_thread_atexit_impl(main_thread_exits, NULL, &gpu);
}

/* For an exit from another thread. Handlers run last first, so this follows each library's own. */
static void watch_exit_again(void)
{
    atexit(close_for_exit);
}

static void publish_fleet(void)
{
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        struct member *ranked[GPUS_MAX];

        if (fleet_rank(&gpu.fleet, type, ranked) > 0)
            gpu.best[type] = &ranked[0]->rates;
        else
            gpu.closed = STATUS_NO_GPU;
    }
}

static void discover(void)
{
    enum status status = fleet_discover(settings_get(), &gpu.fleet);

    if (status != STATUS_OK && status != STATUS_NO_GPU)
        log_warn("using the CPU: %s", cuda_last_error());
    for (enum type type = 0; type < TYPE_COUNT && status == STATUS_OK; type++) {
        const char *variable = cuda_precision_override(type);

        gpu.closed_to[type] = variable ? STATUS_PRECISION : STATUS_OK;
        if (variable && !type_is_complex(type))
            log_warn("%s makes cuBLAS drop digits, so %s precision stays on the CPU", variable,
                     type == TYPE_S ? "single" : "double");
    }
    watch_exit_again();
    publish_fleet();
    gpu.discovered = true;
}

static void *release_when_idle(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&gpu.lock);
    if (gpu.closed != STATUS_EXITING)
        cuda_capture_relax();
    while (gpu.closed != STATUS_EXITING) {
        double due_s = gpu.used_at_s + (gpu.memory == MEMORY_HELD ? IDLE_LEND_S : IDLE_RELEASE_S);
        time_t whole_s = (time_t)due_s;

        if (gpu.memory == MEMORY_RELEASED) {
            pthread_cond_wait(&gpu.used, &gpu.lock);
        } else if (clock_seconds() < due_s) {
            pthread_cond_clockwait(
                &gpu.used, &gpu.lock, CLOCK_MONOTONIC,
                &(struct timespec){whole_s, (long)(1e9 * (due_s - (double)whole_s))});
        } else {
            for (int i = 0; i < gpu.fleet.count; i++) {
                if (gpu.memory == MEMORY_HELD)
                    pool_lend(&gpu.fleet.members[i].device.host_memory);
                else
                    device_trim(&gpu.fleet.members[i].device);
            }
            gpu.memory--;
        }
    }
    pthread_mutex_unlock(&gpu.lock);
    return NULL;
}

static enum status refusal(enum session_purpose purpose)
{
    enum status closed = gpu.closed;

    return purpose == SESSION_FOR_DEVICE_MEMORY && gpu.owner == getpid() ? STATUS_OK : closed;
}

static void claim_for_process(void)
{
    pid_t self = getpid(), owner = 0;

    if (!atomic_compare_exchange_strong(&gpu.owner, &owner, self) && owner != self && !gpu.closed)
        gpu.closed = STATUS_FORKED;
}

static void restore_thread(struct session *session)
{
    _mm_setcsr(session->float_control);
    pthread_setcancelstate(session->cancel_state, NULL);
    signals_resume(&session->signals);
}

enum status session_enter(struct session *session, enum session_purpose purpose)
{
    claim_for_process();
    if (purpose == SESSION_FOR_COMPUTING)
        gpu.entered = true;

    enum status status = refusal(purpose);
    if (status != STATUS_OK)
        return status;

    *session = (struct session){.fleet = &gpu.fleet, .float_control = _mm_getcsr()};
    signals_defer(&session->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &session->cancel_state);
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    if (purpose != SESSION_FOR_COMPUTING) {
        pthread_mutex_lock(&gpu.lock);
    } else if (!lock_unless_stuck()) {
        restore_thread(session);
        return STATUS_STARTUP;
    }
    inside = true;
    if (!gpu.discovered && !refusal(purpose))
        discover();

    status = refusal(purpose) ?: cuda_context_current(&session->context);
    session->has_context = status == STATUS_OK;
    if (status == STATUS_OK)
        session->capture_mode = cuda_capture_relax();
    else
        session_leave(session);
    return status;
}

void session_leave(struct session *session)
{
    if (session->has_context) {
        cuda_capture_restore(session->capture_mode);
        if (cuda_context_use(session->context) != STATUS_OK)
            cuda_context_use(session->context); /* the first may have reported an earlier error */
        gpu.used_at_s = clock_seconds();
        if (gpu.memory != MEMORY_HELD)
            pthread_cond_signal(&gpu.used);
        gpu.memory = MEMORY_HELD;
    }
    inside = false;
    pthread_mutex_unlock(&gpu.lock);
    restore_thread(session);
}

enum status session_use(struct member *member)
{
    bool was_open = member->device.open;
    pthread_t janitor;

    loaded_hold();
    enum status status = device_use(&member->device);
    loaded_release();
    if (!was_open)
        watch_exit_again();
    if (status == STATUS_OK && !gpu.started) {
        workers_start(gpu.fleet.copy_threads);
        if (thread_start(&janitor, release_when_idle, NULL))
            pthread_detach(janitor);
        gpu.started = true;
    }
    return status;
}

void session_note_solver_started(void)
{
    if (!gpu.solver_started)
        watch_exit_again();
    gpu.solver_started = true;
}

static void drop_card(int ordinal, const char *cause)
{
    for (int i = 0; i < gpu.fleet.count; i++)
        gpu.fleet.members[i].device.lost |= gpu.fleet.members[i].device.ordinal == ordinal;
    log_warn("GPU %d is out of use (%s); results are not affected", ordinal, cause);
    publish_fleet();
}

void session_recover(struct member *const *members, int count, enum status status)
{
    bool dropped = false;
    char cause[256];

    *stpncpy(cause, cuda_last_error(), sizeof cause - 1) = '\0';
    for (int i = 0; i < count; i++) {
        struct device *device = &members[i]->device;

        /* A card that cannot be set up would cost every later call another try. */
        if (!device->lost && (!device_settle(device) || !device->open)) {
            drop_card(device->ordinal, cause);
            dropped = true;
        }
    }
    if (status == STATUS_FAILED && !dropped && !gpu.warned_of_failure) {
        log_warn("a call failed on the GPU (%s), so the CPU finished it", cause);
        gpu.warned_of_failure = true;
    }
}

enum status session_run_job(struct member *member,
                            void (*body)(struct job *job, const void *context), const void *context)
{
    enum status status = device_admit(&member->device, (struct matrix){0});

    if (status != STATUS_OK)
        return status;
    status = session_use(member) ?: job_run(&member->device, body, context);
    if (status != STATUS_OK)
        session_recover(&member, 1, status);
    return status;
}

/* cuBLAS loads its kernels at the first product in each precision. */
static void warm_up(struct job *job, const void *unused)
{
    (void)unused;
    for (enum type type = TYPE_S; type <= TYPE_D && !gpu.closed; type++) {
        struct matrix a = job_matrix(job, type, 256, 256), c = job_matrix(job, type, 256, 256);

        job_zero(job, a);
        job_blas(job, &(struct blas){.op = BLAS_GEMM, .alpha = SCALAR(1), .a = a, .b = a, .c = c});
    }
    job_finish(job);
}

void session_warm(void)
{
    struct session session;
    struct member *ranked[GPUS_MAX];

    if (!room_claim(&(struct room){0}, session_start_bytes()))
        return;
    gpu.warms_behind = true;
    gpu.warming_since = time(NULL);
    if (session_enter(&session, SESSION_FOR_WARMING) == STATUS_OK) {
        /* A program that exits meanwhile waits for this thread, which therefore stops when it can.
         */
        if (!gpu.closed && fleet_rank(session.fleet, TYPE_D, ranked) > 0)
            session_run_job(ranked[0], warm_up, NULL);
        session_leave(&session);
    }
    gpu.warming_since = 0;
}

static void *warm_in_thread(void *unused)
{
    loaded_await_linker();
    session_warm();
    return unused;
}

void session_warm_behind(void)
{
    pthread_t thread;

    claim_for_process();
    if (atomic_exchange(&gpu.warms_behind, true) || gpu.closed)
        return;
    gpu.entered = false;
    watch_exit_again();
    if (thread_start(&thread, warm_in_thread, NULL))
        pthread_detach(thread);
}
