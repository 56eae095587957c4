/* Routes: ways to turn a contraction into a simpler one, with helper steps around it that work in the workspace. */
#ifndef TWI_ROUTE_ROUTE_H
#define TWI_ROUTE_ROUTE_H

#include <tilewright/plan.h>

#include "base/text.h"
#include "registry/family.h"

/* A route is a set of these, applied in this order. The empty set is the direct route. */
enum {
    TWI_BY_PARTS = 1,   /* sees a real times a complex as a real product */
    TWI_AS_MAP = 2,     /* sees a product with no sum as an elementwise one, and ends the route */
    TWI_SUM_FIRST = 4,  /* sums the modes that only one input has */
    TWI_AS_REAL = 8,    /* expands a complex B to 2x2 real blocks, and sees A and E as real */
    TWI_SPLIT_SUM = 16, /* cuts a long sum of i8 products into parts that fit i32 */
    TWI_WIDEN = 32,     /* multiplies 8-bit floats as bf16, for arches with no instruction for them */
    TWI_PACK_A = 64,    /* copies an input to a plain, aligned matrix of the compute type */
    TWI_PACK_B = 128,
    TWI_STAGE_E = 256,  /* writes a plain, aligned matrix, and then copies it to E */
    TWI_AS_LINEAR = 512 /* alone: sees a few rows times a matrix as a linear problem, whose kernels never pack B */
};

enum { TWI_MAX_STEPS = 12, TWI_MAX_ROUTES = 14, TWI_WORKSPACE_ALIGNMENT = 256 };

/* A step's tensor is one of the caller's (TWK_A ... TWK_E), or one of these. */
enum { TWI_IN_WORKSPACE = TWK_TENSORS, TWI_THE_NUMBER_ONE };

typedef struct twi_location {
    int source;
    int64_t offset; /* in bytes */
} twi_location;

/* What a step multiplies by: `constant`, times the run's alpha or a part of it. Alpha is a real magnitude, which could
 * take an input out of its range, times a phase of about 1. */
typedef struct twi_factor {
    enum { TWI_NO_ALPHA, TWI_ALPHA, TWI_MAGNITUDE, TWI_PHASE, TWI_CONJUGATE_PHASE } alpha;
    tw_scalar constant;
} twi_factor;

typedef struct twi_step {
    twi_location operand[TWK_TENSORS];
    twi_factor factor;
    const tw_instance *instance; /* set by ranking, with `choice` */
    twi_choice choice;
    twi_folded folded;
} twi_step;

typedef struct twi_route {
    int step_count;
    int main;             /* the step whose instance names the candidate */
    size_t scratch_bytes; /* for the tensors between steps; the main step's own workspace follows */
    twi_step steps[TWI_MAX_STEPS];
} twi_route;

/* The routes worth ranking, the direct one first. */
int twi_list_routes(const twi_folded *folded, twi_backend_kind backend, unsigned routes[TWI_MAX_ROUTES]);

/* False if the problem cannot take this route. */
bool twi_build_route(const twi_folded *folded, unsigned parts, twi_route *route);

/* "pack_a+stage_e". */
void twi_append_route(twi_text *text, unsigned parts);

/* Reads that back; false if it names no route. */
bool twi_parse_route(const char *text, unsigned *parts);

#endif
