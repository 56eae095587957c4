#include "cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

twi_cuda_driver twi_cuda;

static const struct {
    const char *name;
    size_t offset;
    bool is_required;
} symbols[] = {
#define REQUIRED(field, symbol, ...) {#symbol, offsetof(twi_cuda_driver, field), true},
#define OPTIONAL(field, symbol, ...) {#symbol, offsetof(twi_cuda_driver, field), false},
    TWI_CUDA_FUNCTIONS(REQUIRED) TWI_CUDA_GREEN_FUNCTIONS(OPTIONAL)
#undef REQUIRED
#undef OPTIONAL
};

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static bool is_loaded;
static twi_reason load_failure;

static const char *describe_result(int (*lookup)(int, const char **), int result) {
    const char *text = NULL;
    return lookup(result, &text) == TWI_CUDA_SUCCESS && text ? text : "unknown error";
}

static bool start_driver(twi_reason *why) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return twi_decline(why, "no NVIDIA driver was found: %s", dlerror());
    for (size_t i = 0; i < TWI_COUNT(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function && symbols[i].is_required)
            return twi_decline(why, "the NVIDIA driver lacks %s; one for CUDA 12 or later is needed", symbols[i].name);
        memcpy((char *)&twi_cuda + symbols[i].offset, &function, sizeof function);
    }
    const int result = twi_cuda.init(0);
    if (result != TWI_CUDA_SUCCESS)
        return twi_decline(why, "the NVIDIA driver did not start: %s (%s)",
                           describe_result(twi_cuda.error_text, result), describe_result(twi_cuda.error_name, result));
    return true;
}

static void load(void) { is_loaded = start_driver(&load_failure); }

tw_status twi_cuda_load_driver(void) {
    pthread_once(&load_once, load);
    return is_loaded ? TW_OK : twi_fail(TW_ERROR_NO_DEVICE, "%s", load_failure.text);
}

tw_status twi_cuda_check(int result, const char *action) {
    if (result == TWI_CUDA_SUCCESS) return TW_OK;
    return twi_fail(result == TWI_CUDA_ERROR_OUT_OF_MEMORY ? TW_ERROR_MEMORY : TW_ERROR_DRIVER, "cannot %s: %s (%s)",
                    action, describe_result(twi_cuda.error_text, result), describe_result(twi_cuda.error_name, result));
}
