/* How a kernel overlaps its neighbours in the stream, and what it tells the caches about the data that it streams. On
 * a GPU that lacks an instruction, the function does without. */
#ifndef TWK_COMMON_STREAM_H
#define TWK_COMMON_STREAM_H

#include "common/gpu.h"

/* A kernel that was launched to overlap the stream's previous one calls this before it reads or writes a tensor. */
TWK_FN void twk_grid_dependency_wait(void) {
#if defined(TWK_CUDA) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Once a thread of every block has called this, such a kernel may start, and run as far as its wait. */
TWK_FN void twk_launch_dependent_grids(void) {
#if defined(TWK_CUDA) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* L2 is coherent, so this is safe even while the previous kernel writes there. */
TWK_FN void twk_prefetch_l2(const void *address) {
#ifdef TWK_CUDA
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#else
    (void)address;
#endif
}

/* For data that is read once, and should push nothing else out of L1. */
TWK_FN twk_u32x4 twk_load_once(const void *address) {
#ifdef TWK_CUDA
    twk_u32x4 x;
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "l"(address));
    return x;
#else
    return __builtin_nontemporal_load((const twk_u32x4 *)address);
#endif
}

#endif
