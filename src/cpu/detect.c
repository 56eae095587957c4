#include "cpu/detect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#define HAS_X86_FEATURE(name) __builtin_cpu_supports(name) /* remembered, where CPUID traps in a virtual machine */
#else
#define HAS_X86_FEATURE(name) false
#endif

enum { KIB = 1024, MIB = 1024 * KIB };

static bool always(void) { return true; }

#if defined(__x86_64__)

typedef struct cpuid_leaf {
    unsigned eax, ebx, ecx, edx;
} cpuid_leaf;

/* All zeros for a leaf that the processor lacks. */
static cpuid_leaf read_cpuid(unsigned leaf, unsigned subleaf) {
    cpuid_leaf found = {0};
    __get_cpuid_count(leaf, subleaf, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
}

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* The bits of XCR0 for the registers that the system must save when it switches threads. */
enum { SAVES_YMM = 0x6, SAVES_ZMM = 0xe6, SAVES_TILES = 0x60000 };

static bool system_saves(unsigned registers) {
    if (!has_all(read_cpuid(1, 0).ecx, bit_OSXSAVE)) return false;
    unsigned low = 0;
    unsigned high = 0;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return has_all(low, registers);
}

static bool runs_avx2(void) {
    return system_saves(SAVES_YMM) && has_all(read_cpuid(1, 0).ecx, bit_AVX | bit_FMA | bit_F16C) &&
           has_all(read_cpuid(7, 0).ebx, bit_AVX2);
}

static bool runs_avx512(void) {
    return runs_avx2() && system_saves(SAVES_ZMM) &&
           has_all(read_cpuid(7, 0).ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
}

static bool runs_amx(void) {
    enum { AMX_BF16 = 1 << 22, AMX_TILE = 1 << 24, AMX_INT8 = 1 << 25, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return runs_avx512() && system_saves(SAVES_TILES) && has_all(read_cpuid(7, 1).eax, bit_AVX512BF16) &&
           has_all(read_cpuid(7, 0).edx, AMX_BF16 | AMX_TILE | AMX_INT8) &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

static bool runs_neon(void) { return false; }

static void read_model(char *model, size_t size) {
    const cpuid_leaf brand[4] = {read_cpuid(0x80000002, 0), read_cpuid(0x80000003, 0), read_cpuid(0x80000004, 0)};
    const char *start = (const char *)brand + strspn((const char *)brand, " ");
    size_t length = strlen(start);
    while (length > 0 && start[length - 1] == ' ') length--;

    /* Virtual machines give one name to several generations, which these numbers tell apart. */
    const unsigned signature = read_cpuid(1, 0).eax;
    const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    const unsigned number = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    (void)snprintf(model, size, "%.*s (family %u, model %u)", (int)length, start, family, number);
}

/* Intel and AMD describe their caches in the same form, in different leaves. */
static int64_t cache_bytes(unsigned level) {
    static const unsigned leaves[] = {4, 0x8000001d};
    enum { NO_MORE = 0, INSTRUCTIONS = 2, MOST_CACHES = 8 };
    for (size_t i = 0; i < TWI_COUNT(leaves); i++) {
        for (unsigned index = 0; index < MOST_CACHES; index++) {
            const cpuid_leaf cache = read_cpuid(leaves[i], index);
            const unsigned kind = cache.eax & 0x1f;
            if (kind == NO_MORE) break;
            if (kind == INSTRUCTIONS || (cache.eax >> 5 & 7) != level) continue;
            const int64_t ways = (cache.ebx >> 22) + 1;
            const int64_t partitions = (cache.ebx >> 12 & 0x3ff) + 1;
            const int64_t line_bytes = (cache.ebx & 0xfff) + 1;
            return ways * partitions * line_bytes * ((int64_t)cache.ecx + 1);
        }
    }
    return 0;
}

#else

static bool runs_avx2(void) { return false; }
static bool runs_avx512(void) { return false; }
static bool runs_amx(void) { return false; }

static bool runs_neon(void) {
#if defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

/* The file's first line, or an empty text. */
static void read_line(const char *path, char *line, int size) {
    line[0] = '\0';
    FILE *file = fopen(path, "re");
    if (!file) return;
    if (fgets(line, size, file)) line[strcspn(line, "\n")] = '\0';
    (void)fclose(file);
}

static void read_model(char *model, size_t size) {
    char id[32];
    read_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", id, sizeof id);
    (void)snprintf(model, size, "%s%s", id[0] ? "Arm " : "CPU", id);
}

/* Linux lists a core's caches as: data, instructions, level 2, level 3. */
static int64_t cache_bytes(unsigned level) {
    char path[64];
    char kibibytes[32];
    (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%u/size", level == 1 ? 0 : level);
    read_line(path, kibibytes, sizeof kibibytes);
    return strtoll(kibibytes, NULL, 10) * KIB;
}

#endif

/* Best first. */
static const struct {
    const char *name;
    bool (*runs)(void);
} arches[] = {
    {"amx", runs_amx}, {"avx512", runs_avx512}, {"avx2", runs_avx2}, {"neon", runs_neon}, {"generic", always},
};

tw_status twi_cpu_list_arches(const char *cap, twi_target *target) {
    size_t first = 0;
    while (cap && cap[0] && strcmp(arches[first].name, cap) != 0) {
        if (++first == TWI_COUNT(arches))
            return twi_fail(TW_ERROR_ARGUMENT, "TW_CPU_ARCH is \"%s\"; it must be generic, avx2, avx512, amx or neon",
                            cap);
    }
    memset(target->arches, 0, sizeof target->arches);
    int count = 0;
    for (size_t i = first; i < TWI_COUNT(arches); i++)
        if (arches[i].runs()) (void)snprintf(target->arches[count++], sizeof target->arches[0], "%s", arches[i].name);
    return TW_OK;
}

const char *twi_cpu_missing(twk_cpu_extension extension) {
    if (extension == TWK_CPU_AVX512_VNNI && !HAS_X86_FEATURE("avx512vnni")) return "AVX-512 VNNI";
    if (extension == TWK_CPU_AVX512_BF16 && !HAS_X86_FEATURE("avx512bf16")) return "AVX-512 BF16";
    return NULL;
}

static int64_t known_or(int64_t bytes, int64_t typical) { return bytes > 0 ? bytes : typical; }

void twi_cpu_describe_hardware(twi_target *target) {
    read_model(target->model, sizeof target->model);
    target->l1_bytes = known_or(cache_bytes(1), (int64_t)32 * KIB);
    target->l2_bytes = known_or(cache_bytes(2), (int64_t)512 * KIB);
    target->cache_bytes = known_or(cache_bytes(3), (int64_t)8 * MIB);
    target->memory_bytes = twi_max(0, sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}
