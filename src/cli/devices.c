#include <inttypes.h>

#include "cli/json.h"
#include "cli/show.h"

static void print_device(const tw_device_info *device) {
    printf("%-7s %-8s %4" PRId64 " units  %9s  %s\n", device->id, device->arch, device->units,
           show_bytes((double)device->memory_bytes).text, device->model);
    if (device->unusable) printf("        cannot be used: %s\n", device->unusable);
}

int run_devices(const cli_args *args) {
    if (args->json) json_open(NULL, '[');
    for (size_t i = 0, count = tw_device_count(); i < count; i++) {
        tw_device_info device = {.struct_size = sizeof device};
        if (tw_device_query(i, &device) != TW_OK) return library_error();
        if (args->json) {
            json_open(NULL, '{');
            json_device(&device);
            json_close('}');
        } else {
            print_device(&device);
        }
    }
    const char *runtime;
    if (args->json) json_close(']');
    else printf("\nAMD's runtime: %s\n", tw_hip_runtime(&runtime) == TW_OK ? runtime : tw_last_error());
    return 0;
}
