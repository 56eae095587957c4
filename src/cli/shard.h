/* This process's share of a job that runs on many. */
#ifndef TW_CLI_SHARD_H
#define TW_CLI_SHARD_H

#include "cli/cli.h"

typedef struct shard {
    size_t index, count;
    const char *device; /* this rank's own GPU, or null for the default */
} shard;

/* From --shard, or else from what mpirun or srun put in the environment, or else the whole job. A command that
 * reads from a terminal is no rank of a job. */
shard find_shard(const cli_args *args);

#endif
