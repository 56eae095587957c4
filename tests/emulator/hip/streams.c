/* Streams, their capture into graphs, and events. */
#include <stdlib.h>
#include <time.h>

#include "double.h"

enum { MAX_GRAPH_LAUNCHES = 16, CAPTURE_RELAXED = 2, NON_BLOCKING = 1 };

typedef struct graph {
    int count;
    twe_launch launches[MAX_GRAPH_LAUNCHES];
} graph;

typedef struct stream {
    const twe_device *device;
    bool is_blocking;
    graph *capture;
} stream;

static int captures, blocking_captures;
static bool is_invalidated;
static _Thread_local int capture_mode;

static hipError_t create(void *object, size_t bytes) {
    *(void **)object = twe_count_created(calloc(1, bytes));
    return *(void **)object ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t destroy(void *object) {
    free(object);
    twe_count_destroyed();
    return hipSuccess;
}

static hipError_t create_stream(stream **created, unsigned flags) {
    const hipError_t error = create(created, sizeof **created);
    if (error == hipSuccess) **created = (stream){twe_current_device(), !(flags & NON_BLOCKING), NULL};
    return error;
}

hipError_t hipStreamCreateWithFlags(stream **created, unsigned flags) {
    return TWE_CALL(create_stream(created, flags));
}

hipError_t hipStreamDestroy(stream *queue) { return TWE_CALL(destroy(queue)); }

static bool is_capturing(const stream *queue) { return queue && queue->capture; }

hipError_t twe_check_stream(const void *handle) {
    if (handle || blocking_captures == 0) return hipSuccess;
    is_invalidated = true;
    return hipErrorStreamCaptureImplicit;
}

static hipError_t check_waitable(const stream *queue) {
    is_invalidated |= is_capturing(queue);
    return is_capturing(queue) || twe_capture_forbids() ? hipErrorStreamCaptureUnsupported : hipSuccess;
}

hipError_t hipStreamSynchronize(stream *queue) {
    return TWE_CALL(twe_check_stream(queue) ? hipErrorStreamCaptureImplicit : check_waitable(queue));
}

hipError_t twe_submit(void *handle, const twe_launch *launch) {
    const stream *queue = handle;
    if (queue && queue->device != twe_current_device()) return hipErrorInvalidHandle;
    if (twe_check_stream(queue)) return hipErrorStreamCaptureImplicit;
    if (!is_capturing(queue)) return twe_run(launch) ? hipSuccess : hipErrorLaunchFailure;
    if (queue->capture->count == MAX_GRAPH_LAUNCHES) return hipErrorOutOfMemory;
    queue->capture->launches[queue->capture->count++] = *launch;
    return hipSuccess;
}

bool twe_capture_forbids(void) {
    const bool forbids = captures > 0 && capture_mode != CAPTURE_RELAXED;
    is_invalidated |= forbids;
    return forbids;
}

/* It touches only the thread's own state, and cannot fail. */
hipError_t hipThreadExchangeStreamCaptureMode(int *mode) {
    const int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(stream *queue, int *status) {
    return TWE_CALL(
        (*status = is_capturing(queue), !queue && blocking_captures ? hipErrorStreamCaptureImplicit : hipSuccess));
}

hipError_t hipStreamBeginCapture(stream *queue, int mode) {
    (void)mode;
    return TWE_CALL((captures++, blocking_captures += queue->is_blocking, create(&queue->capture, sizeof(graph))));
}

static hipError_t end_capture(stream *queue, graph **captured) {
    const hipError_t error = is_invalidated ? hipErrorStreamCaptureInvalidated : hipSuccess;
    *captured = queue->capture;
    queue->capture = NULL;
    blocking_captures -= queue->is_blocking;
    if (--captures == 0) is_invalidated = false;
    return error;
}

hipError_t hipStreamEndCapture(stream *queue, graph **captured) { return TWE_CALL(end_capture(queue, captured)); }

static hipError_t replay(const graph *captured, stream *queue) {
    hipError_t error = hipSuccess;
    for (int i = 0; i < captured->count && error == hipSuccess; i++) error = twe_submit(queue, &captured->launches[i]);
    return error;
}

/* A graph is its own executable form. */
hipError_t hipGraphInstantiateWithFlags(graph **executable, graph *captured, unsigned long long flags) {
    (void)flags;
    return TWE_CALL((*executable = captured, hipSuccess));
}

hipError_t hipGraphLaunch(graph *executable, stream *queue) { return TWE_CALL(replay(executable, queue)); }
hipError_t hipGraphDestroy(graph *captured) { return TWE_CALL(destroy(captured)); }

typedef struct timespec event;

hipError_t hipEventCreate(event **created) { return TWE_CALL(create(created, sizeof **created)); }
hipError_t hipEventDestroy(event *mark) { return TWE_CALL(destroy(mark)); }

hipError_t hipEventRecord(event *mark, stream *queue) {
    return TWE_CALL((clock_gettime(CLOCK_MONOTONIC, mark), is_capturing(queue) ? check_waitable(queue) : hipSuccess));
}

hipError_t hipEventSynchronize(event *mark) { return TWE_CALL(mark ? check_waitable(NULL) : hipErrorInvalidHandle); }

static hipError_t measure(float *milliseconds, const event *start, const event *stop) {
    *milliseconds = 1e3F * (float)(stop->tv_sec - start->tv_sec) + 1e-6F * (float)(stop->tv_nsec - start->tv_nsec);
    return hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, event *start, event *stop) {
    return TWE_CALL(measure(milliseconds, start, stop));
}
