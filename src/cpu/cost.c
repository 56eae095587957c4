#include "cpu/cost.h"

#include "base/arith.h"

double twi_cpu_seconds(const twi_cpu_setting *setting, const twi_cpu_method *method, const twi_cpu_blocking *blocking) {
    const double m = (double)twi_round_up(blocking->part[TWI_ROWS], setting->instance->tile[0]);
    const double n = (double)twi_round_up(blocking->part[TWI_COLUMNS], setting->instance->tile[1]);
    const double k = (double)twi_round_up(blocking->part[TWI_DEPTH], setting->needs->k_multiple);
    const int64_t *parts = blocking->parts;
    const int64_t tasks = setting->layout.batch * parts[TWI_ROWS] * parts[TWI_COLUMNS] * parts[TWI_DEPTH];
    const double multiplies = m * n * k / setting->needs->lanes * setting->needs->cycles_per_multiply;
    const double moves = (method->pack_left ? m * k / 4 : 0) + (method->pack_right ? n * k / 4 : m * n * k / 1000) +
                         m * n * (setting->e_fits ? 0.1 : 1);
    const double cycles =
        (double)twi_ceil_div(tasks, method->threads) * (multiplies + moves) + (method->threads > 1 ? 5000 : 0);
    return cycles * (setting->needs->kind == TWK_CPU_DOT && n > 4 ? 2 : 1) / setting->instance->arch->clock_hz;
}
