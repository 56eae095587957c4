/* The time of a transpose or an elementwise problem on the CPU. */
#include "base/dtype.h"
#include "families/common/cpu.h"
#include "families/cpu_map/map.h"

enum {
    STREAM_BYTES = 256,       /* streaming pays only for runs of E that are mostly whole lines */
    THREAD_BYTES = 128 * 1024 /* less work than this is not worth waking a thread for */
};

/* Fitted. Cycles are for each element, but for a box's and a run's. */
static const double BOX_CYCLES = 200, RUN_CYCLES = 40, STAGED_RUN_CYCLES = 2.4;
static const double GENERAL_CYCLES = 6, STRIDED_CYCLES = 2, GATHERED_CYCLES = 1.4, COMPUTING_VECTOR_CYCLES = 2;
static const double COMPLEX_VECTOR_CYCLES = 3.2,
                    CONVERTING_VECTOR_CYCLES = 1.9; /* more, and for each tensor converted */
static const double DIRECT_CORE_SHARE = 0.5;        /* of the cycles, when E is streamed with no buffer */
static const double READ_START_BYTES = 16, WRITE_START_BYTES = 48;    /* what starting a run costs memory */
static const double TRAFFIC = 0.88;                                   /* reads and writes overlap */
static const double MAY_STREAM_CACHES = 0.25, MUST_STREAM_CACHES = 4; /* the problem's size, in last-level caches */

/* For one element. */
static double staging_cycles(const twi_cpu_map *map, int input, int vector_bytes) {
    const twi_box_mode *fastest = &map->box.modes[0];
    const double size = map->box.bytes[input];
    switch (map->staging[input].kind) {
    case TWI_IN_PLACE:
    case TWI_REPEATED: return 0;
    case TWI_BY_TRANSPOSING:
        return size / TWK_CPU_MAP_TRANSPOSE_BYTES +
               (1 + log2(TWK_CPU_MAP_TRANSPOSE_BYTES / size)) * size / vector_bytes;
    case TWI_BY_RUNS:
        if (fastest->stride[input] == 0 || fastest->stride[input] == 1)
            return STAGED_RUN_CYCLES / (double)fastest->extent + size / vector_bytes;
        return STRIDED_CYCLES;
    default: return GATHERED_CYCLES;
    }
}

/* For one element. An 8-bit float is converted by itself. */
static double computing_cycles(const twi_folded *folded, int vector_bytes) {
    const double share = (double)tw_dtype_size(folded->math) / vector_bytes;
    double cycles = share * (COMPUTING_VECTOR_CYCLES + (twi_is_complex(folded->math) ? COMPLEX_VECTOR_CYCLES : 0));
    for (int t = 0; t < TWK_TENSORS; t++) {
        const tw_dtype dtype = folded->dtype[t];
        if (dtype && dtype != folded->math)
            cycles += twi_is_byte_float((tw_dtype)dtype) ? GENERAL_CYCLES : share * CONVERTING_VECTOR_CYCLES;
    }
    return cycles;
}

static double core_cycles(const twi_cpu_map *map, const tw_instance *instance, const twi_folded *folded) {
    const twk_cpu_map_needs *needs = instance->needs;
    const twi_box *box = &map->box;
    double run = 1;
    for (int i = 0; i < map->run_modes; i++) run *= (double)box->modes[i].extent;
    double element = RUN_CYCLES / run + (double)box->bytes[TWK_MAP_E] / needs->vector_bytes;
    if (box->modes[0].stride[TWK_MAP_E] != 1) element += 1;
    if (!map->is_plain) element += instance->general ? GENERAL_CYCLES : computing_cycles(folded, needs->vector_bytes);
    for (int t = 0; t < TWI_MAP_INPUTS; t++) element += staging_cycles(map, t, needs->vector_bytes);
    return element * (double)folded->group[TWI_G].size + BOX_CYCLES * (double)twi_box_count(box);
}

/* An ordinary store reads its line first. */
static double memory_seconds(const twi_cpu_map *map, const twi_folded *folded, const twi_target *target, int threads,
                             bool streams) {
    const twi_box *box = &map->box;
    const double read_start = streams && map->direct_modes ? WRITE_START_BYTES : READ_START_BYTES;
    const double written = twi_tensor_bytes(folded, TWK_E);
    const double moved = twi_folded_bytes(folded);
    double bytes = moved + written * (WRITE_START_BYTES / (double)twi_box_runs(box, TWK_MAP_E).bytes + !streams);
    if (box->lead != TWK_MAP_E)
        bytes += twi_tensor_bytes(folded, box->lead) * read_start / (double)twi_box_runs(box, box->lead).bytes;
    const double missing = fmin(moved / (double)target->cache_bytes, 1); /* the share that is not found in a cache */
    const double far = streams ? written + (bytes - written) * missing : bytes * missing;
    const double near = moved > (double)target->l2_bytes * threads ? bytes - far : 0;
    return TRAFFIC * (far / twi_cpu_fetch_rate(target, threads, INFINITY) + near / twi_cpu_cache_rate(target)) /
           threads;
}

static int usual_threads(const twi_box *box, const twi_folded *folded, const twi_target *target) {
    const double most =
        fmin(twi_folded_bytes(folded) / THREAD_BYTES, (double)twi_min(twi_box_count(box), target->units));
    return (int)fmax(most, 1);
}

int twi_cpu_map_choices(const twi_cpu_map *map, const tw_instance *instance, const twi_folded *folded,
                        const twi_target *target, int32_t volume, int32_t e_run, twi_choice *found) {
    const twk_cpu_map_needs *needs = instance->needs;
    const twi_box *box = &map->box;
    const int threads = usual_threads(box, folded, target);
    const double core =
        core_cycles(map, instance, folded) * twi_math_slowdown(target, TW_F32) / (threads * target->clock_hz);
    const double cache_share = twi_folded_bytes(folded) / (double)target->cache_bytes;
    const bool may_stream = needs->streams && cache_share > MAY_STREAM_CACHES && box->modes[0].stride[TWK_MAP_E] == 1 &&
                            twi_box_runs(box, TWK_MAP_E).bytes >= STREAM_BYTES;
    int count = 0;
    for (int streams = may_stream && cache_share > MUST_STREAM_CACHES; streams <= may_stream; streams++) {
        const double memory = memory_seconds(map, folded, target, threads, streams);
        const double share = streams && map->direct_modes ? DIRECT_CORE_SHARE : 1;
        const double seconds = twi_team_seconds(target, threads) + hypot(core * share, memory);
        found[count++] = (twi_choice){.value = {volume, e_run, streams, threads}, .seconds = seconds};
    }
    return count;
}
