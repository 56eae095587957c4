#include "hip/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <tilewright/device.h>

#include "base/arith.h"
#include "base/text.h"
#include "hip/locate.h"

#ifndef TWI_ROCM_ROOT /* a test names its own */
#define TWI_ROCM_ROOT "/opt/rocm"
#endif

twi_hip_runtime twi_hip;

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

static void describe(const twi_hip_search *search) {
    int version = 0;
    Dl_info file = {0};
    (void)twi_hip_succeeded(twi_hip.hipRuntimeGetVersion(&version));
    dladdr(dlsym(search->library, "hipGetDeviceCount"), &file);
    twi_text text = twi_text_in(twi_hip.description, sizeof twi_hip.description);
    twi_append(&text, "HIP %d.%d, %s, taken because %s", version / TWI_HIP_VERSION_MAJOR_UNIT,
               version % TWI_HIP_VERSION_MAJOR_UNIT / TWI_HIP_VERSION_MINOR_UNIT, file.dli_fname, search->reason);
    if (search->broken.text[0]) twi_append(&text, "; %s", search->broken.text);
}

static tw_status open_and_bind(void) {
    const twi_hip_search search = twi_hip_locate(TWI_ROCM_ROOT);
    if (!search.library && search.broken.text[0]) return twi_fail(TW_ERROR_NO_DEVICE, "%s", search.broken.text);
    if (!search.library)
        return twi_fail(TW_ERROR_NO_DEVICE, "the HIP runtime (" TWI_HIP_LIBRARY ".so.7, .6 or .5) could not be loaded; "
                                            "install ROCm, or set ROCM_PATH to its folder");
    const tw_status status = bind_all(search.library);
    if (status == TW_OK) describe(&search);
    else dlclose(search.library);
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

tw_status tw_hip_runtime(const char **description) {
    TWI_CLEAR_RESULT(description);
    TWI_TRY(twi_hip_load());
    *description = twi_hip.description;
    return TW_OK;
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
