#include "tune/checker.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "base/parallel.h"
#include "reference/numbers.h"
#include "reference/quantize.h"

enum { TERMS_FOR_A_THREAD = 1 << 16, CHECKED_SCALES = 32 };

static const struct limits {
    int64_t terms;          /* that the reference may add up */
    int64_t least, most;    /* elements, when E is not copied whole */
    int64_t whole_elements; /* up to which it is */
} limits[] = {
    [TWI_SPOT_CHECK] = {1 << 15, 2, 6, 0},
    [TWI_FULL_CHECK] = {1 << 22, 16, 128, 1 << 19},
    [TWI_DEEP_CHECK] = {1 << 26, 64, 1024, 1 << 22},
};

static const twi_arch *arch_of(const twi_testbed *bed) { return bed->device->tables[0]->arch; }
static tw_dtype e_dtype(const twi_testbed *bed) { return bed->problem.tensor[TWK_E].dtype; }
static int64_t e_size(const twi_testbed *bed) { return (int64_t)tw_dtype_size(e_dtype(bed)); }

/* An element's place in E's slot, in bytes. */
static int64_t place_of(const twi_testbed *bed, int64_t offset) {
    return bed->region[TWK_E].origin_bytes + offset * twi_dtypes[e_dtype(bed)].bits / 8;
}

static const char *initial_at(const twi_testbed *bed, int64_t place) {
    return bed->region[TWK_E].pattern + place % (TWI_PATTERN_PERIOD * e_size(bed));
}

/* The first, the last, and one from each equal share between. */
static int64_t sampled_element(int64_t index, int64_t count, int64_t elements) {
    if (index == 0 || index == count - 1) return index == 0 ? 0 : elements - 1;
    const int64_t share = elements / count;
    return index * share + (int64_t)(twi_hash(&index, sizeof index) % (uint64_t)share);
}

static tw_status find_bounds(twi_testbed *bed, int64_t element, twi_bounds *bounds) {
    if (setjmp(bed->escape)) return TW_ERROR_CANCELLED;
    *bounds = twi_element_bounds(&bed->reference, arch_of(bed), element);
    return TW_OK;
}

static void find_some_bounds(void *context, int index, int count) {
    const twi_checker *checker = context;
    const twi_reference *reference = &checker->bed->reference;
    for (int64_t i = index; i < checker->sample_count; i += count)
        checker->samples[i] = twi_element_bounds(reference, arch_of(checker->bed),
                                                 sampled_element(i, checker->sample_count, reference->elements));
}

tw_status twi_checker_init(twi_checker *checker, twi_testbed *bed, twi_effort effort) {
    const struct limits *limit = &limits[effort];
    const int64_t elements = bed->reference.elements, slot_bytes = bed->region[TWK_E].slot_bytes;
    const bool whole = elements <= limit->whole_elements && slot_bytes <= 64 * limit->whole_elements;
    const int64_t affordable = twi_max(limit->least, limit->terms / twi_max(bed->reference.terms, 16));
    *checker = (twi_checker){.bed = bed,
                             .sample_count = twi_min(elements, whole ? affordable : twi_min(affordable, limit->most)),
                             .checks_guards = effort != TWI_SPOT_CHECK};
    checker->samples = malloc((size_t)checker->sample_count * sizeof *checker->samples);
    if (whole) checker->copy = malloc((size_t)slot_bytes);
    if (!checker->samples || (whole && !checker->copy)) return twi_fail_memory();
    if (!bed->heartbeat.check) { /* which only the caller's thread may hear */
        const int64_t worthwhile = 1 + checker->sample_count * bed->reference.terms / TERMS_FOR_A_THREAD;
        twi_parallel((int)twi_min(worthwhile, twi_default_threads()), find_some_bounds, checker);
        return TW_OK;
    }
    for (int64_t i = 0; i < checker->sample_count; i++)
        TWI_TRY(find_bounds(bed, sampled_element(i, checker->sample_count, elements), &checker->samples[i]));
    return TW_OK;
}

void twi_checker_release(twi_checker *checker) {
    free(checker->samples);
    free(checker->copy);
}

tw_status twi_checker_prepare(const twi_checker *checker) {
    twi_testbed *bed = checker->bed;
    if (checker->checks_guards) return twi_testbed_reset_output(bed);
    for (int64_t i = 0; i < checker->sample_count; i++) {
        const int64_t place = place_of(bed, checker->samples[i].offset);
        TWI_TRY(bed->device->backend->copy(bed->region[TWK_E].start + place, initial_at(bed, place),
                                           (size_t)e_size(bed), bed->stream));
    }
    return TW_OK;
}

static tw_status download(const twi_testbed *bed, void *to, int64_t place, int64_t bytes) {
    return twi_copy_and_wait(bed->device->backend, to, bed->region[TWK_E].start + place, (size_t)bytes, bed->stream);
}

static void append_number(twi_text *text, const twi_testbed *bed, tw_scalar value) {
    twi_append(text, "%.9g", value.real);
    if (twi_is_complex(e_dtype(bed))) twi_append(text, "%+.9gi", value.imag);
}

static tw_status compare_element(const twi_testbed *bed, const twi_bounds *bounds, const void *element) {
    const tw_scalar value =
        twi_load_at(e_dtype(bed), element, twi_dtypes[e_dtype(bed)].bits < 8 ? bounds->offset % 2 : 0);
    if (twi_within(bounds, value)) return TW_OK;
    char sentence[512];
    twi_text text = twi_text_in(sentence, sizeof sentence);
    int64_t after = bed->reference.elements;
    for (int mode = 0; mode < bed->problem.tensor[TWK_E].rank; mode++) {
        const int64_t length = twi_axis_length(&bed->problem, &bed->problem.tensor[TWK_E], mode);
        after /= length;
        twi_append(&text, "%s%s=%" PRId64, mode ? ", " : "", twi_label(bed->problem.label[mode]).text,
                   bounds->element / after % length);
    }
    twi_append(&text, "] is ");
    append_number(&text, bed, value);
    twi_append(&text, ", and the reference gives ");
    append_number(&text, bed, bounds->low);
    if (bounds->low.real < bounds->high.real || bounds->low.imag < bounds->high.imag) {
        twi_append(&text, " to ");
        append_number(&text, bed, bounds->high);
    }
    return twi_fail(TW_ERROR_WRONG_RESULT, "E[%s", sentence);
}

static tw_status check_untouched(const twi_testbed *bed, const char *bytes, int64_t place, int64_t count) {
    const int64_t period = TWI_PATTERN_PERIOD * e_size(bed);
    for (int64_t done = 0; done < count;) {
        const int64_t run = twi_min(count - done, period - (place + done) % period);
        const char *initial = initial_at(bed, place + done);
        for (int64_t i = memcmp(bytes + done, initial, (size_t)run) == 0 ? run : 0; i < run; i++)
            if (bytes[done + i] != initial[i])
                return twi_fail(TW_ERROR_WRONG_RESULT,
                                "the byte at %+" PRId64 " from E's pointer was written, and is not part of E",
                                place + done + i - bed->region[TWK_E].origin_bytes);
        done += run;
    }
    return TW_OK;
}

/* An element outside the sample is still worked out if it looks unwritten. Each is then put back, leaving the gaps. */
static tw_status compare_whole(const twi_checker *checker) {
    const twi_testbed *bed = checker->bed;
    const size_t size = (size_t)e_size(bed);
    TWI_TRY(download(bed, checker->copy, 0, bed->region[TWK_E].slot_bytes));
    for (int64_t i = 0; i < checker->sample_count; i++)
        TWI_TRY(compare_element(bed, &checker->samples[i], checker->copy + place_of(bed, checker->samples[i].offset)));
    for (int64_t element = 0; element < bed->reference.elements; element++) {
        int64_t offset[TWK_TENSORS];
        twi_reference_locate(&bed->reference, element, offset);
        const int64_t place = place_of(bed, offset[TWK_E]);
        if (checker->sample_count < bed->reference.elements &&
            memcmp(checker->copy + place, initial_at(bed, place), size) == 0) {
            twi_bounds bounds;
            TWI_TRY(find_bounds(checker->bed, element, &bounds));
            TWI_TRY(compare_element(bed, &bounds, checker->copy + place));
        }
        if (twi_dtypes[e_dtype(bed)].bits >= 8 || offset[TWK_E] % 2)
            memcpy(checker->copy + place, initial_at(bed, place), size);
    }
    return check_untouched(bed, checker->copy, 0, bed->region[TWK_E].slot_bytes);
}

static tw_status compare_scale(twi_testbed *bed, int64_t element) {
    const twi_place place = twi_place_of(&bed->problem, element);
    twi_block_scale block = {.offset = INT64_MIN};
    if (setjmp(bed->escape)) return TW_ERROR_CANCELLED;
    twi_reference_code(&bed->reference, &place, &block);
    for (int t = TWK_E_SCALES; t <= TWK_E_ZEROS && bed->problem.tensor[t].dtype; t++) {
        const tw_dtype dtype = bed->problem.tensor[t].dtype;
        const char *at = bed->region[t].start + bed->region[t].origin_bytes +
                         twi_bytes_of(dtype, twi_offset_at(&bed->problem, t, &place));
        _Alignas(double) char bytes[sizeof(tw_scalar)];
        TWI_TRY(twi_copy_and_wait(bed->device->backend, bytes, at, tw_dtype_size(dtype), bed->stream));
        const double value = twi_load_number(dtype, bytes).real, wanted = t == TWK_E_SCALES ? block.scale : block.zero;
        if (value != wanted)
            return twi_fail(TW_ERROR_WRONG_RESULT,
                            "%s has %.9g for element %" PRId64 " of E, and the reference gives %.9g",
                            twi_tensor_name(t), value, element, wanted);
    }
    return TW_OK;
}

tw_status twi_checker_compare(const twi_checker *checker) {
    const twi_testbed *bed = checker->bed;
    const int64_t scales = bed->problem.tensor[TWK_E_SCALES].dtype && checker->checks_guards
                               ? twi_min(bed->reference.elements, CHECKED_SCALES)
                               : 0;
    for (int64_t i = 0; i < scales; i++)
        TWI_TRY(compare_scale(checker->bed, sampled_element(i, scales, bed->reference.elements)));
    if (checker->copy) return compare_whole(checker);
    _Alignas(16) char bytes[TWI_GUARD_BYTES];
    for (int64_t i = 0; i < checker->sample_count; i++) {
        TWI_TRY(download(bed, bytes, place_of(bed, checker->samples[i].offset), e_size(bed)));
        TWI_TRY(compare_element(bed, &checker->samples[i], bytes));
    }
    const twi_span span = twi_tensor_span(&bed->problem, TWK_E);
    const int64_t guards[] = {span.begin - TWI_GUARD_BYTES, span.end};
    for (int side = 0; checker->checks_guards && side < 2; side++) {
        const int64_t place = bed->region[TWK_E].origin_bytes + guards[side];
        TWI_TRY(download(bed, bytes, place, TWI_GUARD_BYTES));
        TWI_TRY(check_untouched(bed, bytes, place, TWI_GUARD_BYTES));
    }
    return TW_OK;
}
