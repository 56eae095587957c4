/* The part of the CUDA driver API that the library uses, declared without cuda.h and found with dlopen.
 * A test compares every declaration here with cuda.h. */
#ifndef TWI_CUDA_DRIVER_H
#define TWI_CUDA_DRIVER_H

#include <stdalign.h>
#include <tilewright/base.h>

/* Each TWI_<name> is cuda.h's <name>. */
enum {
    TWI_CUDA_SUCCESS = 0,
    TWI_CUDA_ERROR_OUT_OF_MEMORY = 2,
    TWI_CUDA_ERROR_INVALID_IMAGE = 200,
    TWI_CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
    TWI_CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    TWI_CUDA_ERROR_INVALID_CLUSTER_SIZE = 912,
    TWI_CU_DEV_RESOURCE_TYPE_SM = 1,
    TWI_CU_STREAM_NON_BLOCKING = 1,
    TWI_CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    TWI_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    TWI_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    TWI_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    TWI_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    TWI_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    TWI_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    TWI_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    TWI_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    TWI_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    TWI_CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    TWI_CU_STREAM_CAPTURE_STATUS_NONE = 0,
    TWI_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4,
    TWI_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    TWI_CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0,
    TWI_CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
    TWI_CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2,
    TWI_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 = 11,
    TWI_CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
    TWI_CU_TENSOR_MAP_SWIZZLE_NONE = 0,
    TWI_CU_TENSOR_MAP_SWIZZLE_32B = 1,
    TWI_CU_TENSOR_MAP_SWIZZLE_64B = 2,
    TWI_CU_TENSOR_MAP_SWIZZLE_128B = 3,
    TWI_CU_TENSOR_MAP_L2_PROMOTION_NONE = 0,
    TWI_CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
    TWI_CU_TENSOR_MAP_L2_PROMOTION_L2_256B = 3,
    TWI_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0
};

typedef struct twi_cuda_launch_attribute {
    int id;
    union {
        alignas(8) char bytes[64];
        unsigned cluster[3];
        int allowed;
    } value;
} twi_cuda_launch_attribute;

typedef struct twi_cuda_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    twi_cuda_launch_attribute *attributes;
    unsigned attribute_count;
} twi_cuda_launch_config;

/* A CUdevResource of multiprocessors. Before CUDA 13 the driver gives only their count. */
typedef struct twi_cuda_resource {
    int type;
    char reserved[92];
    unsigned count, smallest_partition, coscheduled;
    char rest[36];
} twi_cuda_resource;

/* X(field, symbol, parameters...). Each returns a CUresult. Handles are `void *`, and enumerations `int`. */
#define TWI_CUDA_FUNCTIONS(X)                                                                                       \
    X(init, cuInit, unsigned)                                                                                       \
    X(driver_version, cuDriverGetVersion, int *)                                                                    \
    X(error_name, cuGetErrorName, int, const char **)                                                               \
    X(error_text, cuGetErrorString, int, const char **)                                                             \
    X(device_count, cuDeviceGetCount, int *)                                                                        \
    X(device, cuDeviceGet, int *, int)                                                                              \
    X(device_name, cuDeviceGetName, char *, int, int)                                                               \
    X(device_memory, cuDeviceTotalMem_v2, size_t *, int)                                                            \
    X(device_attribute, cuDeviceGetAttribute, int *, int, int)                                                      \
    X(retain_context, cuDevicePrimaryCtxRetain, void **, int)                                                       \
    X(release_context, cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(get_context, cuCtxGetCurrent, void **)                                                                        \
    X(set_context, cuCtxSetCurrent, void *)                                                                         \
    X(alloc, cuMemAlloc_v2, void **, size_t)                                                                        \
    X(free, cuMemFree_v2, void *)                                                                                   \
    X(copy, cuMemcpyAsync, void *, const void *, size_t, void *)                                                    \
    X(stream_create, cuStreamCreate, void **, unsigned)                                                             \
    X(stream_destroy, cuStreamDestroy_v2, void *)                                                                   \
    X(synchronize, cuStreamSynchronize, void *)                                                                     \
    X(is_capturing, cuStreamIsCapturing, void *, int *)                                                             \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int *)                                              \
    X(event_create, cuEventCreate, void **, unsigned)                                                               \
    X(event_record, cuEventRecord, void *, void *)                                                                  \
    X(event_synchronize, cuEventSynchronize, void *)                                                                \
    X(event_elapsed, cuEventElapsedTime, float *, void *, void *)                                                   \
    X(event_destroy, cuEventDestroy_v2, void *)                                                                     \
    X(load_module, cuModuleLoadData, void **, const void *)                                                         \
    X(unload_module, cuModuleUnload, void *)                                                                        \
    X(find_kernel, cuModuleGetFunction, void **, void *, const char *)                                              \
    X(get_kernel_attribute, cuFuncGetAttribute, int *, int, void *)                                                 \
    X(set_kernel_attribute, cuFuncSetAttribute, void *, int, int)                                                   \
    X(launch, cuLaunchKernelEx, const twi_cuda_launch_config *, void *, void **, void **)                           \
    X(encode_tensor_map, cuTensorMapEncodeTiled, void *, int, uint32_t, void *, const uint64_t *, const uint64_t *, \
      const uint32_t *, const uint32_t *, int, int, int, int)

/* For green contexts. A driver from before CUDA 12.4 leaves some null. */
#define TWI_CUDA_GREEN_FUNCTIONS(X)                               \
    X(context_device, cuCtxGetDevice, int *)                      \
    X(stream_context, cuStreamGetCtx, void *, void **)            \
    X(stream_green_context, cuStreamGetGreenCtx, void *, void **) \
    X(context_resource, cuCtxGetDevResource, void *, twi_cuda_resource *, int)

typedef struct twi_cuda_driver {
#define TWI_CUDA_FIELD(field, symbol, ...) int (*(field))(__VA_ARGS__);
    TWI_CUDA_FUNCTIONS(TWI_CUDA_FIELD)
    TWI_CUDA_GREEN_FUNCTIONS(TWI_CUDA_FIELD)
#undef TWI_CUDA_FIELD
} twi_cuda_driver;

/* Filled by the first twi_cuda_load_driver that succeeds, and constant from then on. */
extern twi_cuda_driver twi_cuda;

/* Finds and starts the driver, once. Any thread may call it. TW_ERROR_NO_DEVICE says what is missing. */
tw_status twi_cuda_load_driver(void);

/* Turns a CUresult into a status, and a failure into "cannot <action>: <the driver's words>". */
tw_status twi_cuda_check(int result, const char *action);

#endif
