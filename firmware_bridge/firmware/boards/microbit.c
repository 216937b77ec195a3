/* The first BBC micro:bit, an nRF51 with a Cortex-M0: its UART and timer 0. */
#include "board.h"
#include "cortex_m.h"

#define UART(offset) REGISTER(0x40002000 + (offset))
#define TIMER(offset) REGISTER(0x40008000 + (offset))

enum { START_RX = 0x000, START_TX = 0x008, RX_READY = 0x108, TX_READY = 0x11c, INTERRUPTS = 0x304 };
enum { ENABLE = 0x500, TX_PIN = 0x50c, RX_PIN = 0x514, RXD = 0x518, TXD = 0x51c, BAUD = 0x524 };
enum { START = 0x000, CAPTURE = 0x040, BIT_MODE = 0x508, PRESCALER = 0x510, CAPTURED = 0x540 };
enum { UART_INTERRUPT = 2 };

const uint32_t board_ticks_per_second = 16000000;

void board_init(void)
{
    UART(ENABLE) = 4;
    UART(TX_PIN) = 24;
    UART(RX_PIN) = 25;
    UART(BAUD) = 0x01d7e000; /* 115200 */
    UART(INTERRUPTS) = 1u << 2; /* on RX_READY */
    UART(START_RX) = UART(START_TX) = 1;
    TIMER(BIT_MODE) = 3; /* 32 bits */
    TIMER(PRESCALER) = 0;
    TIMER(START) = 1;
}

uint8_t board_read(void)
{
    while (!UART(RX_READY))
        sleep_until(UART_INTERRUPT);
    UART(RX_READY) = 0;
    return (uint8_t)UART(RXD);
}

void board_write(uint8_t byte)
{
    UART(TX_READY) = 0;
    UART(TXD) = byte;
    while (!UART(TX_READY)) {
    }
}

uint32_t board_ticks(void)
{
    TIMER(CAPTURE) = 1;
    return TIMER(CAPTURED);
}
