/* Element operations by name: the built-in ones and those from the YAML. */
#ifndef TWI_PROBLEM_ELEMENT_OPS_H
#define TWI_PROBLEM_ELEMENT_OPS_H

#include "base/text.h"
#include "common/abi/linear.h"
#include "pack/catalog.h"

/* The codes are those of twk_ops, except that a contraction's inputs may still have TWK_SCALE and TWK_NEGATE. */
typedef struct twi_element_ops {
    int a_op, b_op, e_op;
    int step[TW_MAX_D];
    int activation;
    unsigned late_steps;
    int gate; /* as in twk_linear */
    bool is_interleaved;
    bool uses_alpha; /* the epilogue starts with "scale" or "bilinear" */
} twi_element_ops;

static inline int twi_input_op(const twi_element_ops *ops, int input) { return input == TWK_A ? ops->a_op : ops->b_op; }

static inline bool twi_is_bilinear(const twi_element_ops *ops) {
    return ops->e_op == TWK_BILINEAR || ops->step[0] == TWK_STEP_ADD_BETA;
}

/* Null for a built-in code. */
static inline const twi_yaml_op *twi_yaml_op_of(int code) {
    return code >= TWK_YAML_OP ? twi_yaml_op_with_code(code) : NULL;
}

/* A null or empty name is the default: the identity, a plain store, or addition. */
tw_status twi_parse_input_op(const char *name, int *code);
tw_status twi_parse_elementwise_op(const char *name, int *code);
tw_status twi_parse_reduction(const char *name, int *code); /* TWK_ADD, TWK_MIN or TWK_MAX */
tw_status twi_parse_epilogue(const char *name, int d_count, twi_element_ops *ops);
tw_status twi_parse_gate(const char *name, twi_element_ops *ops); /* after the epilogue */

const char *twi_gate_name(int gate, int e_op);
const char *twi_input_op_name(int code);
const char *twi_elementwise_op_name(int code);
const char *twi_reduction_name(int code);

/* Appends nothing for a plain store. */
void twi_append_epilogue(twi_text *text, const twi_element_ops *ops);

#endif
