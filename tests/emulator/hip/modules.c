/* Modules and launches. A code object is only checked: what runs is the host build of the entry point's source. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../runtime/memory.h"
#include "double.h"

enum { MAX_FUNCTIONS = 4, NEWEST_CODE_OBJECT = TWE_ROCM >= 7 ? 6 : 5, LARGEST_STRUCT_IN_REGISTERS = 16 };

typedef struct function {
    twe_kernel kernel;
    const twe_device *device;
} function;

typedef struct module {
    const twe_device *device;
    int count;
    function functions[MAX_FUNCTIONS];
} module;

static hipError_t load_module(module **loaded, const char *image) {
    if (twe_capture_forbids()) return hipErrorStreamCaptureUnsupported;
    const bool is_elf = image[0] == ELFMAG0 && image[1] == ELFMAG1 && image[2] == ELFMAG2 && image[3] == ELFMAG3;
    if (is_elf && image[EI_ABIVERSION] + 2 > NEWEST_CODE_OBJECT) return hipErrorInvalidImage;
    *loaded = twe_count_created(calloc(1, sizeof **loaded));
    if (!*loaded) return hipErrorOutOfMemory;
    (*loaded)->device = twe_current_device();
    return hipSuccess;
}

hipError_t hipModuleLoadData(module **loaded, const void *image) { return TWE_CALL(load_module(loaded, image)); }

static hipError_t unload_module(module *loaded) {
    if (twe_capture_forbids()) return hipErrorStreamCaptureUnsupported;
    free(loaded);
    twe_count_destroyed();
    return hipSuccess;
}

hipError_t hipModuleUnload(module *loaded) { return TWE_CALL(unload_module(loaded)); }

static void compile(const char *arch, const char *entry) {
    char *const command[] = {"sh",          "-c", "eval \"$TW_EMULATOR_COMPILE\" '\"$@\"'", "sh", (char *)arch,
                             (char *)entry, NULL};
    pid_t child = 0;
    if (posix_spawnp(&child, "sh", NULL, NULL, command, environ) == 0) waitpid(child, NULL, 0);
}

static void *open_host_build(const char *arch, const char *entry) {
    const char *folder = getenv("TW_EMULATOR_KERNELS");
    char path[PATH_MAX], target[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", folder ? folder : ".", entry);
    if (access(path, R_OK) != 0) compile(arch, entry);
    void *library = dlopen(realpath(path, target) ? target : path, RTLD_NOW | RTLD_LOCAL);
    if (!library) fprintf(stderr, "emulator: %s\n", dlerror());
    return library;
}

/* The zero-initialised statics lie at the end of the last segment. */
static int find_spans(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    twe_kernel *kernel = context;
    kernel->image = (twe_span){object->dlpi_addr, 0};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        kernel->image.bytes = segment->p_vaddr + segment->p_memsz;
        kernel->shared =
            (twe_span){object->dlpi_addr + segment->p_vaddr + segment->p_filesz, segment->p_memsz - segment->p_filesz};
    }
    return twe_span_holds(kernel->image, (uintptr_t)kernel->entry);
}

static hipError_t get_function(function **found, module *loaded, const char *entry) {
    if (loaded->count == MAX_FUNCTIONS) return hipErrorOutOfMemory;
    void *library = open_host_build(loaded->device->name, entry);
    function *made = &loaded->functions[loaded->count];
    *made = (function){.kernel.entry = library ? dlsym(library, entry) : NULL, .device = loaded->device};
    if (!made->kernel.entry) return hipErrorNotFound;
    snprintf(made->kernel.name, sizeof made->kernel.name, "%s", entry);
    dl_iterate_phdr(find_spans, &made->kernel);
    loaded->count++;
    *found = made;
    return hipSuccess;
}

hipError_t hipModuleGetFunction(function **found, module *loaded, const char *entry) {
    return TWE_CALL(get_function(found, loaded, entry));
}

static bool is_valid_shape(const twe_launch *launch) {
    const uint32_t *grid = launch->grid;
    return grid[0] && grid[1] && grid[2] && launch->threads && launch->threads <= TWE_MAX_THREADS &&
           (uint64_t)grid[0] * launch->threads <= UINT32_MAX && launch->shared_bytes <= launch->arch->shared_bytes;
}

static bool read_arguments(twe_arguments *arguments, void *const *extra) {
    if (!extra || extra[0] != (void *)1 || extra[2] != (void *)2 || extra[4] != (void *)3) return false;
    const size_t bytes = *(const size_t *)extra[3];
    if (bytes <= LARGEST_STRUCT_IN_REGISTERS || bytes > sizeof *arguments) return false;
    memset(arguments, TWE_GARBAGE, sizeof *arguments);
    memcpy(arguments, extra[1], bytes);
    return true;
}

static hipError_t launch_kernel(const function *called, twe_launch *launch, void *stream, void *const *extra) {
    if (called->device != twe_current_device()) return hipErrorInvalidDevice;
    if (!is_valid_shape(launch)) return hipErrorInvalidConfiguration;
    if (!read_arguments(&launch->arguments, extra)) return hipErrorInvalidValue;
    return twe_submit(stream, launch);
}

hipError_t hipModuleLaunchKernel(function *called, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                 unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                                 void **parameters, void **extra) {
    twe_launch launch = {.kernel = &called->kernel,
                         .arch = called->device->arch,
                         .grid = {grid_x, grid_y, grid_z},
                         .threads = block_x,
                         .shared_bytes = shared_bytes};
    const bool is_emulated = block_y == 1 && block_z == 1 && !parameters;
    return TWE_CALL(is_emulated ? launch_kernel(called, &launch, stream, extra) : hipErrorInvalidValue);
}
