/* libFuzzer: any text is refused with a sentence, or is a problem that survives a round trip and can be ranked. */
#include <stdlib.h>
#include <string.h>
#include <tilewright/tilewright.h>

static void require(bool condition) {
    if (!condition) abort();
}

static void check_round_trip(const tw_problem *problem) {
    char first[8192], second[8192];
    tw_problem *again;
    require(tw_problem_format(problem, first, sizeof first) < sizeof first);
    require(tw_problem_parse(first, &again) == TW_OK);
    tw_problem_format(again, second, sizeof second);
    require(strcmp(first, second) == 0);
    tw_problem_destroy(again);
}

static void check_ranking(const tw_problem *problem) {
    static tw_device *device;
    if (!device) require(tw_device_open_arch("generic", &device) == TW_OK);
    tw_ranking *ranking;
    require(tw_rank(device, problem, NULL, &ranking) == TW_OK);
    tw_ranking_destroy(ranking);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = strndup((const char *)bytes, length);
    tw_problem *problem;
    if (tw_problem_parse(text, &problem) == TW_OK) {
        check_round_trip(problem);
        check_ranking(problem);
    } else {
        require(!problem && *tw_last_error());
    }
    tw_problem_destroy(problem);
    free(text);
    return 0;
}
