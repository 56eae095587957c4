/* Measuring the hardware figures that the cost model works from. docs/tuning.md lists them. */
#ifndef TILEWRIGHT_CALIBRATE_H
#define TILEWRIGHT_CALIBRATE_H

#include <tilewright/device.h>

/* The strings are valid during the callback. */
typedef struct tw_figure {
    size_t struct_size;
    const char *name;  /* "launch_seconds", "memory_bandwidth" */
    double value;      /* in seconds, or in bytes or operations a second */
    double shipped;    /* what the model assumes of this device without calibration */
    bool measured;     /* false if this build or device gives no way to; `value` is then the shipped one */
    const char *fault; /* why it cannot be trusted, or null */
} tw_figure;

typedef void (*tw_figure_visitor)(const tw_figure *figure, void *user_data);

/* Measures the device for up to a minute, shows each figure to `visitor`, which may be null, and stores them beside
 * the user's cache for later plans. If a figure has a fault, as on a busy machine, it gives TW_ERROR_UNSUPPORTED. After
 * any failure, the figures that were stored before still stand. */
TW_API tw_status tw_calibrate(tw_device *device, tw_figure_visitor visitor, void *user_data);

#endif
