#include "fold/typical.h"

#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"

enum { VECTOR_BYTES = 16, GAP = 16 /* in elements, before a stride that does not continue the one before */ };

static bool is_whole_vectors(const twi_folded *folded, int tensor, int64_t elements) {
    return twi_bytes_of(folded->dtype[tensor], twi_abs(elements) % VECTOR_BYTES) % VECTOR_BYTES == 0;
}

static int64_t typical_length(const twi_folded *folded, const twi_mode *mode, twi_likeness likeness) {
    if (mode->length <= 2 || likeness == TWI_BY_LAYOUT) return twi_min(mode->length, 2);
    const int64_t rounded = INT64_C(2) << (63 - __builtin_clzll((uint64_t)mode->length - 1));
    for (int t = 0; likeness == TWI_BY_ALIGNMENT && t < TWK_TENSORS; t++)
        if (twi_abs(mode->stride[t]) == 1 && mode->length < rounded && !is_whole_vectors(folded, t, mode->length))
            return rounded - 1;
    return rounded;
}

static void set_strides(const twi_folded *folded, int tensor, twi_likeness likeness, twi_folded *typical) {
    const twi_mode *modes = folded->modes;
    int order[TWI_MAX_FOLDED_MODES], count = 0;
    for (int i = 0; i < twi_mode_count(folded); i++) {
        const int64_t size = twi_abs(modes[i].stride[tensor]);
        if (size == 0) continue;
        int at = count++;
        for (; at > 0 && twi_abs(modes[order[at - 1]].stride[tensor]) > size; at--) order[at] = order[at - 1];
        order[at] = i;
    }
    uint64_t end = 1, typical_end = 1;
    for (int i = 0; i < count; i++) {
        const int64_t stride = modes[order[i]].stride[tensor];
        uint64_t size = typical_end;
        if ((uint64_t)twi_abs(stride) != end)
            size += GAP - size % GAP + (likeness == TWI_BY_ALIGNMENT && !is_whole_vectors(folded, tensor, stride));
        typical->modes[order[i]].stride[tensor] = (int64_t)(stride < 0 ? 0 - size : size);
        end = (uint64_t)twi_abs(stride) * (uint64_t)modes[order[i]].length;
        typical_end = size * (uint64_t)typical->modes[order[i]].length;
    }
}

uint64_t twi_hash_words(const void *bytes, size_t length) {
    uint64_t hash = 0;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = ((hash << 5 | hash >> 59) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash ^ hash >> 32;
}

uint64_t twi_typify(const twi_folded *folded, twi_likeness likeness, twi_folded *typical) {
    memcpy(typical, folded, offsetof(twi_folded, modes));
    for (twi_group *group = typical->group; group < typical->group + TWI_GROUPS; group++) {
        uint64_t size = 1;
        for (int i = group->first; i < group->first + group->count; i++) {
            typical->modes[i] = (twi_mode){.length = typical_length(folded, &folded->modes[i], likeness)};
            size *= (uint64_t)typical->modes[i].length;
        }
        group->size = (int64_t)size;
    }
    for (int t = 0; t < TWK_TENSORS; t++)
        if (folded->dtype[t]) set_strides(folded, t, likeness, typical);
    return twi_hash_words(typical, offsetof(twi_folded, modes) + (size_t)twi_mode_count(folded) * sizeof(twi_mode));
}
