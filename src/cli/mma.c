#include <stdlib.h>
#include <strings.h>

#include "cli/cli.h"
#include "cli/json.h"

static void show(const cli_args *args, const tw_mma_info *mma) {
    char shape[48];
    snprintf(shape, sizeof shape, "%dx%dx%d", mma->m, mma->n, mma->k);
    if (!args->json) {
        printf("%-8s %-10s %-9s %-9s %-5s %10d  %s\n", mma->arch, shape, tw_dtype_name(mma->a), tw_dtype_name(mma->b),
               tw_dtype_name(mma->accumulator), mma->flops_per_cycle, mma->name);
        return;
    }
    json_open(NULL, '{');
    json_string("name", mma->name);
    json_string("arch", mma->arch);
    json_string("kind", mma->kind);
    json_string("shape", shape);
    json_string("a", tw_dtype_name(mma->a));
    json_string("b", tw_dtype_name(mma->b));
    json_string("accumulator", tw_dtype_name(mma->accumulator));
    json_integer("lanes", mma->lanes);
    json_integer("flops_per_cycle", mma->flops_per_cycle);
    json_close('}');
}

static void show_heading(const cli_args *args) {
    if (!args->json) puts("ARCH     SHAPE      A         B         SUM   FLOP/CYCLE  INSTRUCTION");
}

static bool parse_fragment(const char *text, tw_mma_query *query) {
    int32_t *sizes[] = {&query->m, &query->n, &query->k};
    for (int i = 0; i < 3; i++) {
        char *end;
        const long size = strtol(text, &end, 10);
        if (size <= 0 || size > INT32_MAX || (i < 2 ? *end != 'x' && *end != 'X' : *end != '\0')) return false;
        *sizes[i] = (int32_t)size;
        text = end + 1;
    }
    return true;
}

static int select_one(const cli_args *args, tw_mma_query *query) {
    if (args->word_count > 1 || !parse_fragment(args->words[0], query) || !args->arch || !args->dtype)
        return usage_error("to pick an instruction, write it like: tilewright mma --arch gfx942 --dtype f16 32x32x16");
    tw_mma_info mma = {.struct_size = sizeof mma};
    if (tw_mma_select(query, &mma) != TW_OK) return library_error();
    show_heading(args);
    show(args, &mma);
    return 0;
}

static bool matches(const cli_args *args, const tw_mma_info *mma) {
    return (!args->arch || strcasecmp(args->arch, mma->arch) == 0) && (!args->dtype || args->dtype == mma->a) &&
           (!args->b_dtype || args->b_dtype == mma->b) && (!args->accumulator || args->accumulator == mma->accumulator);
}

int run_mma(const cli_args *args) {
    tw_mma_query query = {sizeof query, args->arch, args->dtype, args->b_dtype, args->accumulator, 16, 16, 16};
    if (args->word_count > 0) return select_one(args, &query);
    tw_mma_info mma = {.struct_size = sizeof mma};
    query.a = TW_F16;
    if (args->arch && tw_mma_select(&query, &mma) == TW_ERROR_NOT_FOUND) return library_error();
    show_heading(args);
    if (args->json) json_open(NULL, '[');
    for (size_t i = 0; i < tw_mma_count(); i++)
        if (tw_mma_get(i, &mma) == TW_OK && matches(args, &mma)) show(args, &mma);
    if (args->json) json_close(']');
    return 0;
}
