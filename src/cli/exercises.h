/* The problems that selftest sets an instance. Between them they use every argument of a kernel, which scripts/mutate
 * proves. */
#ifndef TW_CLI_EXERCISES_H
#define TW_CLI_EXERCISES_H

#include "cli/cli.h"

enum { TILE = 1 << 20 }; /* in a length of m, n or k: the instance's tile that way */

enum {
    PADDED = 1 << 0,    /* rows are aligned whatever their length, and no two tensors have the same strides */
    EACH_TYPE = 1 << 1, /* for an instance of several types; other exercises take one, in turn */
    NVIDIA = 1 << 2,    /* only those kernels have the path that it is for */
    CROWDED = 1 << 3,   /* the first length grows with the device, until blocks must take several tiles each */
    OFFSETS = 1 << 21,  /* g counts groups, which have offsets */
    REDUCE = 1 << 20,   /* it is that operation, and not a contraction */

    LONG_BLOCKS = 1 << 22, /* the scales span K, where the instance's own blocks are the shortest that it takes */
    OWN_CODES = 1 << 23,   /* `ops` has the codes and scales */
    /* The rest apply to --quick, which runs the plainest choice, and any other that has a value not yet tried. */
    EACH_CHOICE = 1 << 4,  /* even if earlier exercises tried its values */
    NOT_PLAINEST = 1 << 5, /* unless it is the only one */
    NOT_AMD_GEMM = 1 << 6  /* those kernels would take no new path */
};

typedef struct exercise {
    const char *modes;   /* a contraction's inputs end in m or n, and k, in whichever order the instance takes */
    const char *letters; /* of the lengths */
    long lengths[8];
    unsigned flags;
    const char *ops;
    const char *d[TW_MAX_D]; /* the modes of each */
    const char *e_dtype;     /* if the instance can store it */
    long multiple;           /* of every length above 5, at least */
    long skew;               /* added to PADDED strides, to misalign the rows */
    const char *backwards;   /* modes along which the inputs' strides are negative */
    const char *conjugation; /* for complex types */
} exercise;

/* Each list ends with an exercise that has no modes. */
extern const exercise reduction_exercises[], gram_exercises[], transposed_dot_exercises[];
extern const exercise small_product_exercises[], linear_exercises[], quantize_exercises[];

/* Null past the last. */
const exercise *exercise_at(const tw_instance *instance, size_t index);

/* The exercise with its lengths as odd as the instance accepts, or null if it accepts none. The caller destroys it. */
tw_problem *fit_exercise(const exercise *wanted, const tw_instance *instance, const tw_device *device, tw_dtype dtype);

tw_op instance_op(const tw_instance *instance);

#endif
