/* Reads a code object's metadata: an ELF note in MessagePack, described in LLVM's "User Guide for AMDGPU Backend". */
#include "hip/code_object.h"

#include <elf.h>
#include <string.h>

#include "base/arith.h"
#include "common/abi/hardware_rows.h"

enum { NOTE_AMDGPU_METADATA = 32, NOTE_ALIGNMENT = 4, BLOCK_SIMDS = 4 };

typedef struct bytes {
    const unsigned char *at;
    size_t size;
} bytes;

static bool take(bytes *from, uint64_t size, bytes *taken) {
    if (size > from->size) return false;
    *taken = (bytes){from->at, (size_t)size};
    *from = (bytes){from->at + size, from->size - (size_t)size};
    return true;
}

static bool slice(bytes whole, uint64_t offset, uint64_t size, bytes *part) {
    return take(&whole, offset, part) && take(&whole, size, part);
}

static bool copy_from(bytes whole, uint64_t offset, void *to, size_t size) {
    bytes part;
    if (!slice(whole, offset, size, &part)) return false;
    memcpy(to, part.at, size);
    return true;
}

static bool find_in_notes(bytes notes, bytes *metadata) {
    Elf64_Nhdr note;
    for (uint64_t at = 0; copy_from(notes, at, &note, sizeof note);) {
        at += sizeof note + (uint64_t)twi_round_up(note.n_namesz, NOTE_ALIGNMENT);
        if (note.n_type == NOTE_AMDGPU_METADATA) return slice(notes, at, note.n_descsz, metadata);
        at += (uint64_t)twi_round_up(note.n_descsz, NOTE_ALIGNMENT);
    }
    return false;
}

static bool find_metadata(bytes file, bytes *metadata) {
    Elf64_Ehdr header;
    if (!copy_from(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
    for (uint64_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        bytes notes;
        if (!copy_from(file, header.e_phoff + i * sizeof segment, &segment, sizeof segment)) return false;
        if (segment.p_type == PT_NOTE && slice(file, segment.p_offset, segment.p_filesz, &notes) &&
            find_in_notes(notes, metadata))
            return true;
    }
    return false;
}

/* A MessagePack item, less the members of a map or an array, which follow it as items of their own. */
typedef struct item {
    bytes text;     /* of a string */
    int64_t number; /* of an unsigned integer, or else -1 */
} item;

enum { FIXMAP = 0x80, FIXSTR = 0xa0, NIL = 0xc0, TRUE = 0xc3, UINT8 = 0xcc, UINT32 = 0xce };
enum { STR8 = 0xd9, STR32 = 0xdb, ARRAY16 = 0xdc, MAP32 = 0xdf };

static bool take_number(bytes *from, unsigned size, int64_t *number) {
    bytes digits;
    if (!take(from, size, &digits)) return false;
    *number = 0;
    for (unsigned i = 0; i < size; i++) *number = *number * 256 + digits.at[i];
    return true;
}

/* False at the end, or at a kind of item that the metadata does not use. */
static bool take_item(bytes *from, item *next) {
    int64_t tag = 0, size = 0;
    *next = (item){.number = -1};
    if (!take_number(from, 1, &tag)) return false;
    if (tag < FIXMAP) next->number = tag;
    if (tag < FIXSTR || (tag >= NIL && tag <= TRUE)) return true;
    if (tag < NIL) return take(from, (uint64_t)(tag - FIXSTR), &next->text);
    if (tag >= UINT8 && tag <= UINT32) return take_number(from, 1U << (tag - UINT8), &next->number);
    if (tag >= STR8 && tag <= STR32)
        return take_number(from, 1U << (tag - STR8), &size) && take(from, (uint64_t)size, &next->text);
    return tag >= ARRAY16 && tag <= MAP32 && take_number(from, 2U << (tag & 1), &size);
}

enum { VECTOR, ACCUMULATOR, SCALAR, SHARED, SCRATCH, SPILLS, THREADS, FIGURES };

#define KEY(text) \
    { (const unsigned char *)(text), sizeof(text) - 1 }

static const bytes keys[FIGURES] = {
    [VECTOR] = KEY(".vgpr_count"),
    [ACCUMULATOR] = KEY(".agpr_count"),
    [SCALAR] = KEY(".sgpr_count"),
    [SHARED] = KEY(".group_segment_fixed_size"),
    [SCRATCH] = KEY(".private_segment_fixed_size"),
    [SPILLS] = KEY(".vgpr_spill_count"),
    [THREADS] = KEY(".max_flat_workgroup_size"),
};

static void read_figures(bytes metadata, int64_t figures[FIGURES]) {
    item value;
    for (bytes key = {0}; take_item(&metadata, &value); key = value.text) {
        if (value.number < 0 || !key.at) continue;
        for (int i = 0; i < FIGURES; i++)
            if (keys[i].size == key.size && memcmp(keys[i].at, key.at, key.size) == 0)
                figures[i] = twi_max(figures[i], value.number);
    }
}

static const twi_amd_row *find_arch(const char *name) {
    for (size_t i = 0; i < twi_amd_row_count; i++)
        if (strcmp(twi_amd_rows[i].arch, name) == 0) return &twi_amd_rows[i];
    return NULL;
}

/* A block spreads over four SIMDs and uses their LDS: one compute unit on CDNA, and two on RDNA. */
static int64_t occupancy(const twi_arch *arch, const twi_amd_row *row, const int64_t figures[FIGURES]) {
    const int64_t registers = twi_round_up(twi_max(figures[VECTOR], 1), row->register_granule);
    const int64_t by_registers = twi_min(row->simd_registers / registers, row->max_waves);
    if (figures[SHARED] == 0) return by_registers;
    const int64_t blocks = (int64_t)arch->shared_bytes * BLOCK_SIMDS / row->simds / figures[SHARED];
    return twi_min(by_registers, twi_ceil_div(blocks * twi_ceil_div(figures[THREADS], arch->wave_size), BLOCK_SIMDS));
}

void twi_hip_resources(const tw_instance *instance, tw_instance_resources *resources) {
    const twi_amd_row *row = find_arch(instance->arch->name);
    bytes metadata;
    if (!row || !instance->code) return;
    if (!find_metadata((bytes){instance->code, (size_t)(instance->code_end - instance->code)}, &metadata)) return;
    int64_t figures[FIGURES] = {0};
    read_figures(metadata, figures);
    if (figures[THREADS] == 0) return;

    /* Where the two kinds share a file, .vgpr_count is their sum; on CDNA 1 it is the larger. */
    resources->vector_registers = figures[VECTOR] - (row->accumulator_file ? 0 : figures[ACCUMULATOR]);
    resources->accumulator_registers = figures[ACCUMULATOR];
    resources->scalar_registers = figures[SCALAR];
    resources->shared_bytes = figures[SHARED];
    resources->scratch_bytes = figures[SCRATCH];
    resources->spills = figures[SPILLS];
    resources->occupancy = occupancy(instance->arch, row, figures);
}
