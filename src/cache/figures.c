#include "cache/figures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "cache/disk.h"

enum { FILE_BYTES = 1024, CREDIBLE_RATIO = 300 };

const char *const twi_figure_names[TWI_FIGURES] = {
    "launch_seconds",       "thread_seconds", "latency_seconds", "memory_bandwidth", "unit_memory_bandwidth",
    "unit_cache_bandwidth", "unit_f64_flops", "unit_f32_flops",  "unit_half_flops",  "unit_i8_flops"};

bool twi_is_credible(const tw_device *device, twi_figure figure, double value) {
    const double shipped = device->target.figures[figure];
    return value > shipped / CREDIBLE_RATIO && value < shipped * CREDIBLE_RATIO;
}

/* A file's first lines. A partition of a GPU is another device, but a CPU is the same with any number of threads. */
static twi_text heading(const tw_device *device, char bytes[FILE_BYTES]) {
    twi_text text = twi_text_in(bytes, FILE_BYTES);
    twi_append(&text, "tilewright-figures 1\ndevice %s; %s", device->target.model, device->tables[0]->arch->name);
    twi_append(&text, device->kind == TWI_CPU ? "\n" : "; %d units\n", device->target.units);
    return text;
}

static const char *path_of(const char *root, const twi_text *key, char path[TWI_PATH_BYTES]) {
    twi_text text = twi_text_in(path, TWI_PATH_BYTES);
    twi_append(&text, "%s/figures", root);
    if (key) twi_append(&text, "/%016" PRIx64 ".figures", twi_hash(key->bytes, key->length));
    return path;
}

tw_status twi_store_figures(tw_device *device, const double figures[TWI_FIGURES]) {
    char bytes[FILE_BYTES], root[TWI_PATH_BYTES], path[TWI_PATH_BYTES];
    if (!twi_cache_root(TWI_USER_ROOT, root))
        return twi_fail(TW_ERROR_IO, "there is no folder for the figures; set TW_CACHE_DIR");
    TWI_TRY(twi_make_cache_folders(root, path_of(root, NULL, path)));
    twi_text text = heading(device, bytes);
    path_of(root, &text, path);
    twi_append(&text, "units %d\n", device->target.units);
    for (twi_figure f = 0; f < TWI_FIGURES; f++) {
        if (figures[f] == 0) continue;
        const int exponent =
            (int)floor(log10(figures[f])) - 3; /* with no decimal point, it reads alike in any locale */
        twi_append(&text, "%s %.0fe%d\n", twi_figure_names[f], figures[f] / pow(10, exponent), exponent);
    }
    twi_append(&text, "end %016" PRIx64 "\n", twi_hash(bytes, text.length));
    TWI_TRY(twi_write_file(path, bytes, text.length));
    TWI_LOCK(TWI_DEVICE_LOCK);
    device->calibration.signature = 0;
    return TW_OK;
}

static double value_of(const char *text, const char *name, double otherwise) {
    char start[64];
    const int length = snprintf(start, sizeof start, "\n%s ", name);
    const char *line = strstr(text, start);
    return line ? strtod(line + length, NULL) : otherwise;
}

static bool read_figures(const tw_device *device, twi_root_id id, double figures[TWI_FIGURES]) {
    char bytes[FILE_BYTES], root[TWI_PATH_BYTES], path[TWI_PATH_BYTES], *text;
    size_t length;
    const twi_text key = heading(device, bytes);
    if (!twi_cache_root(id, root) || twi_read_file(path_of(root, &key, path), FILE_BYTES, &text, &length) != TW_OK)
        return false;
    twi_tidy_records(text, length);
    const char *end = strstr(text, "\nend ");
    bool sound = end && strncmp(text, bytes, key.length) == 0 &&
                 strtoull(end + strlen("\nend "), NULL, 16) == twi_hash(text, (size_t)(end + 1 - text));
    const double *shipped = device->target.figures;
    for (twi_figure f = 0; f < TWI_FIGURES; f++) {
        figures[f] = shipped[f] > 0 ? value_of(text, twi_figure_names[f], shipped[f]) : 0;
        sound &= shipped[f] == 0 || twi_is_credible(device, f, figures[f]);
    }
    double *memory = &figures[TWI_MEMORY_BANDWIDTH];
    if (value_of(text, "units", 0) < device->target.units) /* fewer threads may not have filled the channels */
        *memory = fmax(*memory, shipped[TWI_MEMORY_BANDWIDTH]);
    if (device->kind == TWI_CPU) *memory = fmin(*memory, device->target.units * figures[TWI_UNIT_MEMORY_BANDWIDTH]);
    free(text);
    return sound;
}

void twi_recall_figures(tw_device *device, double figures[TWI_FIGURES]) {
    if (!device->backend) return;
    twi_calibration *known = &device->calibration;
    const uint64_t signature = twi_roots_signature() + (uintptr_t)device->tables[0];
    TWI_LOCK(TWI_DEVICE_LOCK);
    if (known->signature != signature)
        known->found =
            read_figures(device, TWI_USER_ROOT, known->figures) || read_figures(device, TWI_SITE_ROOT, known->figures);
    known->signature = signature;
    if (known->found) memcpy(figures, known->figures, sizeof known->figures);
}
