/* How a transpose or elementwise problem runs on the CPU. cpu_map/args.h gives the outline. */
#ifndef TWI_FAMILIES_CPU_MAP_MAP_H
#define TWI_FAMILIES_CPU_MAP_MAP_H

#include "cpu_map/args.h"
#include "fold/box.h"
#include "registry/family.h"

/* What a thread borrows: buffers for the staged inputs together, and a table of offsets for each. */
enum { TWI_MAP_BUFFER_BYTES = 64 * 1024, TWI_MAP_TABLE_SIZE = 2048, TWI_MAP_INPUTS = 2, TWI_MAP_LINE_BYTES = 64 };

/* Writing and prefetching take turns after this much of E. */
enum { TWI_MAP_CHUNK_BYTES = 1024 };

/* How an input's part of a box comes to lie like E's. */
typedef enum twi_staging_kind {
    TWI_IN_PLACE, /* it does already, or is absent */
    TWI_REPEATED, /* it is constant along each run of E, so one chunk of copies serves the run */
    TWI_BY_RUNS,  /* a run along E's fastest mode at a time: copied, repeated or strided */
    TWI_BY_ELEMENTS,
    TWI_BY_TRANSPOSING
} twi_staging_kind;

/* A bit for each mode. */
typedef uint32_t twi_mode_set;

typedef struct twi_staging {
    twi_staging_kind kind;
    twi_mode_order order;
    twi_mode_set across, down; /* a transposed plane's modes: contiguous in the input, and in the buffer */
    int64_t highest;           /* the offset of its last element in memory */
    size_t buffer_offset;
} twi_staging;

typedef struct twi_cpu_map {
    const twk_cpu_map_functions *functions;
    twi_box box;
    int run_modes; /* the modes of one run of E */
    twi_staging staging[TWI_MAP_INPUTS];
    bool prefetches[TWK_MAP_TENSORS];
    bool is_plain, streams;
    bool streams_computed; /* its types and ops suit that function */
    int direct_modes;      /* of a run of E that is streamed with no buffer; 0 if none can be */
    int threads;
} twi_cpu_map;

/* Steps through some of a box's modes, keeping an offset in each tensor. */
typedef struct twi_odometer {
    int count;
    int64_t offset[TWK_MAP_TENSORS];
    struct twi_wheel {
        int64_t digit, length, stride[TWK_MAP_TENSORS];
    } wheels[TWK_MAP_MAX_MODES];
} twi_odometer;

static inline void twi_odometer_clear(twi_odometer *odometer) {
    odometer->count = 0;
    for (int t = 0; t < TWK_MAP_TENSORS; t++) odometer->offset[t] = 0;
}

static inline void twi_odometer_add(twi_odometer *odometer, int64_t length, const int64_t stride[TWK_MAP_TENSORS]) {
    if (length > 1)
        odometer->wheels[odometer->count++] = (struct twi_wheel){0, length, {stride[0], stride[1], stride[2]}};
}

/* False when it comes back to the start. */
static inline bool twi_odometer_step(twi_odometer *odometer) {
    for (int i = 0; i < odometer->count; i++) {
        struct twi_wheel *wheel = &odometer->wheels[i];
        const int64_t steps = ++wheel->digit < wheel->length ? 1 : 1 - wheel->length;
        for (int t = 0; t < TWK_MAP_TENSORS; t++) odometer->offset[t] += steps * wheel->stride[t];
        if (steps == 1) return true;
        wheel->digit = 0;
    }
    return false;
}

/* One box: where it starts in each tensor, and its extents, which fall short at the end of a mode. */
typedef struct twi_map_place {
    int64_t origin[TWK_MAP_TENSORS];
    int32_t extent[TWK_MAP_MAX_MODES];
} twi_map_place;

/* Walks the lines of one tensor's part of a box. */
typedef struct twi_prefetcher {
    const char *origin; /* null when it has finished */
    int tensor, size;
    bool ends_only;    /* the lines that a run shares with others: streaming stores cannot write those */
    bool may_straddle; /* a run may start inside a line */
    int64_t run_bytes;
    int64_t done_bytes; /* of the current run */
    int64_t lines_per_chunk;
    twi_odometer runs;
} twi_prefetcher;

void twi_start_prefetch(twi_prefetcher *p, const twi_cpu_map *map, int tensor, const char *data,
                        const twi_map_place *place, bool ends_only);

/* Keeps pace with the writing of this many bytes of the box before. */
void twi_prefetch(twi_prefetcher *p, int64_t written_bytes);

/* One thread's offsets for an input's part of a box, and what it has in that input's buffer. */
typedef struct twi_stager {
    const char *staged; /* the box's origin, or null */
    int32_t extent[TWK_MAP_MAX_MODES];
    bool is_direct; /* the offsets lead to E, and not to the buffer */
    twk_cpu_plane plane;
    twk_cpu_runs runs;
    twi_odometer planes;
    int64_t reach; /* the highest offset within the box */
    int32_t table[TWI_MAP_TABLE_SIZE];
} twi_stager;

static inline void twi_reset_stager(twi_stager *stager) { stager->extent[0] = 0; }

/* Decides how to stage an input in whole boxes, and returns how many offsets its table needs. */
int64_t twi_plan_staging(twi_staging *staging, const twi_box *box, int input, bool can_transpose);

/* Does nothing if they are those of the box before. */
void twi_list_offsets(twi_stager *stager, const twi_cpu_map *map, int input, const twi_map_place *place,
                      bool is_direct);

/* Fills `buffer` with the input's part of a box, packed in E's order, unless it holds that already. */
void twi_stage(twi_stager *stager, const twi_cpu_map *map, int input, const char *tensor, const twi_map_place *place,
               char *buffer);

int twi_direct_modes(const twi_cpu_map *map);
bool twi_can_stream_directly(const twi_cpu_map *map, const char *e, const twi_map_place *place);
void twi_stream_directly(twi_stager *stager, twi_prefetcher *next, const twi_cpu_map *map,
                         char *const tensor[TWK_MAP_TENSORS], const twi_map_place *place);

/* Adds the ways to run a planned box, with streaming stores or without, each with its time. Returns how many. */
int twi_cpu_map_choices(const twi_cpu_map *map, const tw_instance *instance, const twi_folded *folded,
                        const twi_target *target, int32_t volume, int32_t e_run, twi_choice *found);

tw_status twi_run_cpu_map(const void *state, const twi_call *call);

#endif
