/* The ways to run a grouped contraction on the CPU, where a plain instance runs one product after another. */
#ifndef TWI_RANK_GROUPED_H
#define TWI_RANK_GROUPED_H

#include "fold/grouped.h"
#include "rank/rank.h"

/* Given this many products for each thread, the threads take whole ones. With fewer, they share each. */
enum { TWI_PRODUCTS_FOR_A_THREAD = 4 };

/* What each of `teams` teams of threads, which run products side by side, has of a request. */
twi_request twi_team_request(const twi_request *request, int teams);

/* twi_step_choices. A choice's values are those for a product of the typical size. */
int twi_grouped_choices(const twi_request *request, const twi_folded *folded, const tw_instance *instance,
                        twi_choice choices[TWI_MAX_CHOICES]);

#endif
