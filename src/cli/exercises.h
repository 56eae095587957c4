/* The problems that selftest sets an instance: ragged against its tile, padded, permuted and fused. */
#ifndef TW_CLI_EXERCISES_H
#define TW_CLI_EXERCISES_H

#include "cli/cli.h"

/* For the instance's op, the most telling first. */
size_t exercise_count(const tw_instance *instance);

/* The exercise with its lengths as odd as the instance accepts, or null if it accepts none. The caller destroys it. */
tw_problem *make_exercise(const tw_instance *instance, const tw_device *device, tw_dtype dtype, size_t index);

#endif
