#include "base/arith.h"
#include "cuda/wgmma/schedule.h"

static double larger(double a, double b) { return a > b ? a : b; }

double twi_wgmma_seconds(const tw_instance *instance, const twi_folded *folded, const twi_wgmma_view *view,
                         const twi_target *target, const twi_wgmma_schedule *schedule) {
    const twk_wgmma_needs *needs = instance->needs;
    const double tile_elements = (double)instance->tile[0] * instance->tile[1];
    const double multiply = (double)instance->tile[0] * (double)twi_max(instance->tile[1], 96) * instance->tile[2] *
                            needs->element_bytes / 4096;
    double loaded = 0;
    for (int side = TWK_A; side <= TWK_B; side++)
        loaded += (double)twi_wgmma_bytes(&schedule->boxes[side]) / schedule->boxes[side].sharers *
                  (view->input[side].piece_bytes ? 1.5 : 1);
    const double loop = (double)schedule->slice_steps * (larger(multiply, loaded / 36) + loaded / 400);
    const double store =
        300 + tile_elements * (0.3 + folded->d_count * 0.1) / view->store_bytes + tile_elements * 0.03 +
        (view->store_bytes == view->e_bytes && twi_wgmma_first_stride(&view->columns, TWK_E) > 1 ? 3 * tile_elements
                                                                                                 : 0);
    const double tile = needs->teams * schedule->resident > 1 ? larger(loop, store) : loop + store;
    const int64_t waves = twi_ceil_div(schedule->jobs * schedule->cluster_size, target->units);
    const double cycles = (double)waves * tile + (schedule->cluster_k > 1 ? 2000 : 0);
    const double reduce =
        schedule->splits > 1 ? 2.5e-6 + 2 * (double)schedule->workspace_bytes / target->bytes_per_second : 0;
    return 2.5e-6 + reduce +
           larger(cycles / (0.8 * target->clock_hz), twi_folded_bytes(folded) / target->bytes_per_second) +
           cycles * 2e-11;
}
