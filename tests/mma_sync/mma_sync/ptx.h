/* Stands in for the real mma_sync/ptx.h when a kernel is compiled for the emulator. instructions.c does the work. */
#include "common/stream.h"

extern "C" {
void double_copy_async(void *shared, const void *global, int width, int bytes);
void double_commit_copies(void);
void double_wait_for_copies(int pending);
void double_load_matrices(twk_u32 *words, const void *shared, bool transposed);
void double_mma(const char *name, double *sums, const double *inputs);
}

#define TWK_NOINLINE_FN static
#define TWK_WAIT_FOR_COPIES double_wait_for_copies
#define twk_commit_copies double_commit_copies
#define twk_copy_part_async double_copy_async
#define twk_load_matrices double_load_matrices
#define twk_keep(x) ((twk_u32)(x))
#define __ldca(pointer) (*(pointer))

static void twk_copy_async_if(bool wanted, void *shared, const void *global, int width, bool zeros, bool, bool) {
    if (wanted) double_copy_async(shared, global, width, zeros ? 0 : width);
}

static twk_u32x4 twk_load_global_if(bool wanted, const void *global) {
    return wanted ? *(const twk_u32x4 *)global : twk_u32x4{};
}

static void twk_store_global_if(bool wanted, void *global, const twk_u32x4 &v, int width) {
    if (!wanted) return;
    if (width == 16) *(twk_u32x4 *)global = v;
    else if (width == 8) *(twk_u32x2 *)global = v.xy;
    else if (width == 4) *(twk_u32 *)global = v[0];
    else *(twk_u16 *)global = v[0];
}

/* What each `asm` statement of an mma becomes. A double holds any register exactly. */
template <typename Sum, int count, typename... Inputs>
static void mma(const char *name, Sum *const (&sums)[count], Inputs... registers) {
    const double inputs[] = {(double)registers...};
    double wide[count];
    for (int i = 0; i < count; i++) wide[i] = *sums[i];
    double_mma(name, wide, inputs);
    for (int i = 0; i < count; i++) *sums[i] = (Sum)wide[i];
}
