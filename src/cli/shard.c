#include "cli/shard.h"

#include <stdlib.h>
#include <unistd.h>

/* MPI's come first, since mpirun inside a Slurm job inherits Slurm's. SLURM_NTASKS would not do: a batch script has it
 * too, and is only one process. */
static const struct launcher {
    const char *rank, *size, *local_rank;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
};

static bool read_variable(const char *name, size_t *value) {
    const char *text = getenv(name);
    if (!text || *text < '0' || *text > '9') return false;
    char *end;
    *value = strtoull(text, &end, 10);
    return *end == '\0';
}

/* The usable GPUs are dealt out in turn. */
static const char *gpu_for(size_t local_rank) {
    const size_t count = tw_device_count();
    const char **usable = allocate(count, sizeof *usable);
    size_t found = 0;
    for (size_t i = 1; i < count; i++) {
        tw_device_info info = {.struct_size = sizeof info};
        if (tw_device_query(i, &info) == TW_OK && !info.unusable) usable[found++] = info.id;
    }
    const char *id = found ? usable[local_rank % found] : NULL;
    free((void *)usable);
    return id;
}

shard find_shard(const cli_args *args) {
    shard found = {0, 1, args->device};
    const bool was_typed = isatty(STDIN_FILENO); /* in a launcher's shell, where no other rank runs the command */
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        size_t rank, size, local_rank;
        if (!read_variable(launchers[i].rank, &rank) || !read_variable(launchers[i].size, &size) || rank >= size)
            continue;
        if (!read_variable(launchers[i].local_rank, &local_rank) && !read_variable("SLURM_LOCALID", &local_rank))
            local_rank = rank;
        found = (shard){was_typed ? 0 : rank, was_typed ? 1 : size, args->device ? args->device : gpu_for(local_rank)};
        break;
    }
    return args->shard_count ? (shard){args->shard_index, args->shard_count, found.device} : found;
}
