/* An open device: its facts, the instances that it can run, and the code that it has loaded. */
#ifndef TWI_DEVICE_DEVICE_H
#define TWI_DEVICE_DEVICE_H

#include <tilewright/device.h>

#include "backend/backend.h"
#include "base/error.h"
#include "pack/catalog.h"

/* What the cache's folders held for the device, when they were last read. */
typedef struct twi_calibration {
    uint64_t signature; /* of those folders, and of its arch */
    bool found;
    double figures[TWI_FIGURES];
} twi_calibration;

struct tw_device {
    char id[32];
    const twi_backend *backend; /* null for a stand-in */
    twi_backend_kind kind;
    int ordinal;
    twi_target target;
    twi_reason unusable; /* empty if it can be opened */

    /* The first has the general instances of the device's best arch. Those of packs are appended while it is open. */
    const twi_arch_table *tables[TWI_MAX_TABLES];
    _Atomic int table_count;
    _Atomic int tables_seen; /* of the catalog's */

    /* The rest is guarded by TWI_DEVICE_LOCK. */
    int references;
    int fork_depth;                 /* of the process that opened it */
    twi_code *code[TWI_MAX_TABLES]; /* for each instance of a GPU's tables */
    void *ones;
    twi_calibration calibration;
};

/* An arch that has instances, or an error that says how to build them. */
tw_status twi_find_arch(const char *name, const twi_arch **arch);

/* Fills a device's facts, tables and `unusable` from what its back end says. */
void twi_describe_device(tw_device *device);
void twi_describe_stand_in(tw_device *device, const twi_arch *arch);

/* Adds the tables of the packs that were loaded since the device last looked. */
void twi_add_new_tables(tw_device *device);

/* One more reference, for tw_device_close to drop. */
void twi_device_retain(tw_device *device);

/* Refuses a stand-in, and a GPU that a parent process opened. */
tw_status twi_check_runnable(const tw_device *device);

typedef struct twi_device_scope {
    tw_device *device; /* null if it was not entered */
    intptr_t previous;
} twi_device_scope;

/* Makes a runnable device current on this thread, and puts back what was. */
tw_status twi_device_enter(tw_device *device, twi_device_scope *scope);
void twi_device_leave(const twi_device_scope *scope);

/* Declares a scope that is left at the end of the block. */
#define TWI_DEVICE_SCOPE(name) __attribute__((cleanup(twi_device_leave))) twi_device_scope name = {0}

/* Makes the device current to the end of the block, or returns why it cannot be. */
#define TWI_ENTER(device)    \
    TWI_DEVICE_SCOPE(scope); \
    TWI_TRY(twi_device_enter(device, &scope))

/* Narrows the device's `target` to the part that runs the work of `stream`, such as a green context's. */
void twi_device_narrow(tw_device *device, void *stream, twi_target *target);

/* The device must be current. */
tw_status twi_copy_and_wait(const twi_backend *backend, void *to, const void *from, size_t bytes, void *stream);

/* Loads an instance's code if this is its first use. `*code` is null on the CPU, and lasts while the device is open. */
tw_status twi_device_load(tw_device *device, const struct tw_instance *instance, const twi_code **code);

/* The number 1 in the device's memory, as a real or complex type of 32 or 64 bits or as i32. */
tw_status twi_device_one(tw_device *device, tw_dtype dtype, void **one);

#endif
