/* The host side of a kernel family: one table of functions that serves all its instances. */
#ifndef TWI_REGISTRY_FAMILY_H
#define TWI_REGISTRY_FAMILY_H

#include <tilewright/registry.h>

#include "backend/backend.h"
#include "base/error.h"
#include "fold/fold.h"

enum {
    TWI_CHOICE_VALUES = 6,
    TWI_MAX_CHOICES = 12,      /* for one instance and problem */
    TWI_MAX_STATE_BYTES = 8192 /* a plan with a range prepares its state on the stack */
};

/* Values of `sum_order`, best first. A family may add less than the distance to the next, to tell its instances apart.
 */
enum { TWI_TILE_ORDER = 1 << 24, TWI_FRAGMENT_ORDER = 2 << 24, TWI_FMA_ORDER = 3 << 24, TWI_GENERAL_ORDER = 4 << 24 };

/* One way to run an instance that needs no other code: a split count, a block order, a division among threads. */
typedef struct twi_choice {
    int32_t value[TWI_CHOICE_VALUES];
    size_t workspace_bytes;
    double seconds; /* the cost model's estimate, launch included; comparable between families on one device */
    bool nondeterministic;
} twi_choice;

/* One run. The tensors and ops are in the folded problem's order, so A is the caller's B if it is swapped. */
typedef struct twi_call {
    void *tensor[TWK_TENSORS]; /* a D, or an elementwise input, may be E itself, with the same strides */
    const int32_t *sizes;      /* of each product, if the tensors are arrays of pointers */
    void *const *operands;     /* the run's own, up to TWK_OPERANDS: for those that are not in `tensor` */
    twk_ops ops;
    void *workspace; /* aligned to 256 bytes, at least the choice's size, with any contents */
    void *stream;
    const twi_backend *backend; /* its device is current */
    const twi_code *code;       /* null on the CPU */
} twi_call;

/* None of these allocates or keeps state of its own. `supports` and `choices` run for every instance each time a plan
 * is made, so together they should take tens of nanoseconds. They also serve devices that are not present. */
typedef struct twi_family {
    /* The registry has already matched the instance's op, `dtypes` and YAML ops. Null if that is all it needs. */
    bool (*supports)(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why);

    /* For a problem that it supports: writes the ways worth timing to zeroed `choices` and returns how many, each with
     * its own values and within `workspace_limit`. A general instance gives at least one, even when the limit is 0. */
    int (*choices)(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]);

    /* Null if it takes no batch-invariant problem. For those, its choices must not split K. Instances with one number
     * give the same bits, and the least number is preferred; 0 declines this problem. */
    uint32_t (*sum_order)(const tw_instance *instance, const twi_folded *folded);

    /* Those of a folded problem's `special_operands` that it can take. */
    unsigned special_operands;

    /* Set if it takes none but linear problems. */
    bool is_only_linear;

    /* Set if it takes a contraction that is a max or a min, as twi_compares tells. */
    bool compares;

    /* Set if each instance reads and writes i64 wherever its own checks let that type through. */
    bool converts_i64;

    /* Set if `choices` gives none for a problem that it does not support, which saves asking `supports` first. */
    bool choices_check_support;

    /* Set if a choice for one CPU thread and no workspace runs every problem that its instance supports. */
    bool choices_carry_over;

    /* What each of a choice's values is called, such as "split_k"; null after the last. */
    const char *choice_names[TWI_CHOICE_VALUES];

    /* Works out all that does not depend on pointers or scalars. `state` is aligned to 64 bytes and is not zeroed. It
     * must not point into `folded`, `target` or itself. */
    size_t state_bytes;
    void (*prepare)(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state);

    /* Many threads may run one state at once. */
    tw_status (*run)(const void *state, const twi_call *call);

    /* May be null. Overwrites the figures that it knows. */
    void (*resources)(const tw_instance *instance, tw_instance_resources *resources);
} twi_family;

#endif
