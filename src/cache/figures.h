/* Calibrated figures, beside the cache's records: ROOT/figures/KEY.figures, where KEY hashes the device's model. */
#ifndef TWI_CACHE_FIGURES_H
#define TWI_CACHE_FIGURES_H

#include "device/device.h"

extern const char *const twi_figure_names[TWI_FIGURES];

/* Whether a device that runs this arch's code could have such a figure. */
bool twi_is_credible(const tw_device *device, twi_figure figure, double value);

/* Replaces those in the user's cache. A figure of 0 was not measured. */
tw_status twi_store_figures(tw_device *device, const double figures[TWI_FIGURES]);

/* Overwrites `figures` with the user's, or else the site's, if there are any. It reads the disk once. */
void twi_recall_figures(tw_device *device, double figures[TWI_FIGURES]);

#endif
