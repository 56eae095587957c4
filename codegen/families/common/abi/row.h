/* The registry's tables, as the generator writes them. */
#ifndef TWK_COMMON_ABI_ROW_H
#define TWK_COMMON_ABI_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/abi/ops.h"

typedef enum twi_backend_kind { TWI_CPU, TWI_HIP, TWI_CUDA, TWI_BACKENDS } twi_backend_kind;

/* What the cost models know of a device's speed, in seconds, or in bytes or operations a second. A unit is a compute
 * unit or a CPU thread, and a bandwidth is a copy's reads and writes together. A figure that does not apply is 0. */
typedef enum twi_figure {
    TWI_LAUNCH_SECONDS,  /* the smallest problem, run back to back */
    TWI_THREAD_SECONDS,  /* CPU: starting and joining one more thread */
    TWI_LATENCY_SECONDS, /* GPU: what a load waits for memory */
    TWI_MEMORY_BANDWIDTH,
    TWI_UNIT_MEMORY_BANDWIDTH, /* CPU */
    TWI_UNIT_CACHE_BANDWIDTH,  /* of the last level; this and the rest scale with a GPU's clock */
    TWI_UNIT_F64_FLOPS,        /* of a large matrix product */
    TWI_UNIT_F32_FLOPS,
    TWI_UNIT_HALF_FLOPS,
    TWI_UNIT_I8_FLOPS,
    TWI_FIGURES
} twi_figure;

/* The members after `shared_bytes` are those of a typical device, for ranking when none is present. */
typedef struct twi_arch {
    const char *name;
    twi_backend_kind backend;
    int wave_size;    /* 1 on a CPU */
    int issue_lanes;  /* the threads for which a GPU's unit issues an instruction in a cycle */
    int shared_bytes; /* the most that a block can have; 0 on a CPU */
    int units;
    int chiplets;
    int64_t cache_bytes;
    double clock_hz;
    double figures[TWI_FIGURES];
} twi_arch;

/* Instructions that only some processors of an arch have. */
typedef enum twk_cpu_extension { TWK_CPU_NO_EXTENSION, TWK_CPU_AVX512_VNNI, TWK_CPU_AVX512_BF16 } twk_cpu_extension;

enum { TWI_MAX_ENTRY_POINTS = 3 };

/* What the compiler reported, as in tw_instance_resources. */
typedef struct twi_resources {
    int32_t vector_registers, accumulator_registers, scalar_registers;
    int32_t shared_bytes, scratch_bytes, spills, occupancy;
} twi_resources;

struct twi_family;

struct tw_instance {
    const char *name;
    const char *parameters; /* "key\0value\0" for each, then an empty key */
    const twi_arch *arch;
    const struct twi_family *family;
    const void *needs;              /* the family's own struct */
    uint64_t identity;              /* a hash of its source, the headers that it includes, its flags and its compiler */
    int op;                         /* a tw_op */
    uint32_t dtypes;                /* bit d is set if it may serve problems whose compute type is the tw_dtype d */
    int tile[3];                    /* 1 where the tile has fewer numbers */
    bool general;                   /* it takes any problem of its types with no workspace, and any YAML op */
    const char *a_op, *b_op, *e_op; /* the YAML ops compiled into it, or null; it serves only problems that name them */

    const void *functions; /* CPU: the object twk_<name> that its source defines */

    const unsigned char *code, *code_end; /* GPU: the code object */
    const char *entry_points[TWI_MAX_ENTRY_POINTS];
    const twi_resources *resources; /* null if there is no code object */
    const twk_i32 *yaml_ops;        /* if it is general, the codes of the only ones that it runs, and then 0 */
};

/* Sorted by op, then by name. */
typedef struct twi_arch_table {
    const twi_arch *arch;
    const struct tw_instance *instances;
    size_t count;
    bool is_supplement; /* a pack's, without the arch's general instances */
} twi_arch_table;

typedef struct twi_yaml_op {
    const char *name;
    int code;
    int input_count;
    int scalar_count;
    const char *scalar_names[TWK_MAX_SCALARS];
    double scalar_defaults[TWK_MAX_SCALARS];
    double (*evaluate)(const double *inputs, const double *scalars, bool single); /* with the range of f32 */
    float (*f32)(const float *inputs, const float *scalars);                      /* as kernels compute it */
    double (*f64)(const double *inputs, const double *scalars);
} twi_yaml_op;

/* The library's own, to which pack/catalog.h adds. Each list ends with a null entry. The names of every arch that the
 * generator knows help to word errors. */
extern const twi_arch_table *const twi_arch_tables[];
extern const char *const twi_known_arches[];
extern const twi_yaml_op *const twi_yaml_ops[]; /* sorted by name */

#endif
