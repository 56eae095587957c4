/* Just enough of a CUDA driver to run the mma.sync and FMA kernels in the emulator: one sm_90a device with few
 * multiprocessors, so that small problems are split. A kernel is $TW_EMULATOR_KERNELS/<name>.so. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../emulator/runtime/launch.h"
#include "../emulator/runtime/memory.h"
#include "cuda/driver.h"
#include "mma_sync/args.h"

enum { UNITS = 3, SHARED_BYTES = 227 * 1024, FAILURE = 719 };

/* The library asks for these, and needs nothing of them here. */
#define SUCCEEDS(name) \
    int name(void) { return TWI_CUDA_SUCCESS; }
SUCCEEDS(cuInit)
SUCCEEDS(cuDriverGetVersion)
SUCCEEDS(cuGetErrorName)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuCtxGetCurrent)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuStreamCreate)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamIsCapturing)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuTensorMapEncodeTiled)

int cuDeviceGetCount(int *count) {
    *count = 1;
    return TWI_CUDA_SUCCESS;
}

int cuDeviceGetAttribute(int *value, int which) {
    switch (which) {
    case TWI_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case TWI_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = UNITS; break;
    case TWI_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = SHARED_BYTES; break;
    default: *value = 0;
    }
    return TWI_CUDA_SUCCESS;
}

int cuMemAlloc_v2(void **memory, size_t bytes) {
    *memory = twe_allocate(bytes);
    return *memory ? TWI_CUDA_SUCCESS : TWI_CUDA_ERROR_OUT_OF_MEMORY;
}

int cuMemFree_v2(void *memory) { return twe_free(memory) ? TWI_CUDA_SUCCESS : FAILURE; }

int cuMemcpyAsync(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
    return TWI_CUDA_SUCCESS;
}

/* Any other family's kernel is null, so that a plan can hold it as a fallback but cannot run it. */
int cuModuleGetFunction(void **function, void *module, const char *name) {
    (void)module;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", getenv("TW_EMULATOR_KERNELS"), name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *function = library ? dlsym(library, name) : NULL;
    return TWI_CUDA_SUCCESS;
}

int cuLaunchKernelEx(const twi_cuda_launch_config *config, void *function, void **arguments) {
    static const twe_arch arch = {.wave_size = 32, .shared_bytes = SHARED_BYTES};
    struct dl_find_object object;
    if (!function || config->shared_bytes > SHARED_BYTES || _dl_find_object(function, &object) != 0) return FAILURE;
    const uintptr_t start = (uintptr_t)object.dlfo_map_start;
    const twe_kernel kernel = {.entry = function, .image = {start, (uintptr_t)object.dlfo_map_end - start}};
    twe_launch launch = {.kernel = &kernel,
                         .arch = &arch,
                         .grid = {config->grid[0], 1, 1},
                         .threads = config->block[0],
                         .shared_bytes = config->shared_bytes};
    memcpy(&launch.arguments, arguments[0], sizeof(twk_mma_sync_args));
    return twe_run(&launch) ? TWI_CUDA_SUCCESS : FAILURE;
}
