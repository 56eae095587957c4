#include "rank/grouped.h"

#include <math.h>

#include "base/arith.h"
#include "base/scratch.h"

/* With its slack, a team's workspace is a whole number of aligned pieces. */
twi_request twi_team_request(const twi_request *request, int teams) {
    twi_request team = *request;
    team.target.units /= teams;
    team.target.figures[TWI_MEMORY_BANDWIDTH] /= teams;
    team.barred_count = 0;
    if (request->workspace_limit > TWI_WORKSPACE_ALIGNMENT) {
        const size_t pieces = request->workspace_limit / TWI_WORKSPACE_ALIGNMENT - 1;
        team.workspace_limit = (pieces / (size_t)teams + 1) * TWI_WORKSPACE_ALIGNMENT;
    }
    return team;
}

static int product_choices(const twi_request *request, const twi_folded *folded, const twi_sizes *sizes,
                           const tw_instance *instance, twi_choice choices[TWI_MAX_CHOICES]) {
    TWI_SCRATCH(twi_folded, product);
    twi_fold_product(folded, sizes, product);
    return twi_step_choices(request, product, instance, 0, choices);
}

/* Any one group may turn out to have all the rows, so there is workspace for that too. */
int twi_grouped_choices(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                        twi_choice choices[TWI_MAX_CHOICES]) {
    const twi_sizes typical = twi_typical_sizes(folded), largest = twi_largest_sizes(folded);
    const int threads = request->target.units;
    const int teams = typical.of[TWI_G] >= (int64_t)TWI_PRODUCTS_FOR_A_THREAD * threads ? threads : 1;
    const twi_request team = twi_team_request(request, teams);
    twi_choice best = {.seconds = INFINITY};
    for (int i = product_choices(&team, folded, &largest, instance, choices) - 1; i >= 0; i--)
        if (choices[i].seconds <= best.seconds) best = choices[i];

    const int count = product_choices(&team, folded, &typical, instance, choices);
    for (int i = 0; i < count; i++) {
        const int64_t bytes = twi_max((int64_t)best.workspace_bytes, (int64_t)choices[i].workspace_bytes);
        choices[i].workspace_bytes = (size_t)(teams * twi_round_up(bytes, TWI_WORKSPACE_ALIGNMENT));
        choices[i].seconds *= (double)twi_ceil_div(typical.of[TWI_G], teams);
    }
    return count;
}
