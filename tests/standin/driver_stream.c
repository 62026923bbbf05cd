/* Streams and events. Work runs when something waits for it, and now and then by chance, so that a
 * missing dependency shows whichever way it points. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "neighbour.h"

enum { STREAMS_MAX = 1024, NEIGHBOURS_TURN_US = 20000 };

/* The moment when a stream has done its first `count` tasks. */
struct mark {
    CUstream stream;
    int64_t count;
};

struct task {
    struct task *next;
    struct mark after;
    void (*run)(void *closure);
    _Alignas(16) char closure[];
};

struct CUstream_st {
    CUcontext device;
    int resets; /* of the device, when the stream was made */
    struct task *first, *last;
    int64_t queued, done;
};

struct CUevent_st {
    CUcontext device;
    struct mark mark;
    bool is_timed;
    double clock_s;
};

static struct CUstream_st streams[STREAMS_MAX];
static int stream_count;

static int chance(int bound)
{
    return rand_r(&standin_machine.seed) % bound;
}

static bool reached(struct mark mark)
{
    return !mark.stream || mark.stream->done >= mark.count;
}

static struct mark stream_end(CUstream stream)
{
    return (struct mark){stream, stream->queued};
}

/* Does the stream's next task, or else the one that holds it up. A lost device skips its tasks, so
 * a stream that waits for it goes on with whatever lies in memory. */
static void step(CUstream stream)
{
    while (stream->first && !reached(stream->first->after))
        stream = stream->first->after.stream;
    struct task *task = stream->first;

    if (!task)
        return;
    if (task->run && standin_neighbour("computes"))
        usleep(NEIGHBOURS_TURN_US);
    if (task->run && !stream->device->lost)
        task->run(task->closure);
    stream->first = task->next;
    stream->done++;
    free(task);
}

/* One time in `odds`, some stream runs ahead. */
static void wander(int odds)
{
    if (chance(odds) != 0)
        return;
    CUstream stream = &streams[chance(stream_count)];

    for (int steps = 1 << chance(4); steps > 0; steps--)
        step(stream);
}

static void reach(struct mark mark)
{
    while (!reached(mark)) {
        wander(8);
        step(mark.stream);
    }
}

static CUresult poll(struct mark mark)
{
    if (reached(mark))
        return CUDA_SUCCESS;
    wander(4);
    if (chance(3) == 0)
        reach(mark);
    else if (chance(2) == 0)
        step(mark.stream);
    return reached(mark) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUstream resolve(CUstream stream)
{
    if (!stream || stream == CU_STREAM_LEGACY) /* NOLINT(performance-no-int-to-ptr) */
        return driver_current()->default_stream;
    STANDIN_REQUIRE(stream >= streams && stream < streams + stream_count);
    STANDIN_REQUIRE(stream->resets == stream->device->resets);
    return stream;
}

static void append(CUstream stream, struct mark after, void (*run)(void *closure),
                   const void *closure, size_t bytes)
{
    struct task *task = malloc(sizeof *task + bytes);

    STANDIN_REQUIRE(task);
    *task = (struct task){.after = after, .run = run};
    if (bytes)
        memcpy(task->closure, closure, bytes);
    if (run && standin_neighbour("computes"))
        stream->device->clock_s += 1e-6 * NEIGHBOURS_TURN_US;
    *(stream->first ? &stream->last->next : &stream->first) = task;
    stream->last = task;
    stream->queued++;
    wander(8);
}

CUstream stream_create(CUcontext device)
{
    STANDIN_REQUIRE(stream_count < STREAMS_MAX);
    streams[stream_count].device = device;
    streams[stream_count].resets = device->resets;
    return &streams[stream_count++];
}

CUcontext stream_device(CUstream stream)
{
    return driver_started() ? resolve(stream)->device : NULL;
}

void stream_queue(CUstream stream, void (*run)(void *closure), const void *closure, size_t bytes)
{
    append(resolve(stream), (struct mark){0}, run, closure, bytes);
}

void stream_finish_device(CUcontext device)
{
    for (int i = 0, first = chance(stream_count); i < stream_count; i++) {
        CUstream stream = &streams[(first + i) % stream_count];

        if (stream->device == device)
            reach(stream_end(stream));
    }
}

void standin_queue(CUstream stream, void (*run)(void *closure), const void *closure, size_t bytes)
{
    DRIVER_LOCK();

    STANDIN_REQUIRE(stream_device(stream) == driver_current());
    driver_current()->kernels++;
    stream_queue(stream, run, closure, bytes);
}

CUresult standin_finish(CUstream stream)
{
    DRIVER_LOCK();

    reach(stream_end(resolve(stream)));
    return stream_device(stream)->lost ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_OUT_OF_MEMORY);
    /* Any other kind would wait for the program's own work on the default stream. */
    STANDIN_REQUIRE(Flags == CU_STREAM_NON_BLOCKING);
    *phStream = stream_create(driver_current());
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    return standin_finish(hStream);
}

CUresult cuStreamQuery(CUstream hStream)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    return poll(stream_end(resolve(hStream)));
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    STANDIN_REQUIRE(hEvent && Flags == 0);
    append(resolve(hStream), hEvent->mark, NULL, NULL, 0);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_OUT_OF_MEMORY);
    STANDIN_REQUIRE((Flags & ~(CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC)) == 0);
    *phEvent = calloc(1, sizeof **phEvent);
    STANDIN_REQUIRE(*phEvent);
    (*phEvent)->device = driver_current();
    (*phEvent)->is_timed = !(Flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    DRIVER_ENTER(hEvent->device, CUDA_ERROR_UNKNOWN);
    free(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    STANDIN_REQUIRE(hEvent && hEvent->device == stream_device(hStream));
    hEvent->mark = stream_end(resolve(hStream));
    hEvent->clock_s = hEvent->device->clock_s;
    return CUDA_SUCCESS;
}

void standin_spend(enum standin_unit unit, double operations)
{
    DRIVER_LOCK();
    CUcontext device = driver_current();
    const double per_fp32[] = {
        [UNIT_FP32] = 1,
        [UNIT_FP64] = device->fp32_per_fp64 > 2 ? 1 / (double)device->fp32_per_fp64 : 1,
        [UNIT_BF16] = (double)device->bf16_per_fp32,
        [UNIT_INT8] = (double)device->int8_per_fp32,
    };

    device->clock_s += operations / (256e6 * (double)(device->sms * device->mhz) * per_fp32[unit]);
}

/* The symbol that every driver has. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    STANDIN_REQUIRE(hStart && hEnd && hStart->is_timed && hEnd->is_timed);
    DRIVER_ENTER(hEnd->device, CUDA_ERROR_UNKNOWN);
    STANDIN_REQUIRE(hStart->device == hEnd->device && hStart->mark.stream && hEnd->mark.stream);
    STANDIN_REQUIRE(reached(hStart->mark) && reached(hEnd->mark));
    *pMilliseconds = (float)(1e3 * (hEnd->clock_s - hStart->clock_s));
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    STANDIN_REQUIRE(hEvent);
    DRIVER_ENTER(hEvent->device, CUDA_ERROR_UNKNOWN);
    return poll(hEvent->mark);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    DRIVER_ENTER(hEvent->device, CUDA_ERROR_UNKNOWN);
    reach(hEvent->mark);
    return CUDA_SUCCESS;
}
