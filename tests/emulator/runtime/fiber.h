/* Fibers: one for each GPU thread. A switch saves six registers, where swapcontext would make a system call. */
#ifndef TWE_FIBER_H
#define TWE_FIBER_H

#include <stdbool.h>
#include <stdint.h>

enum { TWE_MAX_FIBERS = 1025, TWE_STACK_BYTES = 1 << 20 };

typedef struct twe_fiber {
    void *stack_pointer;
} twe_fiber;

extern uintptr_t twe_stacks;

static inline bool twe_is_on_stack(uintptr_t address) {
    return address - twe_stacks < (uintptr_t)TWE_MAX_FIBERS * TWE_STACK_BYTES;
}

/* A fiber on the stack numbered `stack`. `start` must not return. */
twe_fiber twe_fiber_create(int stack, void (*start)(void));

void twe_fiber_switch(twe_fiber *from, const twe_fiber *to);

/* Clears what AddressSanitizer knows of the frames that an unfinished fiber left on its stack. */
void twe_fiber_abandon(int stack);

#endif
