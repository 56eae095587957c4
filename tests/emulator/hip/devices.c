/* Devices and their memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../runtime/memory.h"
#include "double.h"

enum { MAX_DEVICES = 16 };
#define MEMORY_BYTES ((size_t)64 << 30)

static twe_device devices[MAX_DEVICES];
static int device_count;
static _Thread_local int current;

__attribute__((constructor)) static void read_devices(void) {
    const char *list = getenv("TW_EMULATOR_DEVICES");
    while (list && *list && device_count < MAX_DEVICES) {
        twe_device *device = &devices[device_count++];
        const size_t length = strcspn(list, "/,");
        snprintf(device->name, sizeof device->name, "%.*s", (int)length, list);
        device->arch = twe_find_arch(device->name);
        if (!device->arch) fprintf(stderr, "emulator: %s is not an arch that it knows\n", device->name), exit(2);
        device->units = list[length] == '/' ? (int)strtol(list + length + 1, NULL, 10) : device->arch->units;
        list += strcspn(list, ",");
        list += *list == ',';
    }
}

const twe_device *twe_current_device(void) { return &devices[current]; }

static bool exists(int ordinal) { return ordinal >= 0 && ordinal < device_count; }

static hipError_t give(int *out, int value) {
    *out = value;
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version) { return TWE_CALL(give(version, TWE_ROCM * 10000000 + 200000 + 41134)); }

hipError_t hipGetDeviceCount(int *count) {
    return TWE_CALL(device_count ? give(count, device_count) : hipErrorNoDevice);
}

hipError_t hipGetDevice(int *ordinal) { return TWE_CALL(give(ordinal, current)); }

hipError_t hipSetDevice(int ordinal) {
    return TWE_CALL(exists(ordinal) ? give(&current, ordinal) : hipErrorInvalidDevice);
}

static hipError_t get_attribute(int *value, int attribute, const twe_device *device) {
    const char *mode = getenv("GPU_ENABLE_WGP_MODE");
    const bool wgps = device->arch->family & (TWE_RDNA2 | TWE_RDNA3 | TWE_RDNA4) && !(mode && strchr("0f", *mode));
    switch (attribute) {
    case 5: return give(value, 1700000);                                   /* ClockRate */
    case 63: return give(value, wgps ? device->units / 2 : device->units); /* MultiprocessorCount */
    case 74: return give(value, (int)device->arch->shared_bytes);          /* MaxSharedMemoryPerBlock */
    case 87: return give(value, device->arch->wave_size);                  /* WarpSize */
    case 10018:                                                            /* NumberOfXccs */
        if (TWE_ROCM < 7) return hipErrorInvalidValue;
        return give(value, device->arch->family & (TWE_CDNA3 | TWE_CDNA4 | TWE_CDNA5)
                               ? 8 * device->units / device->arch->units
                               : 1);
    default: return hipErrorInvalidValue;
    }
}

hipError_t hipDeviceGetAttribute(int *value, int attribute, int ordinal) {
    return TWE_CALL(exists(ordinal) ? get_attribute(value, attribute, &devices[ordinal]) : hipErrorInvalidDevice);
}

static hipError_t get_properties(char *properties, int ordinal, size_t bytes, size_t arch_offset) {
    if (!exists(ordinal)) return hipErrorInvalidDevice;
    const twe_device *device = &devices[ordinal];
    memset(properties, 0, bytes);
    sprintf(properties, "Emulated %s", device->name);
    sprintf(properties + arch_offset, "%s%s", device->name, device->arch->family & TWE_CDNA ? ":sramecc+:xnack-" : "");
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(void *properties, int ordinal) {
    return TWE_CALL(get_properties(properties, ordinal, 792, 396));
}

#if TWE_ROCM >= 6
hipError_t hipGetDevicePropertiesR0600(void *properties, int ordinal) {
    return TWE_CALL(get_properties(properties, ordinal, 1472, 1160));
}
#endif

hipError_t hipDeviceTotalMem(size_t *bytes, int ordinal) {
    return TWE_CALL(exists(ordinal) ? (*bytes = MEMORY_BYTES, hipSuccess) : hipErrorInvalidDevice);
}

static hipError_t allocate(void **memory, size_t bytes) {
    if (twe_capture_forbids()) return hipErrorStreamCaptureUnsupported;
    *memory = bytes <= MEMORY_BYTES ? twe_count_created(twe_allocate(bytes)) : NULL;
    return *memory ? hipSuccess : hipErrorOutOfMemory;
}

hipError_t hipMalloc(void **memory, size_t bytes) { return TWE_CALL(allocate(memory, bytes)); }

static hipError_t release(void *memory) {
    if (twe_capture_forbids()) return hipErrorStreamCaptureUnsupported;
    if (!memory) return hipSuccess;
    if (!twe_free(memory)) return hipErrorInvalidValue;
    twe_count_destroyed();
    return hipSuccess;
}

hipError_t hipFree(void *memory) { return TWE_CALL(release(memory)); }

static hipError_t copy(void *to, const void *from, size_t bytes) {
    if (twe_capture_forbids()) return hipErrorStreamCaptureUnsupported;
    if (twe_overruns_allocation(to, bytes) || twe_overruns_allocation(from, bytes)) return hipErrorInvalidValue;
    memmove(to, from, bytes);
    return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream) {
    (void)kind;
    return TWE_CALL(twe_check_stream(stream) ? hipErrorStreamCaptureImplicit : copy(to, from, bytes));
}
