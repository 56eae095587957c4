/* CDNA 4's f8f6f4 instructions, whose operands' formats are arguments and which scale each 32 elements along K. */
#include <math.h>

#include "../device/builtins.h"
#include "layouts.h"
#include "wave.h"

enum { LANES = 64, PER_LANE = 32, SCALE_BLOCK = 32, MAX_SIZE = 32, MAX_K = 128, RUN_BITS = 128 };
enum { E4M3 = 0, E5M2 = 1, E2M1 = 4 };
enum { SCALE_BIAS = 127, SCALE_NAN = 255 };

typedef struct operands {
    int size;
    twe_scaled_operand input[2];
    float *c;
} operands;

static void decode(const twe_scaled_operand *input, double values[PER_LANE]) {
    static const double e2m1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
    const unsigned char *bytes = (const unsigned char *)&input->elements;
    if (input->format == E4M3 || input->format == E5M2)
        twe_decode(input->format == E4M3 ? TWE_FP8 : TWE_BF8, bytes, PER_LANE, values);
    else if (input->format == E2M1)
        for (int i = 0; i < PER_LANE; i++) values[i] = e2m1[bytes[i / 2] >> i % 2 * 4 & 0xf];
    else twe_fault("format %d of the f8f6f4 instructions is not emulated", input->format);
}

static double scale_of(const twe_scaled_operand *input) {
    const int exponent = input->scales >> 8 * input->scale_byte & 0xff;
    return exponent == SCALE_NAN ? NAN : ldexp(1, exponent - SCALE_BIAS);
}

/* The groups of lanes take 128 bits of a row in turn. Group g gives the scales of the g-th block, whoever holds it. */
static void to_matrix(const operands *const lanes[], int side, double matrix[MAX_SIZE][MAX_K]) {
    const int size = lanes[0]->size, run = RUN_BITS / (lanes[0]->input[side].format == E2M1 ? 4 : 8);
    double scales[LANES], values[PER_LANE];
    for (int lane = 0; lane < LANES; lane++) scales[lane] = scale_of(&lanes[lane]->input[side]);
    for (int lane = 0; lane < LANES; lane++) {
        decode(&lanes[lane]->input[side], values);
        for (int i = 0; i < PER_LANE; i++) {
            const int row = lane % size, k = (i / run * (LANES / size) + lane / size) * run + i % run;
            matrix[row][k] = values[i] * scales[k / SCALE_BLOCK * size + row];
        }
    }
}

static void execute(const twe_wave_op *op, void *const lane_operands[]) {
    (void)op;
    const operands *const *lanes = (const operands *const *)lane_operands;
    const int size = lanes[0]->size;
    const twe_shape shape = {TWE_CDNA4, size, LANES * PER_LANE / size, TWE_FP8, TWE_F32};
    static double a[MAX_SIZE][MAX_K], b[MAX_SIZE][MAX_K];
    to_matrix(lanes, 0, a);
    to_matrix(lanes, 1, b);
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < twe_results_per_lane(&shape); i++) {
            const double *row = a[twe_result_row(&shape, lane, i)], *column = b[lane % size];
            double sum = lanes[lane]->c[i];
            for (int k = 0; k < shape.k; k++) sum += row[k] * column[k];
            lanes[lane]->c[i] = (float)sum;
        }
}

void twe_mfma_scale(int size, twe_scaled_operand a, twe_scaled_operand b, bool unscaled, void *c) {
    static const twe_wave_op op = {execute, true};
    if (twe_now.launch->arch->family != TWE_CDNA4) twe_fault("this arch has no f8f6f4 instructions");
    if (unscaled) a.scales = b.scales = SCALE_BIAS * 0x01010101;
    twe_join_wave(&op, &(operands){size, {a, b}, c});
}
