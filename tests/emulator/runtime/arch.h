/* The GPUs that can be emulated. These facts are stated apart from the generator's, so that a mistake shows. */
#ifndef TWE_ARCH_H
#define TWE_ARCH_H

#include <stdint.h>

typedef enum twe_family {
    TWE_CDNA1 = 1,
    TWE_CDNA2 = 2,
    TWE_CDNA3 = 4,
    TWE_CDNA4 = 8,
    TWE_RDNA2 = 16,
    TWE_RDNA3 = 32,
    TWE_RDNA4 = 64,
    TWE_CDNA5 = 128, /* it has RDNA's waves and WMMA, so it is not of TWE_CDNA */
    TWE_CDNA = TWE_CDNA1 | TWE_CDNA2 | TWE_CDNA3 | TWE_CDNA4
} twe_family;

typedef struct twe_arch {
    const char *prefix; /* of the names of its chips */
    twe_family family;
    int wave_size;
    uint32_t shared_bytes;
    uint32_t buffer_flags; /* the last dword of a buffer descriptor; on CDNA5, that dword's top four bits */
    int units;
} twe_arch;

/* `name` may go on after the chip's, as in "gfx90a:xnack-". Null if the chip is not known. */
const twe_arch *twe_find_arch(const char *name);

#endif
