/* Devices, their memory and their clocks. A stream is a hipStream_t or a cudaStream_t; null is the default stream, and
 * the CPU ignores it. No function changes the calling thread's current GPU or context. */
#ifndef TILEWRIGHT_DEVICE_H
#define TILEWRIGHT_DEVICE_H

#include <tilewright/base.h>

typedef struct tw_device tw_device;
typedef struct tw_timer tw_timer;

/* The strings stay valid while the library is loaded or, from tw_device_get_info, while the device is open. */
typedef struct tw_device_info {
    size_t struct_size;
    const char *id;       /* "cpu", "hip:0", "cuda:1": what tw_device_open takes */
    const char *model;    /* "NVIDIA H100 80GB HBM3" */
    const char *arch;     /* "gfx942", "sm_90a", "avx2" */
    const char *unusable; /* why it cannot be opened, or null */
    int64_t units;        /* compute units, multiprocessors or CPU threads */
    int64_t memory_bytes;
    int64_t cache_bytes;     /* the last-level cache */
    double bytes_per_second; /* the cost model's figure for memory, before calibration */
} tw_device_info;

/* How many devices this process can see: the CPU first, then every GPU, usable or not. */
TW_API size_t tw_device_count(void);
TW_API tw_status tw_device_query(size_t index, tw_device_info *info);

/* Loads the HIP runtime if need be, and says which one it is: its version, its file, and why that one was taken. */
TW_API tw_status tw_hip_runtime(const char **description);

/* Opens "cpu", "hip:N" or "cuda:N". A null `id` means the first usable GPU, or else the CPU. Opening a device again
 * gives the same handle, with the code that it has loaded; close it once for each open. */
TW_API tw_status tw_device_open(const char *id, tw_device **device);

/* Opens a stand-in for a typical device of a built arch, such as "gfx942", which need not be present. It serves for
 * support checks and for ranking by the cost model, and cannot run anything. */
TW_API tw_status tw_device_open_arch(const char *arch, tw_device **device);
TW_API void tw_device_close(tw_device *device);
TW_API tw_status tw_device_get_info(const tw_device *device, tw_device_info *info);

/* Memory on the device, aligned to 256 bytes. Zero bytes give a null pointer, which tw_device_free accepts. */
TW_API tw_status tw_device_alloc(tw_device *device, size_t bytes, void **memory);
TW_API void tw_device_free(tw_device *device, void *memory);

/* Copies between any two of host and device memory, after the work already in `stream`, and waits for the copy. */
TW_API tw_status tw_device_copy(tw_device *device, void *to, const void *from, size_t bytes, void *stream);

/* Waits for the work in `stream`, and reports a fault in it. */
TW_API tw_status tw_device_synchronize(tw_device *device, void *stream);

/* A stopwatch on the device's own clock, for one thread at a time. tw_timer_stop waits for the work in `stream` and
 * gives the time that it took since tw_timer_start. */
TW_API tw_status tw_timer_create(tw_device *device, tw_timer **timer);
TW_API tw_status tw_timer_start(tw_timer *timer, void *stream);
TW_API tw_status tw_timer_stop(tw_timer *timer, void *stream, double *seconds);
TW_API void tw_timer_destroy(tw_timer *timer);

#endif
