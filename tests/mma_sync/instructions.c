/* cp.async, ldmatrix and mma.sync for the emulator, as the PTX manual describes them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../emulator/runtime/formats.h"
#include "../emulator/runtime/memory.h"
#include "../emulator/runtime/shared.h"
#include "../emulator/runtime/wave.h"

enum { LANES = 32, MAX_COPIES = 512 };

typedef struct copy {
    void *shared;
    int width;
    unsigned group;
    unsigned char bytes[16];
} copy;

static struct {
    copy copies[MAX_COPIES];
    unsigned started, finished, groups;
} queues[TWE_MAX_THREADS];

static void access_shared(const void *shared, int width, bool is_write) {
    if ((uintptr_t)shared % width) twe_fault("a %d-byte access to shared memory is misaligned", width);
    if (!twe_shared_access((uintptr_t)shared, width, is_write)) twe_fault("%p is not in shared memory", shared);
}

/* A copy may land at any time until it is waited for, so it spoils its target at once and fills it only then. */
void double_copy_async(void *shared, const void *global, int width, int bytes) {
    __typeof__(*queues) *queue = &queues[twe_now.thread];
    if (queue->started - queue->finished == MAX_COPIES) twe_fault("too many copies are unfinished");
    if ((uintptr_t)global % width || bytes > width) twe_fault("it copies %d of %d bytes from %p", bytes, width, global);
    if (bytes) twe_check_global((uintptr_t)global, bytes, false);
    copy *started = &queue->copies[queue->started++ % MAX_COPIES];
    *started = (copy){.shared = shared, .width = width, .group = queue->groups};
    memcpy(started->bytes, global, bytes);
    access_shared(shared, width, true);
    memset(shared, TWE_GARBAGE, width);
}

void double_commit_copies(void) { queues[twe_now.thread].groups++; }

void double_wait_for_copies(int pending) {
    __typeof__(*queues) *queue = &queues[twe_now.thread];
    for (; queue->finished != queue->started; queue->finished++) {
        const copy *next = &queue->copies[queue->finished % MAX_COPIES];
        if (next->group + pending >= queue->groups) break;
        access_shared(next->shared, next->width, true);
        memcpy(next->shared, next->bytes, next->width);
    }
}

typedef struct matrix_load {
    uint32_t *words;
    const uint16_t *row;
    bool transposed;
} matrix_load;

static void load_matrices(const twe_wave_op *op, void *const operands[]) {
    (void)op;
    matrix_load *const *loads = (matrix_load *const *)operands;
    for (int lane = 0; lane < LANES; lane++) {
        for (int matrix = 0; matrix < 4; matrix++) {
            uint16_t pair[2];
            for (int i = 0; i < 2; i++) {
                const int row = lane / 4, column = lane % 4 * 2 + i;
                pair[i] = loads[lane]->transposed ? loads[8 * matrix + column]->row[row]
                                                  : loads[8 * matrix + row]->row[column];
            }
            memcpy(&loads[lane]->words[matrix], pair, sizeof pair);
        }
    }
}

void double_load_matrices(uint32_t *words, const void *shared, bool transposed) {
    static const twe_wave_op op = {load_matrices, true};
    access_shared(shared, 16, false);
    twe_join_wave(&op, &(matrix_load){words, shared, transposed});
}

typedef struct product {
    const char *name;
    double *sums;
    const double *inputs; /* A's registers, then B's */
} product;

static twe_format input_format(const char *name) {
    if (strstr(name, ".f64")) return TWE_F64;
    if (strstr(name, ".tf32")) return TWE_XF32;
    if (strstr(name, ".bf16")) return TWE_BF16;
    return strstr(name, ".f16") ? TWE_F16 : TWE_I8;
}

static void unpack(twe_format format, double value, int count, double *elements) {
    const uint32_t word = format == TWE_F64 ? 0 : (uint32_t)value;
    twe_decode(format, format == TWE_F64 ? (const void *)&value : &word, count, elements);
}

/* Lane 4 g + t has row g of each 8 rows, and the t-th register's worth of each four along K. */
static void multiply(const twe_wave_op *op, void *const operands[]) {
    (void)op;
    product *const *lanes = (product *const *)operands;
    char *after_m;
    const int m = (int)strtol(lanes[0]->name + strlen("mma.sync.aligned.m"), &after_m, 10);
    const int k = (int)strtol(after_m + strlen("n8k"), NULL, 10);
    const twe_format format = input_format(lanes[0]->name);
    const int packed = format == TWE_F64 ? 1 : 4 / twe_format_bytes(format);
    double a[16][32], b[8][32];
    for (int lane = 0; lane < LANES; lane++) {
        const double *next = lanes[lane]->inputs;
        for (int first = lane % 4 * packed; first < k; first += 4 * packed)
            for (int row = lane / 4; row < m; row += 8) unpack(format, *next++, packed, &a[row][first]);
        for (int first = lane % 4 * packed; first < k; first += 4 * packed)
            unpack(format, *next++, packed, &b[lane / 4][first]);
    }
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < m / 4; i++)
            for (int j = 0; j < k; j++) lanes[lane]->sums[i] += a[lane / 4 + i / 2 * 8][j] * b[lane % 4 * 2 + i % 2][j];
}

void double_mma(const char *name, double *sums, const double *inputs) {
    static const twe_wave_op op = {multiply, true};
    twe_join_wave(&op, &(product){name, sums, inputs});
}
