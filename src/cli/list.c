#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/json.h"

enum { FIGURES = 7 };

static const struct {
    const char *key, *heading;
} figure_names[FIGURES] = {
    {"vector_registers", "VGPR"}, {"accumulator_registers", "AGPR"},
    {"scalar_registers", "SGPR"}, {"shared_bytes", "SHARED"},
    {"occupancy", "WAVES"},       {"spills", "SPILLS"},
    {"scratch_bytes", "SCRATCH"},
};

/* Returns whether any is known. */
static bool read_figures(const tw_instance *instance, int64_t figures[FIGURES]) {
    tw_instance_resources r = {.struct_size = sizeof r};
    tw_instance_get_resources(instance, &r);
    const int64_t read[FIGURES] = {
        r.vector_registers, r.accumulator_registers, r.scalar_registers, r.shared_bytes, r.occupancy,
        r.spills,           r.scratch_bytes};
    bool any = false;
    for (int i = 0; i < FIGURES; i++) any |= (figures[i] = read[i]) >= 0;
    return any;
}

static void print_json(const tw_instance *instance) {
    json_open(NULL, '{');
    json_string("name", tw_instance_name(instance));
    const char *key;
    for (size_t i = 0; (key = tw_instance_key(instance, i)); i++)
        json_string(key, tw_instance_parameter(instance, key));
    int64_t figures[FIGURES];
    if (read_figures(instance, figures)) {
        json_open("resources", '{');
        for (int i = 0; i < FIGURES; i++)
            if (figures[i] >= 0) json_integer(figure_names[i].key, figures[i]);
        json_close('}');
    }
    json_close('}');
}

/* Thousands of rows would spend most of their time in printf. A negative width pads on the right. */
static void put_padded(const char *text, int width) {
    const int padding = abs(width) - (int)strlen(text);
    if (width < 0) fputs_unlocked(text, stdout);
    for (int i = 0; i < padding; i++) putchar_unlocked(' ');
    if (width >= 0) fputs_unlocked(text, stdout);
}

static void put_figure(int64_t figure) {
    char digits[24] = "", *first = digits + sizeof digits - 1;
    if (figure < 0) *--first = '-';
    for (int64_t rest = figure; rest > 0 || !*first; rest /= 10) *--first = (char)('0' + rest % 10);
    putchar_unlocked(' ');
    put_padded(first, 7);
}

static void print_table(const tw_instance *const *instances, size_t count) {
    int width = 4;
    bool has_figures = false;
    int64_t figures[FIGURES];
    for (size_t i = 0; i < count; i++) {
        const int length = (int)strlen(tw_instance_name(instances[i]));
        if (length > width) width = length;
        has_figures = has_figures || read_figures(instances[i], figures);
    }
    printf("%-*s  %-7s  %-8s  %-12s", width, "NAME", "ARCH", "TYPE", "TILE");
    for (int f = 0; has_figures && f < FIGURES; f++) printf(" %7s", figure_names[f].heading);
    putchar('\n');
    for (size_t i = 0; i < count; i++) {
        const tw_instance *instance = instances[i];
        const bool any = read_figures(instance, figures);
        put_padded(tw_instance_name(instance), -width - 2);
        put_padded(tw_instance_parameter(instance, "arch"), -9);
        put_padded(tw_instance_parameter(instance, "dtype"), -10);
        put_padded(tw_instance_parameter(instance, "tile"), any ? -12 : 0);
        for (int f = 0; any && f < FIGURES; f++) put_figure(figures[f]);
        putchar('\n');
    }
    printf("%zu instance%s\n", count, count == 1 ? "" : "s");
}

int run_list(const cli_args *args) {
    const tw_instance_filter filter = {sizeof filter, args->op, args->dtype, args->arch, args->layout};
    const tw_instance **instances = allocate(tw_instance_count(), sizeof(tw_instance *));
    size_t matches, count = 0;
    const tw_status status = tw_instance_list(&filter, instances, tw_instance_count(), &matches);
    for (size_t i = 0; i < matches; i++) {
        bool named = true;
        for (size_t w = 0; w < args->word_count; w++)
            named &= strcasestr(tw_instance_name(instances[i]), args->words[w]) != NULL;
        if (named) instances[count++] = instances[i];
    }
    if (status == TW_OK && args->json) {
        json_open(NULL, '[');
        for (size_t i = 0; i < count; i++) print_json(instances[i]);
        json_close(']');
    } else if (status == TW_OK) {
        print_table(instances, count);
    }
    free(instances);
    return status == TW_OK ? 0 : library_error();
}
