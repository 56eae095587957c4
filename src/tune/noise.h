/* Telling a difference between trials from noise. */
#ifndef TWI_TUNE_NOISE_H
#define TWI_TUNE_NOISE_H

#include "tune/search.h"

void twi_add_sample(twi_trial *trial, double seconds);

/* Whether `trial` is faster than `rival` by more than the noise in their samples. */
bool twi_clearly_beats(const twi_trial *trial, const twi_trial *rival);

/* Whether so many samples were far above their trial's best that the device must have had other work. */
bool twi_is_unsteady(const twi_search *search);

/* Gives each new time that is below the cost model's pick's, but not clearly, a place just behind it. */
void twi_break_ties(twi_search *search);

#endif
