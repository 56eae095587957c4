/* What the builtins see of the running launch. A lane runs alone until it needs the rest of its wave or block. */
#ifndef TWE_WAVE_H
#define TWE_WAVE_H

#include "launch.h"

typedef struct twe_position {
    const twe_launch *launch;
    uint32_t block[3];
    int thread;
} twe_position;

extern twe_position twe_now;

/* Something that the lanes of a wave do together. `operands` has each lane's, or null for a lane that is not there. */
typedef struct twe_wave_op {
    void (*execute)(const struct twe_wave_op *op, void *const operands[]);
    bool needs_every_lane; /* it then waits for lanes that took another branch */
} twe_wave_op;

/* Returns once the op has been executed for the lanes that reach it. */
void twe_join_wave(const twe_wave_op *op, void *operands);

/* Prints the fault with its place in the kernel, and ends the launch. */
_Noreturn void twe_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
