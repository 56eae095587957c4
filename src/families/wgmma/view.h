/* A folded contraction as the wgmma kernels see it: see wgmma/args.h. */
#ifndef TWI_FAMILIES_WGMMA_VIEW_H
#define TWI_FAMILIES_WGMMA_VIEW_H

#include "base/error.h"
#include "families/common/modes.h"
#include "wgmma/args.h"

enum { TWI_TMA_ALIGNMENT = 16, TWI_LEAST_GATHERED_BYTES = 4 };

/* Strides count elements, and planes count `plane_stride`. */
typedef struct twi_wgmma_input {
    bool k_major, can_realign;
    int piece_bytes; /* 0 if TMA can load it */
    int alignment;   /* of its lines, up to 128 bytes, if its pointer is as aligned as an allocation */
    int64_t line_length, lines, line_stride;
    int64_t plane_stride, first_plane, planes;
} twi_wgmma_input;

typedef struct twi_wgmma_view {
    twi_mode_list rows, columns, batch, outer_k; /* of at most TWK_WGMMA_MODES */
    const twi_mode *inner;                       /* of K */
    twi_wgmma_input input[2];
    tw_dtype e_dtype;
    int e_bytes;     /* of one element */
    int store_bytes; /* the widest piece of a row of E that is always contiguous and aligned */
    bool stores_by_tma, shifts_stores;
    bool can_transpose_e;      /* E's columns are made of aligned pieces of 16 bytes */
    double bytes, input_bytes; /* of all the tensors, and of A and B */
    int d_kind[TW_MAX_D];
    bool has_subtile_ds; /* as a strided D, a YAML op and a step after the activation need */
} twi_wgmma_view;

/* Fails if no wgmma kernel of this type takes the problem. */
bool twi_wgmma_make_view(const twi_folded *folded, const twk_wgmma_needs *needs, twi_wgmma_view *view, twi_reason *why);

static inline int64_t twi_wgmma_first_stride(const twi_mode_list *group, int tensor) {
    return group->count > 0 ? group->mode[0]->stride[tensor] : 0;
}

static inline int64_t twi_wgmma_first_length(const twi_mode_list *group) {
    return group->count > 0 ? group->mode[0]->length : 1;
}

#endif
