/* CDNA 4's transposing LDS reads. Each 16 lanes read a matrix of 16 columns, eight bytes each in row-major order, and
 * each of them gets one column. */
#include "../device/builtins.h"
#include "memory.h"
#include "wave.h"

enum { GROUP_LANES = 16, LANE_BYTES = 8 };

typedef struct transposition {
    int element_bytes;
    unsigned char read[LANE_BYTES], column[LANE_BYTES];
} transposition;

static void transpose(const twe_wave_op *op, void *const operands[]) {
    (void)op;
    transposition *const *lanes = (transposition *const *)operands;
    const int element = lanes[0]->element_bytes;
    for (int lane = 0; lane < TWE_MAX_WAVE_SIZE; lane++) {
        const int column = lane % GROUP_LANES;
        for (int byte = 0; byte < LANE_BYTES; byte++) {
            const int in_matrix = (byte / element * GROUP_LANES + column) * element + byte % element;
            lanes[lane]->column[byte] = lanes[lane - column + in_matrix / LANE_BYTES]->read[in_matrix % LANE_BYTES];
        }
    }
}

static void read_transposed(const void *from, int element_bytes, void *column) {
    static const twe_wave_op op = {transpose, true};
    transposition self = {.element_bytes = element_bytes};
    if (twe_now.launch->arch->family != TWE_CDNA4) twe_fault("this arch has no transposing reads");
    if ((uintptr_t)from % LANE_BYTES) twe_fault("a transposing read is not aligned to %d bytes", LANE_BYTES);
    twe_on_loadN((uintptr_t)from, LANE_BYTES);
    __builtin_memcpy(self.read, from, LANE_BYTES);
    twe_join_wave(&op, &self);
    __builtin_memcpy(column, self.column, LANE_BYTES);
}

twe_i16x4 __builtin_amdgcn_ds_read_tr16_b64_v4i16(twe_i16x4 *from) {
    twe_i16x4 column;
    read_transposed(from, 2, &column);
    return column;
}

twe_i32x2 __builtin_amdgcn_ds_read_tr8_b64_v2i32(twe_i32x2 *from) {
    twe_i32x2 column;
    read_transposed(from, 1, &column);
    return column;
}
