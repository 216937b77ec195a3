/* Arm's MPS2 with a Cortex-M4 or M7: UART 0 and timer 0. */
#include "board.h"
#include "cortex_m.h"

#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_INTERRUPT_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

enum { TX = 1, RX = 2, RX_INTERRUPT_ENABLE = 8, UART_INTERRUPT = 0 };

const uint32_t board_ticks_per_second = 25000000;

void board_init(void)
{
    UART_DIVIDER = board_ticks_per_second / 115200;
    UART_CONTROL = TX | RX | RX_INTERRUPT_ENABLE;
    (void)UART_DATA; /* drops any stale byte; QEMU starts to listen only now */
    TIMER_RELOAD = TIMER_VALUE = 0xffffffff;
    TIMER_CONTROL = 1;
}

uint8_t board_read(void)
{
    while (!(UART_STATE & RX))
        sleep_until(UART_INTERRUPT);
    UART_INTERRUPT_CLEAR = RX;
    return (uint8_t)UART_DATA;
}

void board_write(uint8_t byte)
{
    while (UART_STATE & TX) {
    }
    UART_DATA = byte;
}

uint32_t board_ticks(void)
{
    return ~TIMER_VALUE; /* it counts down */
}
