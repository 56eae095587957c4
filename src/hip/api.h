/* The part of HIP's interface that the back end uses, declared here so that building needs no ROCm. It is the same in
 * ROCm 5, 6 and 7. Handles are `void *`, and enumerations `int`. */
#ifndef TWI_HIP_API_H
#define TWI_HIP_API_H

#include <stddef.h>

/* X(function, parameters). Each returns a hipError_t. */
#define TWI_HIP_FUNCTIONS(X)                                                                                \
    X(hipGetLastError, (void))                                                                              \
    X(hipRuntimeGetVersion, (int *version))                                                                 \
    X(hipGetDeviceCount, (int *count))                                                                      \
    X(hipGetDevice, (int *ordinal))                                                                         \
    X(hipSetDevice, (int ordinal))                                                                          \
    X(hipDeviceGetAttribute, (int *value, int attribute, int ordinal))                                      \
    X(hipDeviceTotalMem, (size_t * bytes, int ordinal))                                                     \
    X(hipMalloc, (void **memory, size_t bytes))                                                             \
    X(hipFree, (void *memory))                                                                              \
    X(hipMemcpyAsync, (void *to, const void *from, size_t bytes, int kind, void *stream))                   \
    X(hipStreamCreateWithFlags, (void **stream, unsigned flags))                                            \
    X(hipStreamDestroy, (void *stream))                                                                     \
    X(hipStreamSynchronize, (void *stream))                                                                 \
    X(hipStreamIsCapturing, (void *stream, int *capture_status))                                            \
    X(hipEventCreate, (void **event))                                                                       \
    X(hipEventRecord, (void *event, void *stream))                                                          \
    X(hipEventSynchronize, (void *event))                                                                   \
    X(hipEventElapsedTime, (float *milliseconds, void *start, void *stop))                                  \
    X(hipEventDestroy, (void *event))                                                                       \
    X(hipModuleLoadData, (void **module, const void *image))                                                \
    X(hipModuleGetFunction, (void **kernel, void *module, const char *name))                                \
    X(hipModuleUnload, (void *module))                                                                      \
    X(hipModuleLaunchKernel,                                                                                \
      (void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
       unsigned block_z, unsigned shared_bytes, void *stream, void **parameters, void **extra))

enum {
    TWI_HIP_SUCCESS = 0,
    TWI_HIP_OUT_OF_MEMORY = 2,
    TWI_HIP_NO_DEVICE = 100,
    TWI_HIP_CAPTURE_IMPLICIT = 906 /* the default stream was used while another is being captured */
};

enum {
    TWI_HIP_CLOCK_KHZ = 5,
    TWI_HIP_MULTIPROCESSORS = 63,
    TWI_HIP_SHARED_BYTES = 74,
    TWI_HIP_WAVE_SIZE = 87,
    TWI_HIP_CHIPLETS = 10018 /* older runtimes answer with an error */
};

enum { TWI_HIP_COPY_ANY = 4, TWI_HIP_NON_BLOCKING = 1, TWI_HIP_NOT_CAPTURING = 0, TWI_HIP_CAPTURE_RELAXED = 2 };

/* The markers in hipModuleLaunchKernel's `extra`. */
#define TWI_HIP_ARGUMENT_BUFFER ((void *)1)
#define TWI_HIP_ARGUMENT_BYTES ((void *)2)
#define TWI_HIP_ARGUMENT_END ((void *)3)

/* hipDeviceProp_t starts with the model's name. It was laid out anew in ROCm 6, for hipGetDevicePropertiesR0600. */
enum { TWI_HIP_PROPERTIES_ROOM = 4096, TWI_HIP_ARCH_OFFSET_ROCM5 = 396, TWI_HIP_ARCH_OFFSET_ROCM6 = 1160 };

/* hipRuntimeGetVersion gives major * 10000000 + minor * 100000 + patch. */
enum { TWI_HIP_VERSION_MAJOR_UNIT = 10000000, TWI_HIP_VERSION_MINOR_UNIT = 100000 };

#endif
