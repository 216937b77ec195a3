/* What the firmware needs of its board: an accelerometer that fills a ring by DMA, and a pin. */
#include <stdbool.h>
#include <stdint.h>

#include "engine_detector.h"

#define BLOCK 128 /* samples of each axis in half the ring */
typedef int16_t block[BLOCK * ENGINE_AXES];

/* `half_full` is called from an interrupt, each time that one of the two blocks is. */
void sensor_start(block ring[2], void (*half_full)(void));
void set_pin(bool high);
