/* Streams a box of a plain transpose from A to E with no buffer between them, where E's part is whole lines. */
#include "base/arith.h"
#include "families/cpu_map/map.h"

enum { LINE = TWI_MAP_LINE_BYTES, STRIP_BYTES = 2 * LINE /* of a run of E */, PIECE_BYTES = 2 * TWI_MAP_CHUNK_BYTES };

int twi_direct_modes(const twi_cpu_map *map) {
    const twi_box *box = &map->box;
    const twi_staging *staging = &map->staging[TWK_MAP_A];
    const bool transposes = staging->kind == TWI_BY_TRANSPOSING && map->functions->stream_transposed;
    const bool gathers =
        staging->kind == TWI_BY_RUNS && box->modes[0].stride[TWK_MAP_A] == 1 && map->functions->stream_gathered;
    if (!map->is_plain || !(transposes || gathers)) return 0;
    const int modes = transposes ? __builtin_popcount(staging->down) : 1;
    int64_t length = 1;
    int64_t reach = 0;
    for (int i = 0; i < box->count; i++) {
        const int64_t stride = box->modes[i].stride[TWK_MAP_E];
        if (box->modes[i].extent == 1) continue;
        if (i < modes ? stride != length : stride * box->bytes[TWK_MAP_E] % LINE != 0) return 0;
        length *= box->modes[i].extent;
        reach += twi_abs(stride) * (box->modes[i].extent - 1);
    }
    return reach <= INT32_MAX ? modes : 0;
}

bool twi_can_stream_directly(const twi_cpu_map *map, const char *e, const twi_map_place *place) {
    if (map->direct_modes == 0) return false;
    const twi_staging *staging = &map->staging[TWK_MAP_A];
    const int64_t size = map->box.bytes[TWK_MAP_E];
    int64_t run_bytes = size;
    int64_t width_bytes = size;
    for (int i = 0; i < map->box.count; i++) {
        if (i < map->direct_modes) run_bytes *= place->extent[i];
        if (staging->across >> i & 1) width_bytes *= place->extent[i];
    }
    if (staging->kind == TWI_BY_TRANSPOSING && width_bytes < TWK_CPU_MAP_TRANSPOSE_BYTES) return false;
    return ((uintptr_t)(e + place->origin[TWK_MAP_E] * size) | (uintptr_t)run_bytes) % LINE == 0;
}

/* In strips of few rows, so that the hardware's prefetchers can help. */
static void stream_plane(const twk_cpu_plane *plane, twi_prefetcher *next, const twi_cpu_map *map, char *to,
                         const char *from) {
    const int64_t size = map->box.bytes[TWK_MAP_E];
    const int side = (int)(TWK_CPU_MAP_TRANSPOSE_BYTES / size), tallest = (int)(STRIP_BYTES / size);
    const int usual_width = (int)twi_max(side, PIECE_BYTES / (twi_min(plane->height, tallest) * size) / side * side);
    twk_cpu_plane piece = *plane;
    for (int y = 0; y < plane->height; y += piece.height) {
        piece.height = (int)twi_min(tallest, plane->height - y);
        piece.from_rows = plane->from_rows + y;
        for (int x = 0; x < plane->width; x += piece.width) {
            piece.width = plane->width - x < usual_width + side ? plane->width - x : usual_width;
            piece.to_rows = plane->to_rows + x;
            twi_prefetch(next, size * piece.width * piece.height);
            map->functions->stream_transposed(to + y * size, from + x * size, &piece);
        }
    }
}

static void stream_runs(const twk_cpu_runs *all, twi_prefetcher *next, const twi_cpu_map *map,
                        const twi_map_place *place, char *to, const char *from) {
    const int64_t size = map->box.bytes[TWK_MAP_E], run_bytes = all->length * size;
    const int usual_count = (int)twi_max(1, TWI_MAP_CHUNK_BYTES / run_bytes);
    int neighbours = 1; /* runs of A that make one of E */
    twi_odometer outer;
    twi_odometer_clear(&outer);
    for (int i = 1; i < map->box.count; i++) {
        const int64_t *stride = map->box.modes[i].stride;
        if (outer.count == 0 && stride[TWK_MAP_E] == (int64_t)neighbours * all->length) neighbours *= place->extent[i];
        else twi_odometer_add(&outer, place->extent[i], stride);
    }
    twk_cpu_runs piece = *all;
    do {
        for (int done = 0; done < neighbours; done += piece.count, piece.starts += piece.count) {
            piece.count = (int)twi_min(usual_count, neighbours - done);
            twi_prefetch(next, piece.count * run_bytes);
            map->functions->stream_gathered(to + outer.offset[TWK_MAP_E] * size + done * run_bytes, from, &piece);
        }
    } while (twi_odometer_step(&outer));
}

void twi_stream_directly(twi_stager *stager, twi_prefetcher *next, const twi_cpu_map *map,
                         char *const tensor[TWK_MAP_TENSORS], const twi_map_place *place) {
    const int64_t size = map->box.bytes[TWK_MAP_E];
    char *to = tensor[TWK_MAP_E] + place->origin[TWK_MAP_E] * size;
    const char *from = tensor[TWK_MAP_A] + place->origin[TWK_MAP_A] * size;
    twi_list_offsets(stager, map, TWK_MAP_A, place, true);
    if (map->staging[TWK_MAP_A].kind == TWI_BY_RUNS) {
        stream_runs(&stager->runs, next, map, place, to, from);
        return;
    }
    const int64_t *offset = stager->planes.offset;
    do stream_plane(&stager->plane, next, map, to + offset[TWK_MAP_E] * size, from + offset[TWK_MAP_A] * size);
    while (twi_odometer_step(&stager->planes));
}
