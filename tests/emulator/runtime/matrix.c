/* MFMA and WMMA. Products are summed in double precision and rounded once. */
#include "../device/builtins.h"
#include "layouts.h"
#include "wave.h"

enum { MAX_SIZE = 32, MAX_K = 64, MAX_PER_LANE = 16, MAX_ELEMENTS = TWE_MAX_WAVE_SIZE * MAX_PER_LANE };

/* For each element of the wave's registers, lane after lane, its place in a row-major matrix with `size` columns. */
typedef struct placement {
    int per_lane, count;
    uint16_t place[MAX_ELEMENTS];
} placement;

typedef struct instruction {
    twe_wave_op op;
    const char *name;
    unsigned families;
    twe_format b_format;
    twe_shape shape;
    placement *inputs, *results; /* filled on first use */
} instruction;

typedef struct operands {
    const void *a, *b;
    void *c;
    bool a_unsigned, b_unsigned;
} operands;

/* An operand's registers for the whole wave. No lane has more than 64 bytes of one. */
typedef struct registers {
    _Alignas(64) unsigned char bytes[TWE_MAX_WAVE_SIZE * 64];
} registers;

static void place(placement *out, const twe_shape *shape, int per_lane, int (*row_of)(const twe_shape *, int, int)) {
    out->per_lane = per_lane;
    out->count = per_lane * twe_now.launch->arch->wave_size;
    for (int i = 0; i < out->count; i++) {
        const int lane = i / per_lane;
        out->place[i] = (uint16_t)(row_of(shape, lane, i % per_lane) * shape->size + lane % shape->size);
    }
}

static void prepare(const instruction *self) {
    const twe_family family = twe_now.launch->arch->family;
    if (!(self->families & family)) twe_fault("this arch has no %s", self->name);
    if (self->inputs->count) return;
    twe_shape shape = self->shape;
    shape.family = family;
    place(self->inputs, &shape, twe_inputs_per_lane(&shape), twe_input_k);
    place(self->results, &shape, twe_results_per_lane(&shape), twe_result_row);
}

static inline void copy_registers(void *to, const void *from, int bytes) {
    switch (bytes) {
    case 4: __builtin_memcpy_inline(to, from, 4); break;
    case 8: __builtin_memcpy_inline(to, from, 8); break;
    case 16: __builtin_memcpy_inline(to, from, 16); break;
    case 32: __builtin_memcpy_inline(to, from, 32); break;
    default: __builtin_memcpy_inline(to, from, 64);
    }
}

static bool flushes_denormals(const instruction *self) {
    const twe_format input = self->shape.input;
    return twe_now.launch->arch->family == TWE_CDNA2 && (input == TWE_F16 || input == TWE_BF16);
}

static void to_matrix(const instruction *self, const placement *where, twe_format format, const registers *from,
                      double *matrix) {
    double values[MAX_ELEMENTS];
    twe_decode(format, from, where->count, values);
    if (flushes_denormals(self)) twe_flush_denormals(format, values, where->count);
    for (int i = 0; i < where->count; i++) matrix[where->place[i]] = values[i];
}

static void from_matrix(const instruction *self, const double *matrix, registers *to) {
    double values[MAX_ELEMENTS];
    for (int i = 0; i < self->results->count; i++) values[i] = matrix[self->results->place[i]];
    if (flushes_denormals(self)) twe_flush_denormals(self->shape.accumulator, values, self->results->count);
    twe_encode(self->shape.accumulator, values, self->results->count, to);
}

typedef double row_part __attribute__((vector_size(16 * sizeof(double)), aligned(8)));

/* A is stored as K x M. */
static void multiply_add(const twe_shape *shape, const double *a, const double *b, double *d) {
    const int size = shape->size;
    for (int row = 0; row < size; row++)
        for (int column = 0; column < size; column += 16) {
            row_part sum = *(row_part *)&d[row * size + column];
            for (int k = 0; k < shape->k; k++) sum += a[k * size + row] * *(const row_part *)&b[k * size + column];
            *(row_part *)&d[row * size + column] = sum;
        }
}

static void check_repeated_halves(const instruction *self, const registers *input, int lane_bytes) {
    const size_t half = 16 * (size_t)lane_bytes;
    if (__builtin_memcmp(input->bytes, input->bytes + half, half) != 0)
        twe_fault("lanes l and l + 16 must give %s the same A and B", self->name);
}

static void multiply_registers(const instruction *self, const operands *options, const registers *a, const registers *b,
                               registers *c) {
    double a_matrix[MAX_K * MAX_SIZE], b_matrix[MAX_K * MAX_SIZE], d_matrix[MAX_SIZE * MAX_SIZE];
    to_matrix(self, self->inputs, options->a_unsigned ? TWE_U8 : self->shape.input, a, a_matrix);
    to_matrix(self, self->inputs, options->b_unsigned ? TWE_U8 : self->b_format, b, b_matrix);
    to_matrix(self, self->results, self->shape.accumulator, c, d_matrix);
    multiply_add(&self->shape, a_matrix, b_matrix, d_matrix);
    from_matrix(self, d_matrix, c);
}

static void execute(const twe_wave_op *op, void *const lane_operands[]) {
    const instruction *self = (const instruction *)op;
    const operands *const *lanes = (const operands *const *)lane_operands;
    prepare(self);
    const int wave_size = twe_now.launch->arch->wave_size;
    const int input_bytes = self->inputs->per_lane * twe_format_bytes(self->shape.input);
    const int result_bytes = self->results->per_lane * twe_format_bytes(self->shape.accumulator);
    registers a, b, c;
    for (int lane = 0; lane < wave_size; lane++) {
        copy_registers(a.bytes + lane * input_bytes, lanes[lane]->a, input_bytes);
        copy_registers(b.bytes + lane * input_bytes, lanes[lane]->b, input_bytes);
        copy_registers(c.bytes + lane * result_bytes, lanes[lane]->c, result_bytes);
    }
    if (twe_now.launch->arch->family == TWE_RDNA3) {
        check_repeated_halves(self, &a, input_bytes);
        check_repeated_halves(self, &b, input_bytes);
    }
    multiply_registers(self, lanes[0], &a, &b, &c);
    for (int lane = 0; lane < wave_size; lane++)
        copy_registers(lanes[lane]->c, c.bytes + lane * result_bytes, result_bytes);
}

#define JOIN(name, size, k, a_format, b_format, c_format, families, ...)                                  \
    static placement inputs, results;                                                                     \
    static const instruction self = {                                                                     \
        {execute, true}, #name,   families, TWE_##b_format, {0, size, k, TWE_##a_format, TWE_##c_format}, \
        &inputs,         &results};                                                                       \
    twe_join_wave(&self.op, &(operands){__VA_ARGS__})

#define MFMA(name, AB, C, ...)                                                                    \
    C __builtin_amdgcn_mfma_##name(AB a, AB b, C c, int cbsz, int abid, int blgp) {               \
        if (cbsz || abid || blgp) twe_fault("the broadcasts of mfma_%s are not emulated", #name); \
        JOIN(mfma_##name, __VA_ARGS__, .a = &a, .b = &b, .c = &c);                                \
        return c;                                                                                 \
    }
#define WMMA(name, AB, C, ...)                                     \
    C __builtin_amdgcn_wmma_##name(AB a, AB b, C c) {              \
        JOIN(wmma_##name, __VA_ARGS__, .a = &a, .b = &b, .c = &c); \
        return c;                                                  \
    }
/* RDNA3 gives a 16-bit result one half of a register, and leaves the other half as it was. */
#define WMMA_HALVES(name, AB, C, ...)                                   \
    C __builtin_amdgcn_wmma_##name(AB a, AB b, C c, bool high) {        \
        __auto_type halves = high ? c.odd : c.even;                     \
        JOIN(wmma_##name, __VA_ARGS__, .a = &a, .b = &b, .c = &halves); \
        if (high) c.odd = halves;                                       \
        else c.even = halves;                                           \
        return c;                                                       \
    }
#define WMMA_INTEGER(name, AB, C, ...)                                                          \
    C __builtin_amdgcn_wmma_##name(bool a_signed, AB a, bool b_signed, AB b, C c, bool clamp) { \
        if (clamp) twe_fault("the clamping of wmma_%s is not emulated", #name);                 \
        JOIN(wmma_##name, __VA_ARGS__, &a, &b, &c, !a_signed, !b_signed);                       \
        return c;                                                                               \
    }
#define PLAIN_WMMA(name, modifiers, ...)                                          \
    if (modifiers) twe_fault("the modifiers of wmma_%s are not emulated", #name); \
    JOIN(wmma_##name, __VA_ARGS__);                                               \
    return c
#define WMMA_SIGNS(name, AB, C, ...)                                                                          \
    C __builtin_amdgcn_wmma_##name(bool negate_a, AB a, bool negate_b, AB b, short c_sign, C c, bool reuse_a, \
                                   bool reuse_b) {                                                            \
        PLAIN_WMMA(name, negate_a || negate_b || c_sign || reuse_a || reuse_b, __VA_ARGS__, .a = &a, .b = &b, \
                   .c = &c);                                                                                  \
    }
#define WMMA_REUSE(name, AB, C, ...)                                                            \
    C __builtin_amdgcn_wmma_##name(AB a, AB b, short c_sign, C c, bool reuse_a, bool reuse_b) { \
        PLAIN_WMMA(name, c_sign || reuse_a || reuse_b, __VA_ARGS__, .a = &a, .b = &b, .c = &c); \
    }
#define WMMA_INTEGER_REUSE(name, AB, C, ...)                                                                    \
    C __builtin_amdgcn_wmma_##name(bool a_signed, AB a, bool b_signed, AB b, C c, bool reuse_a, bool reuse_b) { \
        PLAIN_WMMA(name, reuse_a || reuse_b, __VA_ARGS__, &a, &b, &c, !a_signed, !b_signed);                    \
    }
#include "../device/matrix_instructions.def"
