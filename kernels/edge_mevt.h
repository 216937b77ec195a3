/* edge_mevt: novelty detection on a sensor stream, in fixed memory and bounded time.
 *
 * The caller owns all memory. The kernel has no heap, no globals and no locks, so calls on
 * different states may run at once and calls on one state may not. Every pointer must be
 * aligned to 4 bytes, and the buffers of one call must not overlap.
 */
#ifndef EDGE_MEVT_H
#define EDGE_MEVT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a call returns. It says whether the call worked, never whether the machine is well. */
enum edge_mevt_status {
    EDGE_MEVT_OK = 0,
    EDGE_MEVT_NULL_POINTER = -1,
    EDGE_MEVT_MISALIGNED = -2,      /* the model or the state is not aligned to 4 bytes */
    EDGE_MEVT_TRUNCATED = -3,       /* the model is longer than the bytes given */
    EDGE_MEVT_NOT_A_MODEL = -4,     /* it does not start with the magic number */
    EDGE_MEVT_BAD_VERSION = -5,     /* its format is not the one that this kernel reads */
    EDGE_MEVT_BAD_CHECKSUM = -6,
    EDGE_MEVT_OUT_OF_RANGE = -7,    /* a field holds a value that no model may have */
    EDGE_MEVT_WRONG_SHAPE = -8,     /* a sound model, but not one this kernel was built for */
    EDGE_MEVT_STATE_TOO_SMALL = -9,
    EDGE_MEVT_UNINITIALISED = -10,  /* init has not succeeded on this state */
    EDGE_MEVT_MODEL_CHANGED = -11,  /* the model was erased or replaced since init */
    EDGE_MEVT_SELF_TEST_FAILED = -12,
    EDGE_MEVT_NOT_A_LEARNER = -13,  /* this model learns nothing on the device */
    EDGE_MEVT_OTHER_MODEL = -14,    /* what was learnt belongs to another model */
    EDGE_MEVT_OTHER_CHANNELS = -15  /* the model's channels have other names, or another order */
};

/* What the detector thinks. 0 is none of these, so zeroed memory never reads as healthy. */
enum edge_mevt_state {
    EDGE_MEVT_LEARNING = 1,     /* the model is still learning on the device */
    EDGE_MEVT_WARMING = 2,      /* nothing extreme so far, but the window is not yet full */
    EDGE_MEVT_NORMAL = 3,
    EDGE_MEVT_ALARM = 4,
    EDGE_MEVT_SENSOR_FAULT = 5, /* a channel is dead, or was lost while it was to blame */
    EDGE_MEVT_NO_DATA = 6,      /* this frame has no usable channel */
    EDGE_MEVT_INHIBITED = 7,
    EDGE_MEVT_UNFAMILIAR = 8    /* the context is outside the logs: only bounds and limits hold */
};

/* Why a channel is in alarm. */
enum edge_mevt_reason {
    EDGE_MEVT_NONE = 0,
    EDGE_MEVT_TOO_HIGH = 1,
    EDGE_MEVT_TOO_LOW = 2,
    EDGE_MEVT_OUT_OF_LINE = 3, /* usual by itself, but not beside the other channels */
    EDGE_MEVT_SPIKE = 4,
    EDGE_MEVT_NOISY = 5,
    EDGE_MEVT_TOO_QUIET = 6,
    EDGE_MEVT_PAST_LIMIT = 7   /* the user's own */
};

typedef struct {
    float novelty;    /* -ln p of the window that ends here; NaN if learning or no data */
    float score;      /* -ln density of this frame alone, above the model's least; NaN likewise */
    uint8_t state;    /* an edge_mevt_state, or 0 if the call failed */
    uint8_t alarm;    /* 1 exactly when state is EDGE_MEVT_ALARM */
    uint8_t degraded; /* 1 if the frame was scored without some channel */
    int8_t channel;   /* the channel behind an alarm or a sensor fault, else -1 */
    uint16_t reason;  /* an edge_mevt_reason; NONE unless in alarm */
    int16_t partner;  /* the channel that it is out of line with, or -1 */
} edge_mevt_verdict;

/* Which model this is, for a fleet's records. */
typedef struct {
    uint32_t revision; /* 1, or as `fit` was told; `fit --like` adds one */
    uint32_t names;    /* a hash of its channels' names, in order */
    uint32_t content;  /* a hash of all that decides its verdicts */
} edge_mevt_identity;

/* Checks a model fully and returns the bytes of state that it needs, or a negative status:
 * NULL_POINTER, MISALIGNED, TRUNCATED, NOT_A_MODEL, BAD_VERSION, BAD_CHECKSUM, OUT_OF_RANGE,
 * WRONG_SHAPE or OTHER_CHANNELS. `model_size` may exceed the model, as a flash page does. It writes
 * nothing, so it can vet an update while the old model runs. Time grows with the model's size. */
int32_t edge_mevt_state_size(const void *model, uint32_t model_size);

/* Checks the model as above and starts a detector in `state`. The model is read in place and
 * must outlive the state; the state may be copied. Fails as state_size does, or with
 * STATE_TOO_SMALL, and then leaves the state uninitialised. */
int32_t edge_mevt_init(void *state, uint32_t state_size, const void *model, uint32_t model_size);

/* Scores one frame of raw readings, one float per channel in the model's order. NaN means
 * missing. Fails with NULL_POINTER, UNINITIALISED or MODEL_CHANGED, and then writes a verdict
 * whose state is 0. */
int32_t edge_mevt_push(void *state, const float *frame, edge_mevt_verdict *verdict);

/* The same as `count` pushes of consecutive frames, bit for bit, with SIMD where there is any. */
int32_t edge_mevt_push_many(void *state, const float *frames, uint32_t count,
                            edge_mevt_verdict *verdicts);

/* For a model that was fitted on waveforms, whose frames are their features. Takes `count` raw
 * samples of each axis, interleaved, in the units of the training data. Each half of an FFT
 * completes a frame, which is pushed. Returns how many verdicts that gave, which may be 0; how the
 * samples are divided among calls changes none. NaN makes its axis missing for two frames.
 *
 * Fails as push does, with WRONG_SHAPE for any other model, or with TRUNCATED if more verdicts are
 * due than there is `room` for. It then takes no sample, and writes a verdict whose state is 0. */
int32_t edge_mevt_push_samples(void *state, const float *samples, uint32_t count,
                               edge_mevt_verdict *verdicts, uint32_t room);

/* The same for an accelerometer's counts, which need be aligned only to 2 bytes. `scale` turns one
 * into the units of the training data: 1.0f / 32768 if that was a WAV file of the same counts. */
int32_t edge_mevt_push_samples_i16(void *state, const int16_t *samples, uint32_t count, float scale,
                                   edge_mevt_verdict *verdicts, uint32_t room);

/* Forgets past frames and samples: call it after a gap in time. An inhibit and a latched alarm stay.
 * Time grows with the window. This and the two below fail as push does. */
int32_t edge_mevt_reset(void *state);

/* While `on` is not 0, frames are scored but their state is INHIBITED and they raise nothing.
 * Ending an inhibit resets, so a machine's start-up cannot alarm afterwards. */
int32_t edge_mevt_inhibit(void *state, int32_t on);

/* Releases a latched alarm. If its cause is still in the window, it latches again. */
int32_t edge_mevt_acknowledge(void *state);

/* The last three are for models that learn on the device. Besides failing as push does, they
 * return NOT_A_LEARNER for any other model. */

/* Copies what has been learnt so far, with a checksum, and returns its length in bytes; or
 * TRUNCATED if `size` is too small. With a null buffer it only returns the length. */
int32_t edge_mevt_save_learnt(const void *state, void *buffer, uint32_t size);

/* Carries on from such a copy, and resets. Fails with MISALIGNED, TRUNCATED, BAD_CHECKSUM or
 * OTHER_MODEL, and then changes nothing. */
int32_t edge_mevt_restore_learnt(void *state, const void *buffer, uint32_t size);

/* Forgets what was learnt on the device, and starts again. */
int32_t edge_mevt_relearn(void *state);

#ifdef __cplusplus
}
#endif
#endif
