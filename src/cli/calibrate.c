#include <inttypes.h>

#include "cli/json.h"
#include "cli/show.h"

/* A line of codegen/hardware/figures.toml. */
static void print_figure(const tw_figure *figure, void *user_data) {
    (void)user_data;
    const int width = printf("%s%s = %.3g", figure->fault ? "# " : "", figure->name, figure->value);
    if (figure->fault) printf("  %s", figure->fault);
    else if (!figure->measured) printf("%*s# not measured", 36 - width, "");
    putchar('\n');
}

static void json_figure(const tw_figure *figure, void *user_data) {
    (void)user_data;
    json_open(figure->name, '{');
    json_number("value", figure->value);
    json_number("shipped", figure->shipped);
    json_bool("measured", figure->measured);
    json_string("fault", figure->fault);
    json_close('}');
}

int run_calibrate(const cli_args *args) {
    tw_device *device = NULL;
    tw_device_info info;
    if (open_device(args, &device, &info) != TW_OK) return library_error();
    if (args->json) {
        json_open(NULL, '{');
        json_device(&info);
        json_open("figures", '{');
    } else {
        printf("[%s]  # %s; %" PRId64 " units\n", info.arch, info.model, info.units);
    }
    fflush(stdout);
    const tw_status status = tw_calibrate(device, args->json ? json_figure : print_figure, NULL);
    if (args->json) {
        json_close('}');
        json_bool("stored", status == TW_OK);
        json_close('}');
    } else if (status == TW_OK) {
        fflush(stdout);
        fprintf(stderr, "Stored in %s/figures.\n", tw_cache_directory());
    }
    fflush(stdout);
    const int exit_status = status == TW_OK ? 0 : library_error();
    tw_device_close(device);
    return exit_status;
}
