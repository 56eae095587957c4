#include "cli/exercises.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct line {
    char text[512];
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

typedef enum shape { FOUR_TILES, TILES, LONG_K, SKINNY, TINY, MANY_MODES } shape;

static const struct contraction_exercise {
    shape shape;
    bool padded; /* rows are then aligned whatever their length */
    bool widened;
    const char *rest;
} contractions[] = {
    {FOUR_TILES, true, false, "d0=n d1=bmn epilogue=scale_add_add_relu"},
    {TILES, true, false, ""},
    {TILES, false, true, ""},
    {SKINNY, true, false, ""},
    {LONG_K, true, false, "d0.alias=e epilogue=bilinear"},
    {TINY, true, true, "d0=m epilogue=multiply_gelu"},
    {MANY_MODES, false, false, ""},
};

/* Modes, then their lengths, each of which is rounded up to the multiple being tried unless it is 3 or less. */
static const struct map_exercise {
    const char *modes, *letters;
    long lengths[4];
    const char *rest;
} transposes[] =
    {
        {"bhw->bwh", "bhw", {2, 133, 197}, ""},
        {"abc->bac", "abc", {37, 29, 41}, ""},
        {"hw->hw", "hw", {35, 301}, "e.strides=384,1"},
        {"nch->nhc", "nch", {2, 3, 2053}, ""},
        {"nhc->nch", "nhc", {2, 2053, 3}, ""},
        {"abcd->dbca", "abcd", {7, 9, 5, 11}, ""},
        {"hw->wh", "hw", {75, 131}, "e.strides=144,1 a.op=scale"},
        {"w->w", "w", {10007}, ""},
},
  elementwise[] = {
      {"bmn,n->bmn", "bmn", {2, 37, 301}, ""},
      {"bmn,bm->bmn", "bmn", {3, 67, 49}, "op=multiply a.alias=e"},
      {"nm,mn->mn", "mn", {133, 197}, "op=bilinear b.alias=e"},
      {"m,n->mn", "mn", {35, 301}, "op=max e.strides=384,1"},
      {"mc,c->mc", "mc", {2053, 3}, "op=subtract a.op=abs"},
      {"n,n->n", "n", {10007}, "op=divide"},
};

static tw_op op_of(const tw_instance *instance) {
    tw_op op = TW_CONTRACTION;
    tw_op_parse(tw_instance_parameter(instance, "op"), &op);
    return op;
}

size_t exercise_count(const tw_instance *instance) {
    if (op_of(instance) == TW_CONTRACTION) return sizeof contractions / sizeof *contractions;
    return (op_of(instance) == TW_TRANSPOSE ? sizeof transposes : sizeof elementwise) / sizeof *transposes;
}

static void read_tile(const tw_instance *instance, long tile[3]) {
    const char *text = tw_instance_parameter(instance, "tile");
    for (int i = 0; i < 3; i++) {
        char *end;
        tile[i] = *text ? strtol(text, &end, 10) : 1;
        if (*text) text = end + (*end != '\0');
    }
}

static void add_padded(line *text, const char *tensor, long rows, long columns) {
    const long row = round_up(columns + 1, 16);
    add(text, " %s.strides=%ld,%ld,1", tensor, rows * row + 16, row);
}

/* One way to fit an exercise to an instance. */
typedef struct attempt {
    long multiple; /* of the lengths */
    int d_count;   /* of a YAML epilogue */
    bool is_usual; /* or else A and B are contiguous along K, and an epilogue gives floats, as wgmma needs of i8 */
} attempt;

static void write_contraction(line *text, const tw_instance *instance, size_t index, attempt way) {
    const long multiple = way.multiple;
    static const char *const layouts[] = {"mk_nk", "mk_kn", "km_nk", "km_kn"};
    const struct contraction_exercise *exercise = &contractions[index];
    const char *layout = tw_instance_parameter(instance, "layout");
    if (!layout) layout = layouts[way.is_usual ? index % 4 : 0];
    const bool a_along_k = layout[0] == 'm', b_along_k = layout[3] == 'n';
    long tile[3];
    read_tile(instance, tile);
    if (exercise->shape == MANY_MODES) {
        add(text, "contraction %s,%s->pqmn p=5 q=3 r=3 m=%ld n=%ld k=%ld", a_along_k ? "prmk" : "prkm",
            b_along_k ? "qrnk" : "qrkn", round_up(21, multiple), round_up(19, multiple), round_up(13, multiple));
        return;
    }
    const long sizes[][3] = {[FOUR_TILES] = {tile[0] + 5, tile[1] + 3, 2 * tile[2] + 3},
                             [TILES] = {tile[0] + 5, tile[1] + 3, 2 * tile[2] + 3},
                             [LONG_K] = {19, 23, 2 * tile[2] + 2053},
                             [SKINNY] = {1, tile[1] + 67, 2 * tile[2] + 75},
                             [TINY] = {3, 5, 7}};
    const long *size = sizes[exercise->shape];
    const long m = size[0] == 1 ? 1 : round_up(size[0], multiple), n = round_up(size[1], multiple),
               k = round_up(size[2], multiple);
    const int batch = exercise->shape == FOUR_TILES ? 1 : 2;
    add(text, "contraction b%.2s,b%.2s->bmn b=%d m=%ld n=%ld k=%ld", layout, layout + 3, batch, m, n, k);
    if (!exercise->padded) return;
    add_padded(text, "a", a_along_k ? m : k, a_along_k ? k : m);
    add_padded(text, "b", b_along_k ? n : k, b_along_k ? k : n);
    add(text, " e.strides=%ld,%ld,1", round_up(n + 1, 16), 2 * round_up(n + 1, 16));
}

static void write_map(line *text, tw_op op, const struct map_exercise *exercise, long multiple) {
    add(text, "%s %s", tw_op_name(op), exercise->modes);
    for (int i = 0; exercise->letters[i]; i++)
        add(text, " %c=%ld", exercise->letters[i],
            round_up(exercise->lengths[i], exercise->lengths[i] > 3 ? multiple : 1));
}

/* An instance with YAML ops takes only those, in place of the exercise's own. Returns whether it has any. */
static bool add_yaml_ops(line *text, const tw_instance *instance, int d_count) {
    static const char *const keys[][2] = {
        {"a_op", "a.op"}, {"b_op", "b.op"}, {"element_op", "op"}, {"epilogue", "epilogue"}};
    const size_t before = text->length;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *name = tw_instance_parameter(instance, keys[i][0]);
        if (name) add(text, " %s=%s", keys[i][1], name);
    }
    for (int d = 0; d < d_count; d++) add(text, " d%d=%s", d, d % 2 ? "mn" : "n");
    return text->length > before;
}

static tw_problem *write_exercise(const tw_instance *instance, tw_dtype dtype, size_t index, attempt way) {
    const tw_op op = op_of(instance);
    line text = {0};
    const char *rest;
    if (op == TW_CONTRACTION) {
        write_contraction(&text, instance, index, way);
        rest = contractions[index].rest;
        const bool keeps_integers = dtype == TW_I8 && (way.is_usual || !*rest);
        if (tw_dtype_size(dtype) == 1)
            add(&text, " e.dtype=%s", keeps_integers ? "i32" : contractions[index].widened ? "f32" : "bf16");
        else if (tw_dtype_size(dtype) == 2 && contractions[index].widened) add(&text, " e.dtype=f32");
    } else {
        const struct map_exercise *exercise = op == TW_TRANSPOSE ? &transposes[index] : &elementwise[index];
        write_map(&text, op, exercise, way.multiple);
        rest = exercise->rest;
        const char *converted = tw_instance_parameter(instance, "e_dtype"); /* it leaves plain copies to others */
        if (converted) add(&text, " e.dtype=%s", converted);
        if (converted && op == TW_TRANSPOSE && !strstr(rest, "a.op") && !tw_instance_parameter(instance, "a_op"))
            add(&text, " a.op=scale");
    }
    if (!add_yaml_ops(&text, instance, way.d_count)) add(&text, " %s", rest);
    tw_problem *problem;
    tw_problem_parse_as(text.text, dtype, &problem);
    return problem;
}

tw_problem *make_exercise(const tw_instance *instance, const tw_device *device, tw_dtype dtype, size_t index) {
    const int most_ds = tw_instance_parameter(instance, "epilogue") ? TW_MAX_D : 0;
    for (int is_usual = 1; is_usual >= 0; is_usual--) {
        for (long multiple = 1; multiple <= 128; multiple *= 2) {
            for (int d_count = 0; d_count <= most_ds; d_count++) {
                tw_problem *problem = write_exercise(instance, dtype, index, (attempt){multiple, d_count, is_usual});
                if (problem && tw_instance_supports(instance, device, problem, NULL) == TW_OK) return problem;
                tw_problem_destroy(problem);
            }
        }
    }
    return NULL;
}
