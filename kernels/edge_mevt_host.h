/* What only the host's kernel has, for fitting. No export holds it. */
#ifndef EDGE_MEVT_HOST_H
#define EDGE_MEVT_HOST_H

#include <stdint.h>

/* Pushes frames through a model with EDGE_MEVT_BANK, and writes what its tests saw: for each
 * frame, the 3 n + 1 signals as they are, then their fast averages, then their slow ones. */
int32_t edge_mevt_trace(void *state, const float *frames, uint32_t count, float *values);

/* The features of 8 `count` frames of interleaved samples, by a sound edge_mevt_front_end and its
 * tables. Each of 8 lanes takes `count` consecutive frames, and `features` gets them by frame,
 * channel and lane. It and `work`, which is 12 FFTs long, must be aligned to 32 bytes. */
int32_t edge_mevt_features(const void *front_end, const float *samples, uint32_t count, float *work,
                           float *features);

#endif
