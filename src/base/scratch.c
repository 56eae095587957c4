#include "base/scratch.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { SLOTS = 1024, SLOTS_PER_CPU = 2 }; /* a ranged run holds one for its route and one for its kernel */

/* A page takes no memory until it is used. */
static _Alignas(TWI_SCRATCH_ALIGNMENT) char slots[SLOTS][TWI_SCRATCH_BYTES];
static struct { _Alignas(TWI_SCRATCH_ALIGNMENT) atomic_bool is_taken; } flags[SLOTS];

/* Each CPU starts at its own slots, which are in its caches. The heap serves only when every slot is taken. */
void *twi_borrow_scratch(void) {
    for (;; sched_yield()) {
        const unsigned first = SLOTS_PER_CPU * (unsigned)sched_getcpu();
        for (unsigned i = 0; i < SLOTS; i++) {
            const unsigned slot = (first + i) % SLOTS;
            if (!atomic_exchange_explicit(&flags[slot].is_taken, true, memory_order_acquire)) return slots[slot];
        }
        void *memory = aligned_alloc(TWI_SCRATCH_ALIGNMENT, TWI_SCRATCH_BYTES);
        if (memory) return memory;
    }
}

void twi_return_scratch(void *const *memory) {
    const uintptr_t slot = ((uintptr_t)*memory - (uintptr_t)slots) / TWI_SCRATCH_BYTES;
    if (slot < SLOTS) atomic_store_explicit(&flags[slot].is_taken, false, memory_order_release);
    else free(*memory);
}
