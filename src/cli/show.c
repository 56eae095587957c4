#include "cli/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/json.h"

static short_text show_scaled(double value, double step, const char *const units[4]) {
    int unit = 0;
    for (; unit < 3 && value >= 999.5; unit++) value /= step;
    short_text shown;
    snprintf(shown.text, sizeof shown.text, "%.*f %s",
             unit == 0 || value >= 99.95 ? 0
             : value >= 9.995            ? 1
                                         : 2,
             value, units[unit]);
    return shown;
}

short_text show_seconds(double seconds) {
    return show_scaled(seconds * 1e9, 1000, (const char *[]){"ns", "us", "ms", "s"});
}
short_text show_bytes(double bytes) { return show_scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB"}); }

static bool has_instance(const ranked_problem *ranked, const tw_instance *instance) {
    for (size_t i = 0; i < ranked->count; i++)
        if (ranked->candidates[i].instance == instance) return true;
    return false;
}

tw_status rank_problem(tw_device *device, const tw_problem *problem, const tw_plan_options *options, bool all,
                       ranked_problem *ranked) {
    const size_t text_bytes = tw_problem_format(problem, NULL, 0) + 1;
    *ranked = (ranked_problem){.text = allocate(text_bytes, 1), .info.struct_size = sizeof ranked->info};
    tw_problem_format(problem, ranked->text, text_bytes);
    tw_problem_get_info(problem, &ranked->info);
    const tw_status status = tw_rank(device, problem, options, &ranked->ranking);
    const size_t count = tw_ranking_count(ranked->ranking);
    ranked->candidates = allocate(count, sizeof *ranked->candidates);
    for (size_t i = 0; i < count; i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        tw_ranking_get(ranked->ranking, i, &candidate);
        if (!all && !candidate.fault && has_instance(ranked, candidate.instance)) continue;
        ranked->candidates[ranked->count++] = candidate;
        const int width = (int)strlen(tw_instance_name(candidate.instance));
        if (width > ranked->name_width) ranked->name_width = width;
    }
    return status;
}

void free_ranked(ranked_problem *ranked) {
    tw_ranking_destroy(ranked->ranking);
    free(ranked->candidates);
    free(ranked->text);
}

void print_heading(const ranked_problem *ranked, const tw_device_info *device) {
    printf("%s\n%.4g GFLOP and %s on %s (%s, %s, %" PRId64 " units)\n\n", ranked->text, ranked->info.flops / 1e9,
           show_bytes(ranked->info.bytes).text, device->id, device->model, device->arch, device->units);
    if (ranked->count == 0) puts("E has no elements, so there is nothing to run.");
}

void json_candidate(const tw_candidate *candidate) {
    json_string("name", tw_instance_name(candidate->instance));
    json_string("choice", candidate->choice);
    json_integer("workspace_bytes", (int64_t)candidate->workspace_size);
    json_number("estimated_seconds", candidate->estimated_seconds);
    json_number("seconds", candidate->measured_seconds > 0 ? candidate->measured_seconds : NAN);
    json_string("fault", candidate->fault);
}

void json_device(const tw_device_info *device) {
    json_string("id", device->id);
    json_string("model", device->model);
    json_string("arch", device->arch);
    json_integer("units", device->units);
    json_integer("memory_bytes", device->memory_bytes);
    json_integer("cache_bytes", device->cache_bytes);
    json_bool("usable", !device->unusable);
    json_string("unusable", device->unusable);
    const char *runtime;
    if (strncmp(device->id, "hip:", 4) == 0 && tw_hip_runtime(&runtime) == TW_OK) json_string("runtime", runtime);
}
