/* CDNA 4's loads straight into LDS. Each lands as late as it may: at the wait that covers it. */
#ifndef TWE_FETCH_H
#define TWE_FETCH_H

enum { TWE_FETCH_BYTES = 16 };

/* Starts the current thread's load of these bytes, to its lane's place after `wave_base`. */
void twe_start_fetch(void *wave_base, const void *data);

void twe_fetch_start_block(void);

/* Faults if the current thread has a load in flight, which would land in the next block's LDS. */
void twe_fetch_end_thread(void);

#endif
