/* A problem's operands. Checking, the text form, binding a run's pointers and the tuner's buffers all follow this
 * table, so another operand is a name in common/abi/linear.h and a row here. */
#ifndef TWI_PROBLEM_OPERANDS_H
#define TWI_PROBLEM_OPERANDS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/abi/linear.h"

typedef enum twi_role {
    TWI_INPUT,    /* has an input op; in a contraction it brings modes of its own */
    TWI_EPILOGUE, /* is broadcast along E */
    TWI_OUTPUT,
    TWI_INDEX,   /* says where the others' elements lie, or goes with what does */
    TWI_BY_BLOCK /* has an element for each block of its parent's */
} twi_role;

typedef struct twi_operand {
    const char *name, *key; /* in sentences, and in the text form */
    twi_role role;
    int parent;                   /* whose modes it is broadcast along and, up to E, whose type it has by default */
    int needs;                    /* the operand that it cannot be given without */
    unsigned allowed, required;   /* a bit for each tw_op */
    unsigned broadcast;           /* the ops in which it has only modes of its parent, or for an input of E */
    size_t desc_field, run_field; /* the offsets of its pointers in tw_problem_desc and in tw_run_args */
} twi_operand;

extern const twi_operand twi_operands[TWK_OPERANDS];

static inline const char *twi_tensor_name(int tensor) { return twi_operands[tensor].name; }
static inline const char *twi_tensor_key(int tensor) { return twi_operands[tensor].key; }
static inline bool twi_has_role(int tensor, twi_role role) { return twi_operands[tensor].role == role; }

static inline bool twi_is_broadcast(int op, int tensor) { return twi_operands[tensor].broadcast >> op & 1; }

/* The type that an operand after E has by default. */
static inline int twi_own_default_dtype(int tensor) {
    if (tensor == TWK_OFFSETS || tensor == TWK_IDS) return TWK_I32;
    return tensor == TWK_A_ZEROS || tensor == TWK_B_ZEROS || tensor == TWK_E_ZEROS ? TWK_U8 : TWK_F32;
}

/* The operand whose modes a broadcast one has. */
static inline int twi_broadcast_target(int tensor) {
    return twi_has_role(tensor, TWI_INPUT) ? TWK_E : twi_operands[tensor].parent;
}

static inline bool twi_is_written(int tensor) {
    return tensor == TWK_E || tensor == TWK_E_SCALES || tensor == TWK_E_ZEROS;
}

/* Only what is read element by element with E can share its memory. */
static inline bool twi_may_be_e(int op, int tensor) {
    return twi_is_broadcast(op, tensor) && twi_broadcast_target(tensor) == TWK_E && tensor < TWK_E;
}

/* The operand's pointer in a tw_run_args. */
static inline const void **twi_run_pointer(void *args, int tensor) {
    return (const void **)((char *)args + twi_operands[tensor].run_field);
}

#endif
