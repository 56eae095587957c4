#include "cli/exercises.h"

#include <string.h>

/* clang-format off */
static const exercise contractions[] = {
    /* Split K with a short last part: within one mode, and then by whole runs of it. */
    {"gmk,gnk->gmn", "gmnk", {2, 19, TILE + 3, 4 * TILE + 3}, PADDED | EACH_CHOICE | NOT_PLAINEST,
     .ops = "d0.alias=e epilogue=bilinear"},
    {"rkm,rkn->mn", "rmnk", {13, 19, 21, TILE - 1}, PADDED | EACH_CHOICE | NOT_PLAINEST, .e_dtype = "f32"},

    /* Several modes in each group. */
    {"ghprmk,hgrqkn->hgmpqn", "ghpqrmnk", {2, 3, 2, 2, 2, 17, 19, 17}, PADDED, .backwards = "ph", .e_dtype = "f32",
     .ops = "epilogue=scale_add_multiply_add_add", .d = {"gpn", "hqm", "ghpqmn", "pqnm"},
     .conjugation = "a.conj=1 d1.conj=1"},

    /* A whole tile and its three ragged neighbours. */
    {"mk,nk->mn", "mnk", {TILE + 5, TILE + 3, 2 * TILE + 3}, PADDED,
     .ops = "epilogue=bilinear_multiply_add", .d = {"mn", "m", "n"}, .conjugation = "b.conj=1 d0.conj=1"},

    /* Activations, on sums that are small enough to tell them apart; the types of E and the Ds; a strided E. */
    {"mk,kn->mn", "mnk", {19, 21, 17}, .ops = "epilogue=add_relu d0.dtype=f32", .d = {"n"}, .e_dtype = "f16"},
    {"km,nk->mn", "mnk", {19, 21, 17}, .ops = "epilogue=multiply_gelu d0.dtype=bf16", .d = {"m"}, .e_dtype = "f32"},
    {"km,kn->nm", "mnk", {19, 21, 17}, .ops = "epilogue=add_fast_gelu d0.dtype=f16", .d = {"nm"}, .e_dtype = "f32"},
    {"gmk,gnk->mng", "gmnk", {2, 19, 37, 17}, .ops = "epilogue=silu", .e_dtype = "f32"},
    {"mk,nk->mn", "mnk", {19, 21, 17}, .ops = "epilogue=add_relu_multiply_add", .d = {"n", "mn", "m"}},
    {"mk,nk->mn", "mnk", {19, 21, 17}, .ops = "a.op=scale b.op=negate", .e_dtype = "bf16"},
    {"mk,kn->mn", "mnk", {19, 21, 17}, .e_dtype = "i8"},

    {"mk,nk->mn", "mnk", {7, 9, 11}, EACH_TYPE, .ops = "a.op=square b.op=scale", .conjugation = "a.conj=1"},
    {"km,nk->mn", "mnk", {7, 9, 11}, .ops = "a.op=relu b.op=abs"},

    /* The order of blocks: a whole band of tiles, and a short one. */
    {"km,nk->mn", "mnk", {8 * TILE + 5, TILE + 3, 3}, .flags = PADDED},

    {"mk,nk->mn", "mnk", {3, 11, 4109}, PADDED | EACH_CHOICE | NOT_PLAINEST | NOT_AMD_GEMM, .e_dtype = "f32"},
    {"gmk,gkn->gmn", "gmnk", {2, 1, TILE + 67, 2 * TILE + 75}, .flags = PADDED | NOT_AMD_GEMM},
    {"pkm,qkn->mpnq", "pqmnk", {5, 3, 21, 19, 13}, .flags = NOT_AMD_GEMM},

    /* Each alignment of the rows has its own way to load and to store. */
    {"gmk,gkn->gmn", "gmnk", {2, TILE + 5, TILE + 3, 19}, NVIDIA | EACH_CHOICE, .multiple = 8,
     .ops = "epilogue=bilinear_add_multiply_relu", .d = {"gmn", "gn", "gm"}},
    {"gkm,gnk->gmn", "gmnk", {2, 19, TILE + 3, 19}, NVIDIA, .multiple = 8,
     .ops = "epilogue=multiply_add_multiply_gelu", .d = {"gn", "gm", "gmn"}},
    {"mk,nk->mn", "mnk", {19, 21, 17}, NVIDIA, .ops = "epilogue=add_relu", .d = {"nm"}},
    {"gkm,gkn->gmn", "gmnk", {2, TILE + 5, TILE + 3, 19}, NVIDIA, .multiple = 8, .e_dtype = "f32"},
    {"gmk,gnk->gmn", "gmnk", {2, 19, 3 * TILE + 3, TILE + 3}, NVIDIA | PADDED | EACH_CHOICE, .multiple = 8},
    {"pmk,qnk->pqmn", "pqmnk", {3, 3, 21, 35, 19}, NVIDIA, .multiple = 8},
    {"gmk,gkn->gmn", "gmnk", {2, TILE + 9, 25, 2 * TILE + 9}, NVIDIA, .multiple = 4},
    {"gkm,gnk->gmn", "gmnk", {2, 21, TILE + 5, 2 * TILE + 5}, NVIDIA, .multiple = 2},
    {"gmk,gnk->gmn", "gmnk", {2, 19, 21, TILE + 5}, NVIDIA | PADDED, .skew = 4},
    {"gkm,gkn->gmn", "gmnk", {2, 19, 21, TILE + 5}, NVIDIA | PADDED, .skew = 2},
    {"gmk,gnk->gmn", "gmnk", {2, 19, TILE + 3, TILE + 5}, NVIDIA | PADDED, .skew = 1},
    {"gmk,gkn->gmn", "gmnk", {2, TILE + 5, 21, 2 * TILE + 3}, .flags = NVIDIA},
    {"gkm,gnk->gmn", "gmnk", {2, 21, TILE + 3, 2 * TILE + 3}, .flags = NVIDIA},

    /* Enough K to go round every ring, a band that is counted in rows, and blocks that take several tiles. */
    {"mk,nk->mn", "mnk", {19, 21, 17 * TILE + 3}, NVIDIA | PADDED | EACH_CHOICE, .e_dtype = "f32"},
    {"mk,nk->mn", "mnk", {2053, TILE + 3, 3}, .flags = NVIDIA | PADDED},
    {"gmk,gnk->gmn", "gmnk", {1, 7, 8, 9}, NVIDIA | CROWDED | PADDED | EACH_CHOICE,
     .ops = "epilogue=add", .d = {"gn"}},
    {"mk,nk->mn", "mnk", {TILE, 2, 3}, .flags = NVIDIA | CROWDED | PADDED},

    /* A max or a min, along rows and along columns. */
    {"pkqr->qp", "pkqr", {3, 5, 7, 19}, REDUCE | PADDED | EACH_TYPE, .backwards = "k", .ops = "op=max"},
    {"kp->p", "kp", {37, 43}, REDUCE | EACH_CHOICE, .ops = "op=min a.op=scale"},
    {"pk->p", "pk", {21, 3}, REDUCE, .ops = "op=min a.op=abs", .e_dtype = "f32"},

    /* Groups, of which some are empty and one has several tiles; a tail; more offsets than lanes; a second band. */
    {"mk,gnk->mn", "gmnk", {7, 4 * TILE + 5, TILE + 3, TILE + 3}, OFFSETS | PADDED | EACH_CHOICE,
     .ops = "offsets.strides=-2 epilogue=add_multiply_add_relu", .d = {"gn", "m", "mn"}},
    {"mk,gkn->mn", "gmnk", {150, 300, 19, 17}, OFFSETS | EACH_TYPE, .ops = "tail=keep", .e_dtype = "f32"},
    {"mk,gkn->mn", "gmnk", {7, 18 * TILE + 5, TILE + 3, 3}, OFFSETS | PADDED, .multiple = 8},
    {"gmk,nk->mn", "gmnk", {7, TILE + 5, 3 * TILE + 3, 17}, OFFSETS | PADDED, .ops = "epilogue=add", .d = {"gm"}},
    {"km,kn->gmn", "gmnk", {7, TILE + 5, TILE + 3, 5 * TILE + 3}, OFFSETS | PADDED | EACH_CHOICE,
     .ops = "epilogue=add", .d = {"gn"}},
    {"gmk,gkn->gmn", "gmnk", {3, TILE + 5, 19, 17}, .ops = "pointers=g d0.alias=e epilogue=bilinear"},
    {"mk,nk->gmn", "gmnk", {7, TILE + 5, TILE + 3, 5 * TILE + 3}, OFFSETS | NVIDIA | PADDED | EACH_CHOICE, .multiple = 8},
    {"mk,gnk->mn", "mgnk", {TILE, 7, 7, 9}, OFFSETS | NVIDIA | CROWDED | PADDED, .multiple = 8},
    {"km,kn->gmn", "gmnk", {1, 7, 9, 9001}, OFFSETS | NVIDIA | CROWDED | PADDED, .multiple = 8},
    {0},
};

static const exercise transposes[] = {
    {"bhw->bwh", "bhw", {2, 149, 181}, PADDED, .backwards = "b"},
    {"hw->wh", "hw", {69, 133}, .flags = 0},
    {"abc->bac", "abc", {17, 9, 41}, .flags = 0},
    {"hw->hw", "hw", {19, 301}, PADDED, .skew = 1},
    {"bhw->hbw", "bhw", {3, 5, 300}, PADDED, .multiple = 16},
    {"nch->nhc", "nch", {2, 3, 1031}, .flags = 0},
    {"nhc->nch", "nhc", {2, 1031, 3}, .flags = 0},
    {"abcd->dbca", "abcd", {7, 5, 3, 11}, .flags = 0},
    {"w->w", "w", {5003}, .flags = 0},
    {"hw->wh", "hw", {19, 21}, .flags = EACH_TYPE},
    {"hw->wh", "hw", {19, 21}, EACH_TYPE | PADDED, .ops = "a.op=scale", .conjugation = "a.conj=1"},
    {"hw->wh", "hw", {19, 21}, .ops = "a.op=negate", .e_dtype = "f16"},
    {"hw->wh", "hw", {19, 21}, .ops = "a.op=abs", .e_dtype = "bf16"},
    {"hw->wh", "hw", {19, 21}, .ops = "a.op=square", .e_dtype = "f32"},
    {"hw->wh", "hw", {19, 21}, .ops = "a.op=relu", .e_dtype = "i8"},
    {0},
};

static const exercise elementwise[] = {
    {"bnm,bmn->bmn", "bmn", {2, 69, 75}, PADDED, .backwards = "b", .ops = "op=subtract"},
    {"bmn,bnm->bmn", "bmn", {2, 35, 69}, PADDED, .multiple = 16, .ops = "op=bilinear"},
    {"bnm,bn->bmn", "bmn", {2, 37, 131}, .ops = "op=divide"},
    {"nm,mn->mn", "mn", {69, 75}, .ops = "op=bilinear b.alias=e"},
    {"bmn,n->bmn", "bmn", {2, 7, 301}, PADDED, .skew = 1, .ops = "op=add"},
    {"bmn,bm->bmn", "bmn", {3, 17, 49}, .ops = "op=multiply a.alias=e"},
    {"bm,bmn->bmn", "bmn", {3, 5, 300}, PADDED, .multiple = 16, .ops = "op=subtract"},
    {"mc,c->mc", "mc", {1031, 3}, .ops = "op=subtract a.op=square"},
    {"ia,jb->ijab", "ijab", {3, 2, 5, 37}, .ops = "op=subtract"},
    {"bm,bn->bmn", "bmn", {3, 5, 21}, .ops = "op=subtract e.strides=107,21,1"},
    {"n,n->n", "n", {5003}, .ops = "op=divide"},
    {"m,n->mn", "mn", {19, 21}, PADDED, .ops = "op=max a.op=relu b.op=negate"},
    {"nm,mn->mn", "mn", {19, 21}, .ops = "op=min a.op=negate b.op=abs", .e_dtype = "f32"},
    {"nm,mn->mn", "mn", {19, 21}, EACH_TYPE, .ops = "op=multiply a.op=scale b.op=scale", .conjugation = "b.conj=1"},
    {"mn,nm->mn", "mn", {19, 21}, EACH_TYPE, .ops = "op=add", .conjugation = "a.conj=1"},
    {0},
};
/* clang-format on */

static const struct {
    const char *family;
    const exercise *list;
} own_lists[] = {
    {"reduction", reduction_exercises},           {"gram", gram_exercises},         {"small", small_product_exercises},
    {"transposed_dot", transposed_dot_exercises}, {"quantize", quantize_exercises},
};

const exercise *exercise_at(const tw_instance *instance, size_t index) {
    const tw_op op = instance_op(instance);
    const exercise *list = op == TW_CONTRACTION ? contractions : op == TW_TRANSPOSE ? transposes : elementwise;
    if (tw_instance_parameter(instance, "linear")) list = linear_exercises;
    for (size_t i = 0; i < sizeof own_lists / sizeof *own_lists; i++)
        if (strcmp(tw_instance_parameter(instance, "family"), own_lists[i].family) == 0) list = own_lists[i].list;
    return list[index].modes ? &list[index] : NULL;
}
