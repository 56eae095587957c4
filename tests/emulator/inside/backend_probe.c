/* Prints what the HIP back end makes of the runtime that it finds. An argument is a library to load beforehand. */
#include <dlfcn.h>
#include <stdio.h>

#include "backend/backend.h"

int main(int argc, char **argv) {
    if (argc > 1 && !dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL)) return 2;
    int count = 0;
    if (twi_hip_backend.count(&count) != TW_OK) return puts(tw_last_error()) < 0;

    for (int ordinal = 0; ordinal < count; ordinal++) {
        twi_target target = {0};
        if (twi_hip_backend.describe(ordinal, &target) != TW_OK) return 1;
        printf("%s: %s, %d units, %d chiplets, %d bytes of LDS\n", target.model, target.arches[0], target.units,
               target.chiplets, target.shared_bytes);
    }

    static const unsigned char version_6[16] = {0x7f, 'E', 'L', 'F', 2, 1, 1, 64, 4};
    const struct tw_instance instance = {.name = "probe", .code = version_6, .code_end = version_6 + sizeof version_6};
    twi_code code;
    puts(twi_hip_backend.load(0, &instance, &code) == TW_OK ? "loaded" : tw_last_error());
    return 0;
}
