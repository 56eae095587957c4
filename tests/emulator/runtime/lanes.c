/* A thread's place in the grid, exchanges between lanes, and the instructions that work within one lane. */
#include <math.h>

#include "../device/builtins.h"
#include "formats.h"
#include "wave.h"

#define DEFINE_AXIS(axis, index)                                                                                       \
    unsigned __builtin_amdgcn_workitem_id_##axis(void) { return (index) == 0 ? (unsigned)twe_now.thread : 0; }         \
    unsigned __builtin_amdgcn_workgroup_id_##axis(void) { return twe_now.block[index]; }                               \
    unsigned short __builtin_amdgcn_workgroup_size_##axis(void) { return (index) == 0 ? twe_now.launch->threads : 1; } \
    unsigned __builtin_amdgcn_grid_size_##axis(void) {                                                                 \
        return twe_now.launch->grid[index] * __builtin_amdgcn_workgroup_size_##axis();                                 \
    }
DEFINE_AXIS(x, 0)
DEFINE_AXIS(y, 1)
DEFINE_AXIS(z, 2)

unsigned __builtin_amdgcn_wavefrontsize(void) { return (unsigned)twe_now.launch->arch->wave_size; }

static void do_nothing(const twe_wave_op *op, void *const operands[]) { (void)op, (void)operands; }

void __builtin_amdgcn_wave_barrier(void) {
    static const twe_wave_op op = {do_nothing, false};
    twe_join_wave(&op, NULL);
}

enum { FIRST_LANE = -1 };

typedef struct exchange {
    int given, source, taken;
} exchange;

static void exchange_values(const twe_wave_op *op, void *const operands[]) {
    (void)op;
    int first = 0;
    while (!operands[first]) first++;
    for (int lane = first; lane < TWE_MAX_WAVE_SIZE; lane++) {
        exchange *self = operands[lane];
        if (!self) continue;
        const exchange *source = operands[self->source == FIRST_LANE ? first : self->source];
        self->taken = source ? source->given : 0;
    }
}

static int take_from_lane(int source, int value) {
    static const twe_wave_op op = {exchange_values, false};
    exchange operands = {.given = value, .source = source};
    twe_join_wave(&op, &operands);
    return operands.taken;
}

int __builtin_amdgcn_readfirstlane(int value) { return take_from_lane(FIRST_LANE, value); }

int __builtin_amdgcn_readlane(int value, int lane) {
    return take_from_lane(lane & (twe_now.launch->arch->wave_size - 1), value);
}

int __builtin_amdgcn_ds_bpermute(int byte_address, int value) {
    return __builtin_amdgcn_readlane(value, byte_address >> 2);
}

/* Selectors 0 to 7 pick a byte, 8 to 11 repeat the sign of a 16-bit half, 12 gives 0 and the rest 0xff. */
static unsigned select_byte(uint64_t bytes, unsigned selector) {
    if (selector < 8) return bytes >> 8 * selector & 0xff;
    if (selector < 12) return bytes >> (16 * (selector - 8) + 15) & 1 ? 0xff : 0;
    return selector == 12 ? 0 : 0xff;
}

unsigned __builtin_amdgcn_perm(unsigned high, unsigned low, unsigned selectors) {
    unsigned result = 0;
    for (int shift = 0; shift < 32; shift += 8)
        result |= select_byte((uint64_t)high << 32 | low, selectors >> shift & 0xff) << shift;
    return result;
}

float __builtin_amdgcn_fdot2(twe_f16x2 a, twe_f16x2 b, float sum, bool clamp) {
    if (clamp) twe_fault("the clamping of fdot2 is not emulated");
    const bool flush = twe_now.launch->arch->family == TWE_CDNA2;
    double inputs[] = {(float)a[0], (float)b[0], (float)a[1], (float)b[1]}, result = sum;
    if (flush) twe_flush_denormals(TWE_F16, inputs, 4), twe_flush_denormals(TWE_F32, &result, 1);
    result += inputs[0] * inputs[1] + inputs[2] * inputs[3];
    return (float)result;
}

static int byte_of(int word, int shift, bool is_signed) {
    return is_signed ? (int8_t)(word >> shift) : word >> shift & 0xff;
}

int __builtin_amdgcn_sudot4(bool a_signed, int a, bool b_signed, int b, int sum, bool clamp) {
    if (clamp) twe_fault("the clamping of dot4 is not emulated");
    unsigned result = (unsigned)sum;
    for (int shift = 0; shift < 32; shift += 8)
        result += (unsigned)(byte_of(a, shift, a_signed) * byte_of(b, shift, b_signed));
    return (int)result;
}

int __builtin_amdgcn_sdot4(int a, int b, int sum, bool clamp) {
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, clamp);
}

/* The transcendental unit flushes denormal inputs and results. */
static float flushed(float x) { return fpclassify(x) == FP_SUBNORMAL ? copysignf(0, x) : x; }

float __builtin_amdgcn_exp2f(float x) { return flushed(exp2f(flushed(x))); }
float __builtin_amdgcn_logf(float x) { return log2f(flushed(x)); }
float __builtin_amdgcn_rcpf(float x) { return flushed(1 / flushed(x)); }
