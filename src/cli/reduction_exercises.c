/* The GPU reduction families take few of the shapes that a matrix product is set, so they have their own. */
#include "cli/exercises.h"

/* clang-format off */
const exercise reduction_exercises[] = {
    /* Rows with a tail, columns that are stored as vectors, and several modes in each group. */
    {"pk,pk->p", "pk", {37, 203}, PADDED | EACH_CHOICE, .ops = "d0.alias=e epilogue=bilinear",
     .conjugation = "a.conj=1"},
    {"kp,kp->p", "kp", {150, 72}, EACH_CHOICE, .ops = "epilogue=scale_add_add", .d = {"p", ""}},
    {"sqp,sp->qp", "sqp", {2, 19, 136}, PADDED, .ops = "epilogue=add_multiply_add", .d = {"qp", "q", "p"}},
    {"qspk,spqk->pq", "qspk", {3, 5, 19, 24}, PADDED, .backwards = "sq", .e_dtype = "f32",
     .ops = "epilogue=scale_add_multiply_add_add", .d = {"p", "q", "qp", "pq"}, .conjugation = "b.conj=1 d1.conj=1"},

    /* A B that is constant along the vectors, on either side; one that has a single element; no sum at all. */
    {"kq,kqp->qp", "kqp", {21, 3, 40}, .ops = "epilogue=add_gelu d0.dtype=bf16", .d = {"p"}, .e_dtype = "f32"},
    {"pk,->p", "pk", {5, 61}, PADDED, .conjugation = "b.conj=1"},
    {"pq,pq->pq", "pq", {33, 40}, .ops = "epilogue=add_relu", .d = {"pq"}},

    /* More steps than a thread adds in a row, and more slices than one thread joins. */
    {"k->", "k", {300003}, REDUCE | EACH_CHOICE, .ops = "a.op=abs", .e_dtype = "f32"},
    {"pk->p", "pk", {7, 45}, REDUCE | PADDED, .ops = "a.op=square", .e_dtype = "f32"},
    {"kp->p", "kp", {9, 24}, REDUCE, .ops = "a.op=relu"},

    /* A max or a min. */
    {"pk->p", "pk", {70, 19}, REDUCE | PADDED, .ops = "op=max a.op=abs"},
    {"kp->p", "kp", {3, 264}, REDUCE, .ops = "op=min a.op=scale"},
    {"pk->p", "pk", {5, 4203}, REDUCE | PADDED | EACH_CHOICE, .ops = "op=min"},
    {0},
};

const exercise gram_exercises[] = {
    /* Each layout, few tiles with many lanes, and many tiles with one. */
    {"km,kn->mn", "mnk", {3, 2, 4203}, EACH_CHOICE, .e_dtype = "f32", .conjugation = "a.conj=1"},
    {"gpmsk,sgkn->gnpm", "gpsmnk", {2, 2, 3, 5, 7, 150}, PADDED, .backwards = "sg", .e_dtype = "f32",
     .ops = "epilogue=scale_add_multiply", .d = {"gn", "mp"}, .conjugation = "b.conj=1"},
    {"mk,nk->mn", "mnk", {45, 27, 131}, .flags = 0},
    {0},
};

const exercise transposed_dot_exercises[] = {
    {"spq,sqp->", "spq", {3, 70, 67}, PADDED | EACH_CHOICE, .backwards = "s", .e_dtype = "f32",
     .conjugation = "a.conj=1"},
    {"gpq,gqp->gp", "gpq", {2, 69, 131}, .ops = "epilogue=scale_add", .d = {"p"}, .conjugation = "b.conj=1"},
    {0},
};
/* clang-format on */
