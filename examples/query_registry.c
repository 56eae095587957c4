/* Lists the f32 contraction instances for the default device, and says whether each takes a problem as it is. */
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

static void require(tw_status status) {
    if (status == TW_OK) return;
    fprintf(stderr, "%s\n", tw_last_error());
    exit(EXIT_FAILURE);
}

static void print_parameters(const tw_instance *instance) {
    printf("%s\n   ", tw_instance_name(instance));
    for (size_t i = 0; tw_instance_key(instance, i); i++) {
        const char *key = tw_instance_key(instance, i);
        printf(" %s=%s", key, tw_instance_parameter(instance, key));
    }
    printf("\n");
}

int main(void) {
    tw_device *device = NULL;
    tw_problem *problem = NULL;
    require(tw_device_open(NULL, &device));
    require(tw_problem_parse("contraction mk,kn->mn m=100 n=60 k=70 dtype=f32", &problem));

    const tw_instance_filter filter = {.struct_size = sizeof filter, .op = TW_CONTRACTION, .dtype = TW_F32};
    size_t count = 0;
    require(tw_instance_list(&filter, NULL, 0, &count));
    const tw_instance **instances = calloc(count, sizeof(const tw_instance *));
    if (!instances) return EXIT_FAILURE;
    require(tw_instance_list(&filter, instances, count, &count));

    size_t willing = 0;
    for (size_t i = 0; i < count; i++) {
        print_parameters(instances[i]);
        size_t workspace_size = 0;
        if (tw_instance_supports(instances[i], device, problem, &workspace_size) == TW_OK) {
            printf("    takes it, with %zu bytes of workspace\n", workspace_size);
            willing++;
        } else {
            printf("    declines: %s\n", tw_last_error());
        }
    }
    printf("%zu of %zu instances take the problem\n", willing, count);

    free(instances);
    tw_problem_destroy(problem);
    tw_device_close(device);
    return willing > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
