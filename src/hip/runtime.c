#include "hip/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

#define LIBRARY_STEM "libamdhip64"

twi_hip_runtime twi_hip;

static int copy_path_if_runtime(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    const char *file = slash ? slash + 1 : object->dlpi_name;
    if (strncmp(file, LIBRARY_STEM, strlen(LIBRARY_STEM)) != 0) return 0;
    (void)snprintf(path, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

/* The host program's streams and buffers mean nothing to a second copy of the runtime. */
static void *open_loaded_copy(void) {
    char path[PATH_MAX];
    return dl_iterate_phdr(copy_path_if_runtime, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void *open_newest(const char *folder) {
    static const char *const versions[] = {".7", ".6", ".5", ""};
    void *library = NULL;
    for (size_t i = 0; i < TWI_COUNT(versions) && !library; i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s%s" LIBRARY_STEM ".so%s", folder, *folder ? "/lib/" : "", versions[i]);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

static void *open_library(void) {
    const char *rocm = secure_getenv("ROCM_PATH");
    void *library = open_loaded_copy();
    if (!library) library = open_newest("");
    if (!library) library = open_newest(rocm && *rocm ? rocm : "/opt/rocm");
    return library;
}

/* ISO C has no cast from an object pointer to a function pointer, so the address is copied. */
static bool bind_function(void *library, const char *name, void *function_pointer) {
    void *address = dlsym(library, name);
    memcpy(function_pointer, &address, sizeof address);
    return address != NULL;
}

static tw_status bind_all(void *library) {
#define REQUIRED(function, parameters) {#function, &twi_hip.function},
    static const struct {
        const char *name;
        void *function_pointer;
    } required[] = {TWI_HIP_FUNCTIONS(REQUIRED) REQUIRED(hipGetErrorName, ()) REQUIRED(hipGetDeviceProperties, ())};
#undef REQUIRED
    for (size_t i = 0; i < TWI_COUNT(required); i++)
        if (!bind_function(library, required[i].name, required[i].function_pointer))
            return twi_fail(TW_ERROR_NO_DEVICE, "the HIP runtime lacks %s; ROCm 5 or later is needed",
                            required[i].name);

    const bool rocm6 = dlsym(library, "hipGetDevicePropertiesR0600") != NULL;
    if (rocm6) bind_function(library, "hipGetDevicePropertiesR0600", &twi_hip.hipGetDeviceProperties);
    twi_hip.arch_offset = rocm6 ? TWI_HIP_ARCH_OFFSET_ROCM6 : TWI_HIP_ARCH_OFFSET_ROCM5;
    bind_function(library, "hipThreadExchangeStreamCaptureMode", &twi_hip.hipThreadExchangeStreamCaptureMode);
    return TW_OK;
}

static tw_status open_and_bind(void) {
    void *library = open_library();
    if (!library)
        return twi_fail(TW_ERROR_NO_DEVICE, "the HIP runtime (" LIBRARY_STEM ".so.7, .6 or .5) could not be loaded; "
                                            "install ROCm, or set ROCM_PATH to its folder");
    const tw_status status = bind_all(library);
    if (status != TW_OK) dlclose(library);
    return status;
}

tw_status twi_hip_load(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    pthread_mutex_lock(&lock);
    const tw_status status = loaded ? TW_OK : open_and_bind();
    loaded = status == TW_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

bool twi_hip_succeeded(int error) {
    if (error != TWI_HIP_SUCCESS) (void)twi_hip.hipGetLastError();
    return error == TWI_HIP_SUCCESS;
}

tw_status twi_hip_status(int error, const char *function) {
    if (twi_hip_succeeded(error)) return TW_OK;
    return twi_fail(error == TWI_HIP_OUT_OF_MEMORY ? TW_ERROR_MEMORY : TW_ERROR_DRIVER, "%s failed with %s (%d)",
                    function, twi_hip.hipGetErrorName(error), error);
}
