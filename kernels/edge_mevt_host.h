/* What only the host's kernel has, for fitting. No export holds it. */
#ifndef EDGE_MEVT_HOST_H
#define EDGE_MEVT_HOST_H

#include <stdint.h>

/* Pushes frames through a model with EDGE_MEVT_BANK, and writes what its tests saw: for each
 * frame, the 3 n + 1 signals as they are, then their fast averages, then their slow ones. */
int32_t edge_mevt_trace(void *state, const float *frames, uint32_t count, float *values);

#endif
