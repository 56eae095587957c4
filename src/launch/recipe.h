/* A recipe is a candidate made ready to run: its code loaded, and each step prepared. */
#ifndef TWI_LAUNCH_RECIPE_H
#define TWI_LAUNCH_RECIPE_H

#include "problem/arguments.h"
#include "rank/rank.h"

typedef struct twi_recipe twi_recipe;

/* Free it with free(). The request's device must stay open. */
tw_status twi_recipe_create(const twi_request *request, const twi_folded *folded, const twi_candidate *candidate,
                            twi_recipe **recipe);

const twi_candidate *twi_recipe_candidate(const twi_recipe *recipe);

/* The device must be current, and the arguments must have the alignment and workspace that the recipe was made for. */
tw_status twi_recipe_run(const twi_recipe *recipe, const twi_arguments *arguments);

/* Fits the recipe's instances to another problem, the same at another length, and estimates their time. False if one
 * of them cannot take its step. Like twi_recipe_run_adapted, it neither allocates nor loads. */
bool twi_recipe_adapt(const twi_recipe *recipe, const twi_request *request, const twi_folded *folded, twi_route *route,
                      double *seconds);
tw_status twi_recipe_run_adapted(const twi_recipe *recipe, const twi_request *request, const twi_route *route,
                                 const twi_arguments *arguments);

/* Prepares a route's only step, which needs no workspace, and runs it. */
tw_status twi_run_step_once(const twi_request *request, const twi_step *step, const twi_arguments *arguments);

#endif
