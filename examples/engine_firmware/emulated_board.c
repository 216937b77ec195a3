/* sensor.h on QEMU's MPS2. SysTick plays a recording in place of DMA, and the pin is LED 0.
 * The UART starts the recording, and tells each change of the pin and the end. */
#include <string.h>

#include "board.h"
#include "sensor.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define VECTOR_TABLE REGISTER(0xe000ed08)
#define NVIC_DISABLE REGISTER(0xe000e180)
#define LEDS REGISTER(0x40028000)

__asm(".section .rodata\n.balign 2\nrecording: .incbin \"recording.raw\"\nrecording_end:\n.text");
extern const char recording[], recording_end[];

static block *ring;
static void (*notify)(void);
static uint32_t played; /* blocks */

static void tell(char event)
{
    uint32_t samples = played * BLOCK;
    board_write(event);
    for (int shift = 0; shift < 32; shift += 8)
        board_write((uint8_t)(samples >> shift));
}

static void tick(void)
{
    if ((played + 1) * sizeof(block) > (size_t)(recording_end - recording)) {
        SYSTICK_CONTROL = 0;
        tell('.');
        return;
    }
    memcpy(ring[played % 2], recording + played * sizeof(block), sizeof(block));
    played++;
    notify();
}

void sensor_start(block blocks[2], void (*half_full)(void))
{
    static void (*const vectors[16])(void) __attribute__((aligned(512))) = { [15] = tick };

    ring = blocks;
    notify = half_full;
    board_init();
    board_read();
    NVIC_DISABLE = 0xffffffff;
    VECTOR_TABLE = (uint32_t)vectors;
    SYSTICK_RELOAD = board_ticks_per_second / ENGINE_SAMPLE_RATE * BLOCK - 1;
    SYSTICK_CONTROL = 7; /* on, interrupting, and by the CPU's clock */
    __asm volatile("cpsie i");
}

void set_pin(bool high)
{
    if (high != (LEDS & 1)) {
        LEDS = high;
        tell(LEDS & 1 ? '1' : '0');
    }
}
