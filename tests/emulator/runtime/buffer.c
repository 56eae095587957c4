/* Buffer loads and stores. Where chips or their documents disagree, an access that could tell is a fault. */
#include "../device/builtins.h"
#include "fetch.h"
#include "memory.h"
#include "wave.h"

enum { DWORD = 4, STRIDE_SHIFT = 16, BASE_HIGH_MASK = 0xffff };

__amdgpu_buffer_rsrc_t __builtin_amdgcn_make_buffer_rsrc(void *base, short stride, long long records, int flags) {
    if (records < INT32_MIN || records > UINT32_MAX) twe_fault("a buffer's size of %lld needs over 32 bits", records);
    const uintptr_t address = (uintptr_t)base;
    const unsigned high = (unsigned)(address >> 32 & BASE_HIGH_MASK) | (unsigned)stride << STRIDE_SHIFT;
    return (twe_u32x4){(unsigned)address, high, (unsigned)records, (unsigned)flags};
}

static void check_form(twe_u32x4 buffer, uint32_t voffset, uint32_t soffset, size_t bytes, bool is_write) {
    const twe_arch *arch = twe_now.launch->arch;
    if (buffer[3] != arch->buffer_flags)
        twe_fault("a buffer's flags are %#x; this arch needs %#x", buffer[3], arch->buffer_flags);
    if (buffer[1] >> STRIDE_SHIFT) twe_fault("a buffer has a stride or is swizzled, which is not emulated");
    if ((uint64_t)voffset + bytes - 1 > UINT32_MAX)
        twe_fault("%zu bytes at buffer offset %d wrap around 32 bits", bytes, (int)voffset);
    if (is_write && bytes > 2 * DWORD && soffset != 0 && arch->family & (TWE_CDNA3 | TWE_CDNA4))
        twe_fault("a wide buffer store has a scalar offset, with which its data can be corrupted on this arch");
}

/* Each dword is checked alone and must fit whole, so a prefix of the access is in range. */
static size_t bytes_in_range(uint64_t offset, size_t bytes, uint32_t records) {
    if (offset + bytes <= records) return bytes;
    return offset < records ? (records - offset) / DWORD * DWORD : 0;
}

/* Gives the address of the access, and cuts `*bytes` to the part that happens. */
static void *resolve(twe_u32x4 buffer, uint32_t voffset, uint32_t soffset, size_t *bytes, bool is_write) {
    check_form(buffer, voffset, soffset, *bytes, is_write);
    const uint64_t offset = (uint64_t)voffset + soffset;
    if (bytes_in_range(voffset, *bytes, buffer[2]) != bytes_in_range(offset, *bytes, buffer[2]))
        twe_fault("whether buffer offset %u is within %u bytes depends on the scalar offset %u, which only some chips "
                  "count",
                  voffset, buffer[2], soffset);
    if (twe_now.launch->arch->family == TWE_CDNA5 && offset < buffer[2] && offset + *bytes > buffer[2])
        twe_fault("an access crosses the end of its buffer, where this arch also drops dwords that fit");
    *bytes = bytes_in_range(offset, *bytes, buffer[2]);
    const uintptr_t address = ((uintptr_t)buffer[1] << 32 | buffer[0]) + offset;
    if (*bytes > 0) twe_check_global(address, *bytes, is_write);
    return (void *)address;
}

#define DEFINE_ACCESS(width, type)                                                                                    \
    type __builtin_amdgcn_raw_buffer_load_##width(twe_u32x4 buffer, int voffset, int soffset, int aux) {              \
        (void)aux;                                                                                                    \
        type value = 0;                                                                                               \
        size_t bytes = sizeof value;                                                                                  \
        const void *from = resolve(buffer, (uint32_t)voffset, (uint32_t)soffset, &bytes, false);                      \
        COPY(&value, from, bytes, sizeof value);                                                                      \
        return value;                                                                                                 \
    }                                                                                                                 \
    void __builtin_amdgcn_raw_buffer_store_##width(type value, twe_u32x4 buffer, int voffset, int soffset, int aux) { \
        (void)aux;                                                                                                    \
        size_t bytes = sizeof value;                                                                                  \
        void *to = resolve(buffer, (uint32_t)voffset, (uint32_t)soffset, &bytes, true);                               \
        COPY(to, &value, bytes, sizeof value);                                                                        \
    }

/* A copy of constant size is a single move, where the sanitizer's memcpy would be a slow call. */
#define COPY(to, from, bytes, usual) \
    ((bytes) == (usual) ? __builtin_memcpy(to, from, usual) : (bytes) ? __builtin_memcpy(to, from, bytes) : NULL)

TWE_BUFFER_WIDTHS(DEFINE_ACCESS)

/* What is out of range is written to LDS as zeros. */
void __builtin_amdgcn_raw_ptr_buffer_load_lds(twe_u32x4 buffer, void *to, int bytes, int voffset, int soffset,
                                              int immediate, int aux) {
    if (bytes != TWE_FETCH_BYTES || immediate) twe_fault("loads into LDS are emulated for 16 bytes and no immediate");
    const twe_u32x4 data = __builtin_amdgcn_raw_buffer_load_b128(buffer, voffset, soffset, aux);
    twe_start_fetch(to, &data);
}
