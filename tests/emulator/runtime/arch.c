#include "arch.h"

#include <string.h>

static const twe_arch arches[] = {
    {"gfx908", TWE_CDNA1, 64, 64 * 1024, 0x00020000, 120}, {"gfx90a", TWE_CDNA2, 64, 64 * 1024, 0x00020000, 104},
    {"gfx942", TWE_CDNA3, 64, 64 * 1024, 0x00020000, 304}, {"gfx950", TWE_CDNA4, 64, 160 * 1024, 0x00020000, 256},
    {"gfx103", TWE_RDNA2, 32, 64 * 1024, 0x31014000, 80},  {"gfx110", TWE_RDNA3, 32, 64 * 1024, 0x31004000, 96},
    {"gfx115", TWE_RDNA3, 32, 64 * 1024, 0x31004000, 40},  {"gfx120", TWE_RDNA4, 32, 64 * 1024, 0x31004000, 64},
    {"gfx1250", TWE_CDNA5, 32, 320 * 1024, 0, 256},
};

const twe_arch *twe_find_arch(const char *name) {
    for (size_t i = 0; i < sizeof arches / sizeof *arches; i++)
        if (strncmp(name, arches[i].prefix, strlen(arches[i].prefix)) == 0) return &arches[i];
    return NULL;
}
