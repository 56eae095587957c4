/* Each wave runs all the way to its next barrier before another starts, which is the furthest that waves can drift
 * apart on hardware. Within a wave, each lane runs to its next wave op and hands over to the next lane. */
#include "launch.h"

#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <stdio.h>

#include "../device/builtins.h"
#include "fetch.h"
#include "fiber.h"
#include "order.h"
#include "shared.h"
#include "wave.h"

typedef enum lane_state { READY, AT_WAVE_OP, AT_BARRIER, FINISHED } lane_state;

typedef struct lane {
    twe_fiber fiber;
    lane_state state;
    const twe_wave_op *op;
    void *operands;
} lane;

enum { SCHEDULER_STACK = TWE_MAX_THREADS };

twe_position twe_now;
static lane lanes[TWE_MAX_THREADS];
static twe_fiber host, scheduler;
static bool faulted;

/* The threads of the current wave that run before the scheduler looks at it again. */
static int turns[TWE_MAX_WAVE_SIZE];
static int turn, turn_count;

void twe_fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "emulator: %s, block (%u, %u, %u), thread %d: ", twe_now.launch->kernel->name, twe_now.block[0],
            twe_now.block[1], twe_now.block[2], twe_now.thread);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    __sanitizer_print_stack_trace();
    faulted = true;
    twe_fiber_switch(&(twe_fiber){0}, &host);
    __builtin_unreachable();
}

static void pass_turn(twe_fiber *from) {
    const twe_fiber *next = &scheduler;
    if (turn < turn_count) {
        twe_now.thread = turns[turn++];
        next = &lanes[twe_now.thread].fiber;
    }
    twe_fiber_switch(from, next);
}

static void stop_lane(lane_state state) {
    lane *self = &lanes[twe_now.thread];
    self->state = state;
    pass_turn(&self->fiber);
}

void twe_join_wave(const twe_wave_op *op, void *operands) {
    lanes[twe_now.thread].op = op;
    lanes[twe_now.thread].operands = operands;
    stop_lane(AT_WAVE_OP);
}

void __builtin_amdgcn_s_barrier(void) { stop_lane(AT_BARRIER); }

static void run_lane(void) {
    ((void (*)(twe_arguments))twe_now.launch->kernel->entry)(twe_now.launch->arguments);
    twe_fetch_end_thread();
    twe_shared_release();
    stop_lane(FINISHED);
}

static void run_ready_lanes(int first, int count, twe_order order) {
    turn = turn_count = 0;
    for (int i = 0; i < count; i++) {
        const int thread = first + (int)twe_order_take(&order);
        if (lanes[thread].state == READY) turns[turn_count++] = thread;
    }
    if (turn_count > 0) pass_turn(&scheduler);
}

/* Ops that some lanes may do alone go first, so that the lanes of a divergent branch catch up with the rest. */
static const twe_wave_op *next_wave_op(int first, int count) {
    const twe_wave_op *op = NULL;
    for (const lane *at = lanes + first; at < lanes + first + count; at++) {
        if (at->state != AT_WAVE_OP) continue;
        op = at->op;
        if (!op->needs_every_lane) break;
    }
    return op;
}

static void execute_wave_op(const twe_wave_op *op, int first, int count) {
    void *operands[TWE_MAX_WAVE_SIZE] = {0};
    int present = 0;
    for (int i = 0; i < count; i++) {
        lane *at = &lanes[first + i];
        if (at->state != AT_WAVE_OP || at->op != op) continue;
        at->state = READY;
        operands[i] = at->operands;
        present++;
    }
    if (op->needs_every_lane && present != twe_now.launch->arch->wave_size)
        twe_fault("only %d lanes of the wave reach a matrix instruction or a transposing read", present);
    op->execute(op, operands);
}

static void run_wave_to_barrier(int wave) {
    const int size = twe_now.launch->arch->wave_size, first = wave * size;
    const int rest = (int)twe_now.launch->threads - first, count = rest < size ? rest : size;
    const twe_order lane_order = twe_order_create((uint64_t)count);
    for (;;) {
        twe_shared_converge_wave();
        run_ready_lanes(first, count, lane_order);
        const twe_wave_op *op = next_wave_op(first, count);
        if (!op) return;
        execute_wave_op(op, first, count);
    }
}

/* As on hardware, a barrier does not wait for threads that have finished. Returns whether any thread is left. */
static bool open_barrier(void) {
    bool any = false;
    twe_shared_pass_barrier();
    for (lane *at = lanes; at < lanes + twe_now.launch->threads; at++)
        if (at->state == AT_BARRIER) at->state = READY, any = true;
    return any;
}

static void run_block(void) {
    const int threads = (int)twe_now.launch->threads, waves = (threads - 1) / twe_now.launch->arch->wave_size + 1;
    for (int thread = 0; thread < threads; thread++)
        lanes[thread] = (lane){.fiber = twe_fiber_create(thread, run_lane)};
    twe_shared_start_block();
    twe_fetch_start_block();
    do {
        twe_order order = twe_order_create((uint64_t)waves);
        for (int i = 0; i < waves; i++) run_wave_to_barrier((int)twe_order_take(&order));
    } while (open_barrier());
}

static void run_grid(void) {
    const uint32_t *grid = twe_now.launch->grid;
    twe_order order = twe_order_create((uint64_t)grid[0] * grid[1] * grid[2]);
    for (uint64_t i = 0; i < order.count; i++) {
        const uint64_t block = twe_order_take(&order);
        twe_now.block[0] = (uint32_t)(block % grid[0]);
        twe_now.block[1] = (uint32_t)(block / grid[0] % grid[1]);
        twe_now.block[2] = (uint32_t)(block / grid[0] / grid[1]);
        run_block();
    }
    twe_fiber_switch(&scheduler, &host);
}

bool twe_run(const twe_launch *launch) {
    twe_now = (twe_position){.launch = launch};
    faulted = false;
    twe_order_reset();
    scheduler = twe_fiber_create(SCHEDULER_STACK, run_grid);
    twe_fiber_switch(&host, &scheduler);
    for (int thread = 0; faulted && thread < (int)launch->threads; thread++) twe_fiber_abandon(thread);
    return !faulted;
}
