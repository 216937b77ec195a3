/* All that the firmware needs of a board. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

void board_init(void);
uint8_t board_read(void); /* waits for the UART's next byte */
void board_write(uint8_t byte);
uint32_t board_ticks(void); /* counts up, and wraps */
extern const uint32_t board_ticks_per_second;

#endif
