/* Writes an exercise as a problem, in one way after another until the instance takes it. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/exercises.h"

enum {
    LONGEST_UNROUNDED = 5,
    ROW_ALIGNMENT = 16,
    LARGEST_MULTIPLE = 128,
    TILES_FOR_A_UNIT = 12,
    DEEPEST_GPU_TILE = 256,
    LONGEST_BLOCK = 1 << 30
};
enum { A, B, E, D0 }; /* the order of an exercise's modes */

typedef struct attempt {
    const exercise *exercise;
    const tw_instance *instance;
    tw_dtype dtype;
    long units;
    long multiple;
    bool has_one_run; /* of K */
    const char *e_dtype;
    int turned;  /* a bit for each input whose last two modes change places */
    int d_count; /* of a YAML epilogue */
} attempt;

typedef struct line {
    char text[1024];
    size_t length;
} line;

__attribute__((format(printf, 2, 3))) static void add(line *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (to->length < sizeof to->text)
        to->length += (size_t)vsnprintf(to->text + to->length, sizeof to->text - to->length, format, arguments);
    va_end(arguments);
}

static long round_up(long length, long multiple) { return (length + multiple - 1) / multiple * multiple; }

tw_op instance_op(const tw_instance *instance) {
    tw_op op = TW_CONTRACTION;
    tw_op_parse(tw_instance_parameter(instance, "op"), &op);
    return op;
}

static bool is_linear_contraction(const tw_instance *instance) {
    return tw_instance_parameter(instance, "linear") && instance_op(instance) == TW_CONTRACTION;
}

static long tile_along(const tw_instance *instance, char mode) {
    const char *text = tw_instance_parameter(instance, "tile");
    if (mode == 'm') return strtol(text, NULL, 10);
    const char *cross = mode == 'n' ? strchr(text, 'x') : strrchr(text, 'x');
    return cross ? strtol(cross + 1, NULL, 10) : 1;
}

/* A CPU's tile can be thousands deep, and one is enough to reach the next. */
static long span_of_tiles(const tw_instance *instance, char mode, long tiles) {
    const long tile = tile_along(instance, mode);
    if (mode != 'k' || tile <= DEEPEST_GPU_TILE) return tiles * tile;
    return tiles > 1 ? tile : DEEPEST_GPU_TILE;
}

static long length_of(const attempt *way, char mode) {
    const long index = strchr(way->exercise->letters, mode) - way->exercise->letters;
    long length = way->exercise->lengths[index];
    const long tiles = (length + TILE / 2) / TILE;
    if (tiles) length += span_of_tiles(way->instance, mode, tiles) - tiles * TILE;
    if (way->exercise->flags & CROWDED && index == 0) length = length * TILES_FOR_A_UNIT * way->units + 1;
    if (mode == 'r' && way->has_one_run) return 1;
    if (mode == 'm' && !tiles && strcmp(tw_instance_parameter(way->instance, "family"), "matvec") == 0)
        return tile_along(way->instance, mode) + 1; /* it takes a block for every few vectors */
    return length > LONGEST_UNROUNDED || mode == 'k' ? round_up(length, way->multiple) : length;
}

static void add_strides(line *text, const attempt *way, const char *name, int tensor, const char *modes) {
    const char *backwards = tensor < E && way->exercise->backwards ? way->exercise->backwards : "";
    const int rank = (int)strlen(modes);
    if (!(way->exercise->flags & PADDED) || rank == 0) return;
    long strides[8] = {0}, stride = 1;
    for (int i = rank - 1; i >= 0; i--) {
        strides[i] = strchr(backwards, modes[i]) ? -stride : stride;
        const long alignment =
            is_linear_contraction(way->instance) ? 2 * ROW_ALIGNMENT : ROW_ALIGNMENT; /* for 4 bits */
        stride = round_up(stride * length_of(way, modes[i]), alignment) + alignment * (tensor + 1);
        stride += way->exercise->skew;
    }
    add(text, " %s.strides=", name);
    for (int i = 0; i < rank; i++) add(text, "%s%ld", i ? "," : "", strides[i]);
}

static void add_d(line *text, const attempt *way, int d, const char *modes) {
    const char name[] = {'d', (char)('0' + d), '\0'};
    add(text, " %s=%s", name, modes);
    add_strides(text, way, name, D0 + d, modes);
}

static void turn(char *modes) {
    char *last = modes + strlen(modes) - 1;
    const char mode = *last;
    *last = last[-1];
    last[-1] = mode;
}

/* An instance with YAML ops takes only those, in place of the exercise's own. Returns whether it has any. */
static bool add_yaml_ops(line *text, const attempt *way, const char *e_modes) {
    static const char *const keys[][2] = {
        {"a_op", "a.op"}, {"b_op", "b.op"}, {"element_op", "op"}, {"epilogue", "epilogue"}};
    const size_t before = text->length;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *name = tw_instance_parameter(way->instance, keys[i][0]);
        const bool is_gate = is_linear_contraction(way->instance) && strstr(way->exercise->ops, "gate=");
        if (name) add(text, " %s=%s", is_gate ? "gate" : keys[i][1], name);
    }
    for (int d = 0; d < way->d_count; d++) add_d(text, way, d, d % 2 && *e_modes ? strchr(e_modes, '\0') - 1 : e_modes);
    return text->length > before;
}

static void add_own_ops(line *text, const attempt *way) {
    const exercise *wanted = way->exercise;
    const bool converts = instance_op(way->instance) == TW_TRANSPOSE && tw_instance_parameter(way->instance, "e_dtype");
    add(text, " %s", wanted->ops ? wanted->ops : converts ? "a.op=scale" : ""); /* it leaves plain copies to others */
    if (wanted->ops && strstr(wanted->ops, "square") && !(wanted->flags & REDUCE) &&
        instance_op(way->instance) != TW_TRANSPOSE)
        add(text, " compute=%s", tw_dtype_name(way->dtype)); /* or it would widen, and go to another instance */
    for (int d = 0; d < TW_MAX_D && wanted->d[d]; d++) add_d(text, way, d, wanted->d[d]);
    if (wanted->conjugation && (way->dtype == TW_C64 || way->dtype == TW_C128)) add(text, " %s", wanted->conjugation);
}

/* Scales along all of an input's modes, the last of which is K. A depth of 0 spans it. */
static void add_scales(line *text, const char *name, const char *modes, long height, long depth) {
    add(text, " %s=%s %s.blocks=", name, modes, name);
    for (const char *mode = modes; mode[1]; mode++) add(text, "%ld,", *mode == 'n' ? height : 1);
    add(text, "%ld", depth ? depth : LONGEST_BLOCK);
}

static long depth_of_blocks(const attempt *way, bool is_mx) {
    const char *block = tw_instance_parameter(way->instance, "block");
    if (way->exercise->flags & LONG_BLOCKS || way->dtype == TW_I8) return 0;
    if (block) return strtol(block, NULL, 10);
    return (way->dtype == TW_E4M3 && !is_mx) || way->multiple == LARGEST_MULTIPLE ? 128 : 32;
}

/* Between them, the exercises have each type that the fast instances take. */
static const char *type_of_scales(const attempt *way, tw_dtype codes, bool is_mx) {
    const bool has_strides = way->exercise->flags & PADDED, has_long_blocks = way->exercise->flags & LONG_BLOCKS;
    if (is_mx || codes == TW_E2M1) return "e8m0";
    if (way->dtype == TW_E4M3 || (has_strides && codes != TW_U4)) return "f32";
    if (has_strides || has_long_blocks) return "f16";
    return codes == TW_E4M3 ? "e8m0" : "bf16";
}

/* A linear instance's inputs, as the codes that it takes. One that takes any B is given 4-bit codes. */
static void add_codes(line *text, const attempt *way, char modes[D0][9]) {
    const char *a = tw_instance_parameter(way->instance, "a_dtype"),
               *b = tw_instance_parameter(way->instance, "b_dtype");
    const char *swap = tw_instance_parameter(way->instance, "swap");
    const bool is_mx = a;
    const long depth = depth_of_blocks(way, is_mx);
    const long height = swap && strcmp(swap, "false") == 0 ? tile_along(way->instance, 'n') : 16;
    tw_dtype codes = way->dtype == TW_E4M3 || way->exercise->flags & LONG_BLOCKS ? way->dtype : TW_U4;
    if (b) tw_dtype_parse(b, &codes);
    add(text, " b.dtype=%s", tw_dtype_name(codes));
    if (is_mx) add(text, " a.dtype=%s a_scales.dtype=e8m0", a);
    if (tw_dtype_size(way->dtype) == 1) add_scales(text, "a_scales", modes[A], 1, depth);
    if (tw_dtype_size(codes) > 1) return;
    add_scales(text, "b_scales", modes[B], codes == TW_E4M3 && !is_mx ? height : 1, depth);
    add(text, " b_scales.dtype=%s", type_of_scales(way, codes, is_mx));
    if (codes == TW_U4 && !way->exercise->e_dtype) add_scales(text, "b_zeros", modes[B], 1, depth);
}

static tw_problem *write_problem(const attempt *way) {
    static const char *const names[] = {"a", "b", "e"};
    char modes[D0][9] = {""};
    sscanf(way->exercise->modes, "%8[a-z],%8[a-z]", modes[A], modes[B]);
    sscanf(strchr(way->exercise->modes, '>'), ">%8s", modes[E]);
    for (int input = A; input <= B; input++)
        if (way->turned >> input & 1 && strlen(modes[input]) > 1) turn(modes[input]);

    line text = {0};
    const tw_op op = way->exercise->flags & REDUCE ? TW_REDUCE : instance_op(way->instance);
    add(&text, "%s %s%s%s->%s", tw_op_name(op), modes[A], strchr(way->exercise->modes, ',') ? "," : "", modes[B],
        modes[E]);
    for (const char *mode = way->exercise->letters; *mode; mode++) add(&text, " %c=%ld", *mode, length_of(way, *mode));
    for (int tensor = A; tensor <= E; tensor++) add_strides(&text, way, names[tensor], tensor, modes[tensor]);
    if (way->exercise->flags & OFFSETS) add(&text, " offsets=g");
    if (way->e_dtype) add(&text, " e.dtype=%s", way->e_dtype);
    if (!add_yaml_ops(&text, way, modes[E])) add_own_ops(&text, way);
    if (is_linear_contraction(way->instance) && !(way->exercise->flags & OWN_CODES)) add_codes(&text, way, modes);
    tw_problem *problem;
    tw_problem_parse_as(text.text, way->dtype, &problem);
    return problem;
}

static tw_problem *try_layouts(attempt *way, const tw_device *device) {
    const int layouts = instance_op(way->instance) == TW_CONTRACTION && strchr(way->exercise->modes, ',') &&
                                !is_linear_contraction(way->instance)
                            ? 4
                            : 1;
    const int most_ds = tw_instance_parameter(way->instance, "epilogue") ? TW_MAX_D : 0;
    for (way->turned = 0; way->turned < layouts; way->turned++) {
        for (way->d_count = 0; way->d_count <= most_ds; way->d_count++) {
            tw_problem *problem = write_problem(way);
            if (problem && tw_instance_supports(way->instance, device, problem, NULL) == TW_OK) return problem;
            tw_problem_destroy(problem);
        }
    }
    return NULL;
}

/* An 8-bit E would hide wrong sums by saturating, so it is used only where an exercise asks for it. */
static tw_problem *try_outputs(attempt *way, const tw_device *device) {
    const char *wanted = way->exercise->e_dtype, *usual = tw_instance_parameter(way->instance, "e_dtype");
    if (instance_op(way->instance) == TW_CONTRACTION && tw_dtype_size(way->dtype) == 1)
        usual = way->dtype == TW_I8 && !is_linear_contraction(way->instance) ? "i32" : "bf16";
    if (tw_instance_parameter(way->instance, "sums")) usual = "f64";
    const char *const dtypes[] = {wanted ? wanted : usual, usual, way->dtype == TW_I8 && usual ? "bf16" : usual};
    tw_problem *problem = NULL;
    for (size_t i = 0; !problem && i < sizeof dtypes / sizeof *dtypes; i++) {
        way->e_dtype = dtypes[i];
        if (i == 0 || dtypes[i] != dtypes[i - 1]) problem = try_layouts(way, device);
    }
    return problem;
}

tw_problem *fit_exercise(const exercise *wanted, const tw_instance *instance, const tw_device *device, tw_dtype dtype) {
    tw_device_info info = {.struct_size = sizeof info};
    tw_device_get_info(device, &info);
    attempt way = {.exercise = wanted, .instance = instance, .dtype = dtype, .units = info.units};
    if (tw_instance_parameter(instance, "sums")) /* it is listed under the type of its sums, not of its inputs */
        tw_dtype_parse(tw_instance_parameter(instance, "dtype"), &way.dtype);
    for (way.multiple = wanted->multiple ? wanted->multiple : 1; way.multiple <= LARGEST_MULTIPLE; way.multiple *= 2) {
        for (int one_run = 0; one_run <= (strchr(wanted->letters, 'r') != NULL); one_run++) {
            way.has_one_run = one_run;
            tw_problem *problem = try_outputs(&way, device);
            if (problem) return problem;
        }
    }
    return NULL;
}
