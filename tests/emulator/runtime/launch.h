/* Runs a grid, one block at a time and one wave at a time. */
#ifndef TWE_LAUNCH_H
#define TWE_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>

#include "arch.h"

enum { TWE_MAX_THREADS = 1024, TWE_MAX_WAVE_SIZE = 64, TWE_MAX_ARGUMENT_BYTES = 4096 };

typedef struct twe_span {
    uintptr_t start;
    size_t bytes;
} twe_span;

static inline bool twe_span_holds(twe_span span, uintptr_t address) { return address - span.start < span.bytes; }

typedef struct twe_kernel {
    char name[256];
    void *entry;
    twe_span image;  /* the shared object that holds it */
    twe_span shared; /* that object's zero-initialised statics */
} twe_kernel;

/* On x86-64 every struct of over 16 bytes is passed on the stack, so this one can stand for any kernel's argument. */
typedef struct twe_arguments {
    _Alignas(16) unsigned char bytes[TWE_MAX_ARGUMENT_BYTES];
} twe_arguments;

typedef struct twe_launch {
    const twe_kernel *kernel;
    const twe_arch *arch;
    uint32_t grid[3];
    uint32_t threads;
    uint32_t shared_bytes; /* dynamic */
    twe_arguments arguments;
} twe_launch;

/* Returns false after printing the fault. Only one thread may be in it at a time. */
bool twe_run(const twe_launch *launch);

#endif
