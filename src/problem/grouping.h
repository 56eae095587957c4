/* What a problem and its folded form both say of a contraction's modes. */
#ifndef TWI_PROBLEM_GROUPING_H
#define TWI_PROBLEM_GROUPING_H

#include <stdbool.h>

typedef enum twi_group_id { TWI_G, TWI_M, TWI_N, TWI_K, TWI_GROUPS } twi_group_id;

typedef enum twi_grouping {
    TWI_UNGROUPED,
    TWI_BY_OFFSETS, /* the products take the parts of one ragged mode in turn */
    TWI_BY_POINTERS /* each has its own pointers, and its own M, N and K up to the problem's */
} twi_grouping;

/* A grouped contraction has one mode each for G, M, N and K, and a product for each index of G. */
typedef struct twi_groups {
    twi_grouping kind;
    twi_group_id ragged;  /* by offsets: M, N or K */
    bool keeps_tail;      /* what E has past the last offset is left alone, and not zeroed */
    int mode[TWI_GROUPS]; /* indices into the problem's modes */
} twi_groups;

#endif
