#include "tune/noise.h"

enum { LEAST_OUTLIERS = 3 };

static const double least_lead = 0.02, lone_sample_lead = 0.1;
static const double outlier_ratio = 1.5, most_outliers = 0.3;
static const double tick_seconds = 1e-9; /* of a record's times */

/* Noise only ever adds time, so a trial's time is a low one among its samples. */
void twi_add_sample(twi_trial *trial, double seconds) {
    int at = trial->fresh_count++;
    for (; at > 0 && trial->fresh[at - 1] > seconds; at--) trial->fresh[at] = trial->fresh[at - 1];
    trial->fresh[at] = seconds;
    trial->seconds = trial->fresh[(trial->fresh_count - 1) / 3];
    trial->is_rough = false;
}

/* The trial's median must be below the rival's best. */
bool twi_clearly_beats(const twi_trial *trial, const twi_trial *rival) {
    const double median = trial->fresh_count ? trial->fresh[trial->fresh_count / 2] : trial->seconds;
    const double best = rival->fresh_count ? rival->fresh[0] : rival->seconds;
    const bool has_lone_sample = trial->fresh_count == 1 || rival->fresh_count == 1;
    return median * (1 + (has_lone_sample ? lone_sample_lead : least_lead)) < best;
}

bool twi_is_unsteady(const twi_search *search) {
    int samples = 0, outliers = 0;
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
        if (trial->fresh_count > 1) samples += trial->fresh_count;
        for (int i = 1; i < trial->fresh_count; i++) outliers += trial->fresh[i] > outlier_ratio * trial->fresh[0];
    }
    return outliers >= LEAST_OUTLIERS && outliers > most_outliers * samples;
}

void twi_break_ties(twi_search *search) {
    const twi_trial *pick = twi_model_pick(search);
    if (!pick || pick->seconds == 0 || pick->is_rough) return;
    const double behind = pick->seconds + tick_seconds;
    for (twi_trial *trial = search->trials; trial < search->trials + search->count; trial++)
        if (trial != pick && trial->fresh_count > 0 && trial->seconds < behind && !twi_clearly_beats(trial, pick))
            trial->seconds = behind;
}
