#include "fiber.h"

#include <sanitizer/asan_interface.h>
#include <stddef.h>

#include "memory.h"

enum { SAVED_REGISTERS = 6, CACHE_LINE = 64, CACHE_COLOURS = 1021 };

uintptr_t twe_stacks;

__asm__(".text\n"
        ".globl twe_fiber_switch\n"
        ".hidden twe_fiber_switch\n"
        "twe_fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n");

static char *stack_bottom(int stack) {
    if (!twe_stacks) twe_stacks = (uintptr_t)twe_reserve((size_t)TWE_MAX_FIBERS * TWE_STACK_BYTES);
    return (char *)twe_stacks + (size_t)stack * TWE_STACK_BYTES;
}

twe_fiber twe_fiber_create(int stack, void (*start)(void)) {
    /* Staggered, or the same frame of every lane would fall in the same cache sets. */
    const size_t stagger = (size_t)stack * 37 % CACHE_COLOURS * CACHE_LINE;
    void **top = (void **)(stack_bottom(stack) + TWE_STACK_BYTES - stagger);
    *--top = NULL; /* the return address of `start`, at which backtraces end */
    *--top = (void *)start;
    for (int i = 0; i < SAVED_REGISTERS; i++) *--top = NULL;
    return (twe_fiber){top};
}

void twe_fiber_abandon(int stack) { __asan_unpoison_memory_region(stack_bottom(stack), TWE_STACK_BYTES); }
