/* Raises a pin while the engine is in alarm, or while the detector cannot tell. */
#include "sensor.h"

#define SCALE (1.0f / 32768) /* the model learnt from WAV files of the sensor's own counts */

static engine_state state;
static block ring[2];
static volatile uint32_t filled; /* blocks so far */

static void half_full(void)
{
    filled++; /* the FFTs are too long for an interrupt */
}

int main(void)
{
    edge_mevt_verdict verdicts[ENGINE_VERDICTS(BLOCK)];

    if (engine_self_test(&state, sizeof state) == EDGE_MEVT_OK)
        engine_init(&state, sizeof state, engine_model, sizeof engine_model);
    sensor_start(ring, half_full);

    for (uint32_t taken = 0;; taken++) {
        while (filled == taken) {
        }
        int32_t made = engine_push_samples_i16(&state, ring[taken % 2], BLOCK, SCALE, verdicts,
                                               ENGINE_VERDICTS(BLOCK));
        if (filled - taken > 1) { /* too slow: the block was overwritten, which is a gap in time */
            engine_reset(&state);
            taken = filled - 1;
        } else if (made < 0) {
            set_pin(true);
        } else if (made > 0) {
            uint8_t latest = verdicts[made - 1].state;
            set_pin(latest != EDGE_MEVT_NORMAL && latest != EDGE_MEVT_WARMING);
        }
    }
}
