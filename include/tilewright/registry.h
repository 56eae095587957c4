/* The instances of the library, and then those of each pack. Nothing here loads code onto a device. Instances and their
 * strings are constant, and stay valid while the library is loaded. */
#ifndef TILEWRIGHT_REGISTRY_H
#define TILEWRIGHT_REGISTRY_H

#include <tilewright/device.h>
#include <tilewright/problem.h>

typedef struct tw_instance tw_instance;

/* A field left at zero matches every instance. */
typedef struct tw_instance_filter {
    size_t struct_size;
    tw_op op;
    tw_dtype dtype;     /* an instance that serves several types matches each */
    const char *arch;   /* "gfx942" */
    const char *layout; /* "mk_nk", "mk_kn", "km_nk" or "km_kn"; an instance that takes any layout matches each */
} tw_instance_filter;

TW_API size_t tw_instance_count(void);

/* Null past the last one. */
TW_API const tw_instance *tw_instance_at(size_t index);

/* Writes the first `capacity` matches to `instances`, and how many there are in all to `*count`. A null `filter`
 * matches everything. An arch that is not in this build is TW_ERROR_NOT_FOUND. */
TW_API tw_status tw_instance_list(const tw_instance_filter *filter, const tw_instance **instances, size_t capacity,
                                  size_t *count);
TW_API tw_status tw_instance_find(const char *name, const tw_instance **instance);
TW_API const char *tw_instance_name(const tw_instance *instance);

/* Parameters are key and value pairs. Every instance has "op", "arch", "family", "dtype" and "tile"; the rest depend on
 * its family. tw_instance_parameter is null for a key that the instance lacks, and tw_instance_key past the last. */
TW_API const char *tw_instance_parameter(const tw_instance *instance, const char *key);
TW_API const char *tw_instance_key(const tw_instance *instance, size_t index);

/* What a GPU instance's compiled code uses, as its compiler reported. A figure that is not known is -1. */
typedef struct tw_instance_resources {
    size_t struct_size;
    int64_t code_bytes;
    int64_t vector_registers, accumulator_registers, scalar_registers;
    int64_t shared_bytes;  /* LDS or shared memory for a block */
    int64_t scratch_bytes; /* for a lane */
    int64_t spills;        /* registers */
    int64_t occupancy;     /* waves on one SIMD */
} tw_instance_resources;

TW_API tw_status tw_instance_get_resources(const tw_instance *instance, tw_instance_resources *resources);

/* TW_OK if the instance takes the problem on the device just as it is, given pointers aligned to 16 bytes. Otherwise
 * TW_ERROR_UNSUPPORTED, and tw_last_error() says why: "k=70 is not a multiple of 8". (A plan may still use such an
 * instance on a repacked copy of an operand; tw_rank lists those candidates too.)
 * `workspace_size`, which may be null, receives the bytes that the instance would like. */
TW_API tw_status tw_instance_supports(const tw_instance *instance, const tw_device *device, const tw_problem *problem,
                                      size_t *workspace_size);

#endif
