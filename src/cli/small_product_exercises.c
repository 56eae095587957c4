#include "cli/exercises.h"

/* clang-format off */
const exercise small_product_exercises[] = {
    /* A resident matrix along two modes, in misaligned runs that the boxes cut. */
    {"pkqlr,xlyk->ypqxr", "pkqlrxy", {2, 2, 3, 3, 151, 2, 2}, .ops = "a.op=scale", .conjugation = "a.conj=1"},

    /* Batches: with tiles that lack a row and a column, with padding between the matrices, and innermost. */
    {"gmk,gkn->gmn", "gmnk", {101, 7, 5, 3}, EACH_CHOICE, .conjugation = "b.conj=1"},
    {"gmk,gkn->gmn", "gmnk", {131, 4, 4, 4}, .conjugation = "a.conj=1 b.conj=1"},
    {"mkg,kng->mng", "gmnk", {150, 3, 2, 5}, PADDED, .skew = 1, .backwards = "k", .e_dtype = "f32"},

    /* Element by element, with the whole epilogue. */
    {"gmk,gk->gm", "gmk", {333, 3, 3}, PADDED, .backwards = "k", .ops = "d0.alias=e epilogue=bilinear"},
    {"pmk,qnk->pqmn", "pqmnk", {5, 3, 13, 11, 2}, PADDED, .e_dtype = "f32",
     .ops = "epilogue=scale_add_multiply_add_add", .d = {"pn", "qm", "pqmn", "qpnm"}, .conjugation = "d1.conj=1"},
    {"gm,gn->gmn", "gmn", {41, 3, 3}, .ops = "epilogue=add_relu d0.dtype=f32", .d = {"n"}, .e_dtype = "f16"},

    /* The other tiles. */
    {"mk,nk->mn", "mnk", {1024, 1, 5}, .flags = 0},
    {"mk,nk->mn", "mnk", {512, 2, 2}, .flags = 0},
    {"mk,nk->mn", "mnk", {512, 3, 1}, .flags = 0},
    {"gk,gk->g", "gk", {70, 9}, .flags = 0},
    {0},
};
/* clang-format on */
