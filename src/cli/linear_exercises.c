/* What selftest sets the instances of linear problems. In `ops`, an exercise leaves out the codes and their scales,
 * which follow from the instance. */
#include "cli/exercises.h"

/* clang-format off */
const exercise linear_exercises[] = {
    /* A whole tile and its ragged neighbours, with a short last step and a short last block. */
    {"mk,nk->mn", "mnk", {TILE + 5, TILE + 8, 2 * TILE + 32}, PADDED | EACH_CHOICE, .ops = "epilogue=scale_add", .d = {"n"}},
    /* Enough K for every ring and every split; a general epilogue; an E whose rows are not aligned. */
    {"mk,nk->mn", "mnk", {3, 21, 17 * TILE + 32}, EACH_CHOICE | LONG_BLOCKS, .ops = "epilogue=bilinear_relu_multiply", .d = {"mn", "m"}, .e_dtype = "f32"},
    /* A batch, and rows of several modes. */
    {"pgmk,gnk->mgpn", "gpmnk", {2, 3, 7, 40, 64}, PADDED | EACH_TYPE, .ops = "epilogue=add", .d = {"gn"}},
    /* Each gate, on sums that are small enough to tell them apart. */
    {"mk,nk->mn", "mnk", {TILE + 3, 2 * TILE + 16, 32}, EACH_CHOICE, .ops = "gate=silu"},
    {"mk,nk->mn", "mnk", {9, 80, 32}, .ops = "gate=gpt_oss interleaved=1 epilogue=add", .d = {"n"}},
    {"mk,nk->nm", "mnk", {9, 48, 32}, .ops = "gate=gelu epilogue=multiply", .d = {"mn"}, .e_dtype = "f32"},
    {"mk,nk->mn", "mnk", {5, 42, 32}, .ops = "gate=relu interleaved=1"},
    /* Groups, of which some are empty and one has several strips; a tail. */
    {"mk,gnk->mn", "gmnk", {7, 3 * TILE + 5, TILE + 8, TILE + 32}, OFFSETS | PADDED | EACH_CHOICE, .ops = "epilogue=add", .d = {"gn"}},
    /* The two products of a mixture of experts, and a row with no id that is zeroed. */
    {"mk,gnk->msn", "gmsnk", {5, TILE + 3, 3, 48, TILE + 32}, EACH_CHOICE, .ops = "ids=ms gate=relu tail=keep"},
    {"msk,gnk->mn", "gmsnk", {3, 23, 5, TILE + 8, 64}, PADDED | EACH_CHOICE, .ops = "ids=ms ids.dtype=i64 weights=ms epilogue=add", .d = {"gn"}},
    {"mk,gnk->mn", "gmnk", {40, 600, 19, 32}, .ops = "ids=m weights=m weights.dtype=bf16", .e_dtype = "f32"},
    /* Blocks that take several tiles, and a second band. */
    {"gmk,gnk->gmn", "gmnk", {1, 7, 8, 32}, NVIDIA | CROWDED | EACH_CHOICE, .ops = ""},
    {"mk,nk->mn", "mnk", {2400, 2 * TILE + 8, 2 * TILE}, NVIDIA | EACH_CHOICE, .ops = ""},
    {"mk,gnk->msn", "mgsnk", {1, 400, 2, TILE + 8, 3 * TILE}, NVIDIA | CROWDED | EACH_CHOICE, .ops = "ids=ms"},
    /* What only a general instance takes. */
    {"mk,kn->mn", "mnk", {19, 21, 37}, OWN_CODES, .ops = "b.dtype=u4 b_scales=kn b_scales.blocks=5,2 b_zeros=kn b_zeros.blocks=5,2"},
    {"km,nk->mn", "mnk", {19, 22, 37}, OWN_CODES, .ops = "a.dtype=u8 a_scales=m a_zeros=m gate=fast_gelu", .e_dtype = "f32"},
    {"mk,gnk->mn", "gmsnk", {3, 5, 0, 9, 7}, OWN_CODES, .ops = "ids=ms"},
    {0},
};

const exercise quantize_exercises[] = {
    {"mk->mk", "mk", {19, 320}, EACH_CHOICE, .ops = "a.dtype=bf16 e.dtype=e4m3 e_scales=km e_scales.blocks=128,1"},
    {"gnk->gnk", "gnk", {2, 37, 75}, PADDED | EACH_CHOICE, .ops = "e.dtype=e4m3 e_scales=gnk e_scales.blocks=1,16,32"},
    {"mk->mk", "mk", {5, 2600}, EACH_CHOICE, .ops = "a.dtype=f16 e.dtype=i8 e_scales=m"},
    {"km->mk", "mk", {7, 43}, .ops = "e.dtype=u8 e_scales=m e_scales.dtype=f16 e_zeros=m"},
    {"nk->nk", "nk", {7, 96}, .ops = "e.dtype=u4 e_scales=nk e_scales.blocks=1,64 e_scales.dtype=bf16 e_zeros=nk e_zeros.blocks=1,64"},
    {"nk->nk", "nk", {7, 70}, .ops = "e.dtype=e2m1 e_scales=nk e_scales.blocks=1,32 e_scales.dtype=e8m0"},
    {"nk->nk", "nk", {7, 64}, .ops = "e.dtype=e4m3 e_scales=nk e_scales.blocks=1,32 e_scales.dtype=e8m0"},
    {"gnk->kgn", "gnk", {2, 7, 71}, EACH_CHOICE, .ops = "a.dtype=u4 a_scales=gnk a_scales.blocks=1,2,32 a_zeros=gnk a_zeros.blocks=1,2,32"},
    {"nk->nk", "nk", {3, 4200}, .ops = "a.dtype=e2m1 e.dtype=bf16 a_scales=nk a_scales.blocks=1,32 a_scales.dtype=e8m0"},
    {0},
};
/* clang-format on */
