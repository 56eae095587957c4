#include "tune/testbed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "reference/numbers.h"
#include "reference/quantize.h"
#include "reference/reporter.h"
#include "tune/grouped.h"

enum { MAX_SETS = 512, CPU_CHUNK_BYTES = 1 << 20, GPU_CHUNK_BYTES = 1 << 28 };

/* Alpha, beta and the inputs' scales. None can pass for another, or for its absence. */
static const tw_scalar real_scalars[] = {{2, 0}, {-3, 0}, {5, 0}, {-2, 0}};
static const tw_scalar complex_scalars[] = {{2, -1}, {-3, 2}, {-2, 3}, {3, 1}};

static bool is_also_input(const tw_problem *problem) {
    for (int t = 0; t < TWK_TENSORS; t++)
        if (problem->tensor[t].is_e) return true;
    return false;
}

/* From -3 to 3 in a sum, which must stay exact; otherwise from -7 to 7, and never a divisor of 0. A max or a min gets
 * a wide range whose ends are rare, so that its results differ from one another. */
static double small_integer(const tw_problem *problem, uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    if (twi_finds_extremum(problem)) return (int)(*state >> 58) - (int)(*state >> 52 & 63);
    const int bound = twi_reduces(problem->op) ? 3 : 7;
    const int value = (int)((*state >> 33) % (2U * bound + 1)) - bound;
    return value == 0 && problem->ops.e_op == TWK_DIVIDE ? 1 : value;
}

/* A copy needs no exact arithmetic, so it gets numbers that fill every byte of an element. */
static tw_scalar fill_bytes(const tw_problem *problem, tw_scalar value, uint64_t state) {
    const tw_dtype dtype = problem->tensor[TWK_E].dtype;
    if (problem->op != TW_TRANSPOSE || problem->ops.a_op != TWK_IDENTITY || problem->tensor[TWK_A].dtype != dtype)
        return value;
    const double factor = (1 + ldexp((double)state, -64)) * (dtype == TW_I64 ? 0x1p59 : dtype == TW_I32 ? 0x1p27 : 8);
    return twi_round_number(dtype, (tw_scalar){value.real * factor, value.imag * factor});
}

/* Scales are powers of two, so that products stay exact. For checking, a few ids are -1. */
static double linear_number(const twi_testbed *bed, int tensor, double small, uint64_t state) {
    const tw_problem *problem = &bed->problem;
    const tw_dtype dtype = problem->tensor[tensor].dtype;
    const int64_t random = (int64_t)(state >> 40);
    if (tensor == TWK_IDS) {
        const int64_t groups = problem->length[problem->linear.g];
        return groups == 0 || (!bed->is_for_timing && random >> 20 < 2) ? -1 : (double)(random % groups);
    }
    if (tensor == TWK_A_SCALES || tensor == TWK_B_SCALES) return ldexp(1, (int)(random % 4) - 2);
    if (tensor == TWK_A_ZEROS || tensor == TWK_B_ZEROS)
        return problem->tensor[twi_operands[tensor].parent].dtype == TW_U4 ? 8 + small : 128 + small;
    if (problem->tensor[TWK_E_SCALES].dtype) return ldexp((double)(random % 255 - 96), (int)(random >> 20) % 3 - 4);
    if (dtype == TW_E2M1) return twi_load_at(dtype, &random, 0).real;
    return dtype == TW_U4 ? (double)(random % 16) : dtype == TW_U8 ? (double)(120 + random % 16) : small;
}

static int64_t elements_in_period(tw_dtype dtype) {
    return twi_dtypes[dtype].bits < 8 ? 2 * TWI_PATTERN_PERIOD : TWI_PATTERN_PERIOD;
}

static tw_status make_pattern(const twi_testbed *bed, int tensor, twi_region *region) {
    const tw_problem *problem = &bed->problem;
    const tw_dtype dtype = problem->tensor[tensor].dtype;
    region->pattern = calloc(TWI_PATTERN_PERIOD, tw_dtype_size(dtype));
    region->values = malloc((size_t)elements_in_period(dtype) * sizeof *region->values);
    if (!region->pattern || !region->values) return twi_fail_memory();
    const bool poison = twi_is_written(tensor) && !is_also_input(problem);
    uint64_t state = (uint64_t)tensor;
    for (int64_t i = 0; i < elements_in_period(dtype); i++) {
        tw_scalar value = {twi_is_integer(dtype) ? -91 : NAN, twi_is_complex(dtype) ? NAN : 0};
        if (!poison) value.real = small_integer(problem, &state);
        if (!poison) value.imag = twi_is_complex(dtype) ? small_integer(problem, &state) : 0;
        if (!poison && problem->linear.is_linear) value.real = linear_number(bed, tensor, value.real, state);
        else if (!poison) value = fill_bytes(problem, value, state);
        region->values[i] = twi_round_number(dtype, value);
        twi_store_at(dtype, value, region->pattern, i);
    }
    return TW_OK;
}

static tw_status check_heartbeat(const twi_testbed *bed) {
    return bed->heartbeat.check ? bed->heartbeat.check(bed->heartbeat.context) : TW_OK;
}

/* Repeats `block` over `bytes` of the device's memory, by copying ever longer runs of what is there. */
static tw_status fill(const twi_testbed *bed, char *to, int64_t bytes, const char *block, int64_t block_bytes) {
    const twi_backend *backend = bed->device->backend;
    const int64_t longest = twi_round_up(bed->device->kind == TWI_CPU ? CPU_CHUNK_BYTES : GPU_CHUNK_BYTES, block_bytes);
    TWI_TRY(backend->copy(to, block, (size_t)twi_min(bytes, block_bytes), bed->stream));
    for (int64_t done = block_bytes; done < bytes;) {
        TWI_TRY(check_heartbeat(bed));
        const int64_t run = twi_min(twi_min(done, longest), bytes - done);
        TWI_TRY(backend->copy(to + done, to, (size_t)run, bed->stream));
        done += run;
    }
    return backend->synchronize(bed->stream);
}

static tw_status fill_region(const twi_testbed *bed, int tensor, int64_t slots) {
    const twi_region *region = &bed->region[tensor];
    const int64_t period_bytes = TWI_PATTERN_PERIOD * (int64_t)tw_dtype_size(bed->problem.tensor[tensor].dtype);
    return fill(bed, region->start, slots * region->slot_bytes, region->pattern, period_bytes);
}

static bool has_region(const tw_problem *problem, int tensor) {
    return problem->tensor[tensor].dtype && !problem->tensor[tensor].is_e;
}

/* Tensors that fit a CPU core's own cache are usually still there from whatever made them. */
static int64_t count_sets(const twi_testbed *bed, const twi_target *target, double set_bytes) {
    if (bed->device->kind == TWI_CPU && set_bytes <= (double)target->l2_bytes) return 1;
    return (int64_t)fmax(1, fmin(MAX_SETS, ceil(2 * (double)target->cache_bytes / set_bytes)));
}

static tw_status measure_regions(twi_testbed *bed, const twi_target *target, bool rotate) {
    double set_bytes = 0;
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (!has_region(&bed->problem, t)) continue;
        const twi_span span = twi_tensor_span(&bed->problem, t);
        twi_region *region = &bed->region[t];
        region->origin_bytes = twi_round_up(TWI_GUARD_BYTES - span.begin, TWI_GUARD_BYTES);
        region->slot_bytes = region->origin_bytes + twi_round_up(span.end + TWI_GUARD_BYTES, TWI_GUARD_BYTES);
        region->origin_phase = region->origin_bytes * 8 / twi_dtypes[bed->problem.tensor[t].dtype].bits;
        set_bytes += (double)region->slot_bytes;
    }
    bed->sets = rotate ? count_sets(bed, target, set_bytes) : 1;
    if (target->memory_bytes > 0 && set_bytes > (double)target->memory_bytes / 2)
        return twi_fail(TW_ERROR_MEMORY, "buffers for this problem would take %.0f bytes, over half of %s's memory",
                        set_bytes, bed->device->id);
    return TW_OK;
}

static tw_status make_region(twi_testbed *bed, int tensor, size_t alignment) {
    twi_region *region = &bed->region[tensor];
    const size_t natural = twi_natural_alignment(bed->problem.tensor[tensor].dtype);
    const size_t skew = alignment >= 16 ? 0 : alignment > natural ? alignment : natural;
    TWI_TRY(make_pattern(bed, tensor, region));
    TWI_TRY(check_heartbeat(bed));
    TWI_TRY(bed->device->backend->alloc((size_t)(bed->sets * region->slot_bytes) + skew, &region->memory));
    region->start = (char *)region->memory + skew;
    return fill_region(bed, tensor, bed->sets);
}

static twi_number load_from_pattern(const void *context, int tensor, int64_t offset) {
    twi_testbed *bed = (twi_testbed *)context;
    if (bed->heartbeat.check && ++bed->loads % TWI_LOADS_PER_HEARTBEAT == 0 && check_heartbeat(bed) != TW_OK)
        longjmp(bed->escape, 1);
    const twi_region *region = &bed->region[bed->problem.tensor[tensor].is_e ? TWK_E : tensor];
    const uint64_t at = (uint64_t)(region->origin_phase + offset);
    const bool is_halves = twi_dtypes[bed->problem.tensor[tensor].dtype].bits < 8;
    return (twi_number){
        .value = region->values[is_halves ? at % (UINT64_C(2) * TWI_PATTERN_PERIOD) : at % TWI_PATTERN_PERIOD]};
}

static const twi_arguments *choose_set(twi_testbed *bed, int64_t set) {
    twi_arguments *arguments = &bed->arguments;
    for (int t = 0; t < TWK_OPERANDS; t++) {
        const twi_region *region = &bed->region[bed->problem.tensor[t].is_e ? TWK_E : t];
        arguments->tensor[t] = region->start ? region->start + set * region->slot_bytes + region->origin_bytes : NULL;
        *twi_run_pointer(&arguments->given, t) = arguments->tensor[t];
    }
    twi_point_to_groups(bed, set);
    return arguments;
}

static tw_status set_arguments(twi_testbed *bed) {
    const twi_element_ops *ops = &bed->problem.ops;
    const tw_scalar *scalars = twi_is_complex(bed->problem.tensor[TWK_E].dtype) ? complex_scalars : real_scalars;
    const bool bilinear = twi_is_bilinear(ops);
    tw_run_args args = choose_set(bed, 0)->given;
    args.struct_size = sizeof args;
    args.stream = bed->stream;
    args.alpha = bilinear || ops->uses_alpha ? &scalars[0] : NULL;
    args.beta = bilinear ? &scalars[1] : NULL;
    args.a_scale = ops->a_op == TWK_SCALE ? &scalars[2] : NULL;
    args.b_scale = ops->b_op == TWK_SCALE ? &scalars[3] : NULL;
    TWI_TRY(twi_read_arguments(&bed->problem, &args, NULL, &bed->arguments));
    twi_reference_init(&bed->reference, &bed->arguments);
    bed->reference.load = load_from_pattern;
    bed->reference.context = bed;
    bed->reference.offsets = bed->host_offsets;
    if (bed->problem.tensor[TWK_E_SCALES].dtype) bed->reference.terms = twi_block_elements(&bed->problem);
    return TW_OK;
}

static tw_status make_buffers(twi_testbed *bed, const twi_request *request, bool rotate) {
    for (int t = 0; rotate && t < TWK_TENSORS; t++) bed->problem.tensor[t].is_e = false;
    TWI_TRY(measure_regions(bed, &request->target, rotate));
    for (int t = 0; t < TWK_OPERANDS; t++)
        if (has_region(&bed->problem, t)) TWI_TRY(make_region(bed, t, request->alignment));
    TWI_TRY(twi_make_groups(bed, rotate));
    return set_arguments(bed);
}

tw_status twi_testbed_create(const twi_request *request, const tw_problem *problem, void *stream, bool rotate,
                             twi_heartbeat heartbeat, twi_testbed **bed) {
    twi_testbed *made = calloc(1, sizeof *made);
    if (!made) return twi_fail_memory();
    made->device = request->device;
    made->stream = stream;
    made->heartbeat = heartbeat;
    made->problem = *problem;
    made->is_for_timing = rotate;
    const tw_status status = make_buffers(made, request, rotate);
    if (status == TW_OK) *bed = made;
    else twi_testbed_destroy(made);
    return status;
}

static void release_workspace(twi_testbed *bed) {
    tw_run_args *given = &bed->arguments.given;
    if (given->workspace) bed->device->backend->free(given->workspace);
    given->workspace = NULL;
    given->workspace_size = 0;
}

void twi_testbed_destroy(twi_testbed *bed) {
    if (!bed) return;
    release_workspace(bed);
    twi_release_groups(bed);
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (bed->region[t].memory) bed->device->backend->free(bed->region[t].memory);
        free(bed->region[t].pattern);
        free(bed->region[t].values);
    }
    free(bed);
}

tw_status twi_testbed_reserve(twi_testbed *bed, size_t workspace_bytes) {
    tw_run_args *given = &bed->arguments.given;
    if (workspace_bytes <= given->workspace_size) return TW_OK;
    release_workspace(bed);
    void *workspace;
    TWI_TRY(bed->device->backend->alloc(workspace_bytes, &workspace));
    given->workspace = workspace;
    given->workspace_size = workspace_bytes;
    char garbage[4096];
    memset(garbage, 0xff, sizeof garbage);
    return fill(bed, workspace, (int64_t)workspace_bytes, garbage, sizeof garbage);
}

const twi_arguments *twi_testbed_first(twi_testbed *bed) { return choose_set(bed, 0); }
const twi_arguments *twi_testbed_next(twi_testbed *bed) { return choose_set(bed, ++bed->next_set % bed->sets); }
tw_status twi_testbed_reset_output(twi_testbed *bed) {
    for (int t = TWK_E; t < TWK_OPERANDS; t++)
        if (twi_is_written(t) && bed->region[t].start) TWI_TRY(fill_region(bed, t, 1));
    return TW_OK;
}
