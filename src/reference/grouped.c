#include "reference/grouped.h"

static int64_t end_of(const twi_reference *reference, int64_t group) {
    const tw_problem *problem = reference->arguments->problem;
    return group < 0 ? 0 : reference->offsets[group * problem->tensor[TWK_OFFSETS].stride[0]];
}

static int64_t coordinate(const tw_problem *problem, int64_t element, int mode) {
    for (int later = mode + 1; later < problem->tensor[TWK_E].rank; later++) element /= problem->length[later];
    return element % problem->length[mode];
}

int64_t twi_reference_group_of(const twi_reference *reference, int64_t row) {
    const tw_problem *problem = reference->arguments->problem;
    int64_t group = 0;
    for (int64_t past = problem->length[problem->groups.mode[TWI_G]]; group < past;) {
        const int64_t middle = (group + past) / 2;
        if (end_of(reference, middle) <= row) group = middle + 1;
        else past = middle;
    }
    return group;
}

void twi_reference_find_group(const twi_reference *reference, int64_t element, int64_t offset[TWK_TENSORS]) {
    const tw_problem *problem = reference->arguments->problem;
    const twi_groups *groups = &problem->groups;
    if (groups->ragged == TWI_K) {
        offset[TWK_OFFSETS] = coordinate(problem, element, groups->mode[TWI_G]);
        return;
    }
    const int64_t group = twi_reference_group_of(reference, coordinate(problem, element, groups->mode[groups->ragged]));
    const int64_t count = problem->length[groups->mode[TWI_G]];
    for (int t = 0; t < TWK_E; t++) offset[t] += group * reference->stride[t][groups->mode[TWI_G]];
    offset[TWK_OFFSETS] = group < count ? group : TWI_IN_TAIL;
}

int64_t twi_reference_find_terms(const twi_reference *reference, const int64_t offset[TWK_TENSORS], int64_t *a,
                                 int64_t *b) {
    const twi_groups *groups = &reference->arguments->problem->groups;
    const int64_t group = offset[TWK_OFFSETS];
    if (groups->ragged != TWI_K) return group == TWI_IN_TAIL ? 0 : reference->terms;
    const int64_t first = end_of(reference, group - 1);
    *a += first * reference->stride[TWK_A][groups->mode[TWI_K]];
    *b += first * reference->stride[TWK_B][groups->mode[TWI_K]];
    return end_of(reference, group) - first;
}
