#include "fetch.h"

#include "../device/builtins.h"
#include "memory.h"
#include "shared.h"
#include "wave.h"

enum { MAX_IN_FLIGHT = 64 };

typedef struct fetch {
    void *to;
    unsigned char data[TWE_FETCH_BYTES];
} fetch;

/* Loads complete in order. Other loads count in a wait too, but that can only make more of these complete. */
static fetch in_flight[TWE_MAX_THREADS][MAX_IN_FLIGHT];
static unsigned started[TWE_MAX_THREADS], landed[TWE_MAX_THREADS];

static void land_all_but(unsigned count) {
    const int self = twe_now.thread;
    while (started[self] - landed[self] > count) {
        const fetch *oldest = &in_flight[self][landed[self]++ % MAX_IN_FLIGHT];
        __builtin_memcpy(oldest->to, oldest->data, TWE_FETCH_BYTES);
        twe_shared_end_write((uintptr_t)oldest->to, TWE_FETCH_BYTES);
    }
}

void twe_start_fetch(void *wave_base, const void *data) {
    const int self = twe_now.thread, base = (int)(uintptr_t)wave_base;
    if (twe_now.launch->arch->family != TWE_CDNA4) twe_fault("this arch has no 16-byte loads into LDS");
    if (__builtin_amdgcn_readfirstlane(base) != base) twe_fault("a load into LDS needs one address for the whole wave");
    land_all_but(MAX_IN_FLIGHT - 1);
    fetch *newest = &in_flight[self][started[self]++ % MAX_IN_FLIGHT];
    newest->to = (char *)wave_base + self % twe_now.launch->arch->wave_size * TWE_FETCH_BYTES;
    __builtin_memcpy(newest->data, data, TWE_FETCH_BYTES);
    twe_on_storeN((uintptr_t)newest->to, TWE_FETCH_BYTES);
    twe_shared_begin_write((uintptr_t)newest->to, TWE_FETCH_BYTES);
}

/* On CDNA, vmcnt is bits 3:0 and 15:14, and lgkmcnt is bits 11:8. */
void __builtin_amdgcn_s_waitcnt(int counts) {
    if (!(twe_now.launch->arch->family & TWE_CDNA)) twe_fault("RDNA's s_waitcnt is not emulated");
    land_all_but((counts & 0xf) | (counts >> 14 & 3) << 4);
    if ((counts >> 8 & 0xf) == 0) twe_shared_release();
    __builtin_amdgcn_wave_barrier();
}

void twe_fetch_start_block(void) {
    for (unsigned thread = 0; thread < twe_now.launch->threads; thread++) landed[thread] = started[thread];
}

void twe_fetch_end_thread(void) {
    if (started[twe_now.thread] != landed[twe_now.thread]) twe_fault("it ends with a load into LDS in flight");
}
