/* What a back end provides. Each function that fails has set the error text. */
#ifndef TWI_BACKEND_BACKEND_H
#define TWI_BACKEND_BACKEND_H

#include <tilewright/base.h>

#include "common/abi/row.h"

enum { TWI_MAX_DEVICE_ARCHES = 4, TWI_MAX_ORDINALS = 64 };

/* The facts about a device that support checks and cost models use. */
typedef struct twi_target {
    char model[128];

    /* The arches whose code it runs, best first, ending with an empty name if there is room. A CPU uses all of those
     * that are built, and a GPU the first. */
    char arches[TWI_MAX_DEVICE_ARCHES][24];
    const twi_arch *best_built; /* the first of them that this build has */

    int units;        /* compute units or multiprocessors; on the CPU, the plan's threads */
    int max_cluster;  /* CUDA: the most blocks that are sure to be scheduled together; 0 if only `units` limits it */
    int chiplets;     /* 0 if the driver does not say, and then the arch's figure is used; likewise the rest */
    int shared_bytes; /* the most that a block can have */
    int64_t l1_bytes, l2_bytes; /* of one CPU core */
    int64_t cache_bytes;        /* the last level */
    int64_t memory_bytes;
    double clock_hz;
    double figures[TWI_FIGURES]; /* a device has the shipped ones, and a plan's copy may have calibrated ones */
} twi_target;

/* An instance's loaded code. */
typedef struct twi_code {
    void *module;
    void *kernel[TWI_MAX_ENTRY_POINTS];
} twi_code;

/* A kernel takes one argument: a struct, by value. */
typedef struct twi_dispatch {
    void *kernel;
    uint32_t grid[3];
    uint32_t threads;
    uint32_t shared_bytes; /* dynamic */
    uint32_t cluster;      /* CUDA: blocks in a cluster, along x; 0 leaves it to the kernel */
    bool overlap;          /* CUDA: may start before the stream's previous kernel ends, and waits for it itself */
    const void *arguments;
    size_t argument_bytes;
} twi_dispatch;

/* The functions after `leave` are called only between `enter` and `leave`. None of them disturbs the capture of a
 * stream that it is not given, on this thread or any other. */
typedef struct twi_backend {
    const char *name; /* "cpu", "hip", "cuda" */

    /* Loads the driver on first use. TW_ERROR_NO_DEVICE says what is missing. */
    tw_status (*count)(int *count);

    /* Fills a zeroed `target` without creating a context. */
    tw_status (*describe)(int ordinal, twi_target *target);

    /* Null if an open device holds nothing. */
    tw_status (*open)(int ordinal);
    void (*close)(int ordinal);

    /* Null on the CPU. Makes the device current on this thread, and puts back what was. */
    tw_status (*enter)(int ordinal, intptr_t *previous);
    void (*leave)(int ordinal, intptr_t previous);

    /* May be null. Narrows `target` to the part of the device that runs the work of `stream`. */
    void (*narrow)(void *stream, twi_target *target);

    tw_status (*alloc)(size_t bytes, void **memory);
    void (*free)(void *memory);

    /* Queued on `stream`. Either side may be host memory, which must stay as it is until `synchronize`. */
    tw_status (*copy)(void *to, const void *from, size_t bytes, void *stream);
    tw_status (*synchronize)(void *stream);

    /* Null on the CPU. A stream made here does not synchronize with the default one. */
    bool (*is_capturing)(void *stream);
    tw_status (*stream_create)(void **stream);
    void (*stream_destroy)(void *stream);

    tw_status (*event_create)(void **event);
    tw_status (*event_record)(void *event, void *stream);
    tw_status (*event_elapsed)(void *start, void *stop, double *seconds); /* waits for `stop` */
    void (*event_destroy)(void *event);

    /* Null on the CPU. A failed `load` leaves nothing loaded, and anything in `code`. `launch` gives
     * TW_ERROR_UNSUPPORTED, and queues nothing, for a shape that it cannot run. */
    tw_status (*load)(int ordinal, const struct tw_instance *instance, twi_code *code);
    void (*unload)(const twi_code *code);
    tw_status (*launch)(const twi_dispatch *dispatch, void *stream);
} twi_backend;

extern const twi_backend twi_cpu_backend, twi_hip_backend, twi_cuda_backend;

#endif
