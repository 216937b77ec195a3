/* From reset to main, on any Cortex-M. A vendor's SDK brings its own. */
#include <stdint.h>

extern uint32_t stack_top, data_image, data_start, data_end, bss_start, bss_end;
int main(void);

void reset(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; /* CPACR: the FPU is off at reset */
    __asm volatile("dsb; isb");
#endif
    for (uint32_t *from = &data_image, *to = &data_start; to < &data_end;)
        *to++ = *from++;
    for (uint32_t *to = &bss_start; to < &bss_end;)
        *to++ = 0;
    __asm volatile("cpsid i"); /* an interrupt then only wakes the CPU from wfi */
    main();
}

static void halt(void)
{
    for (;;) {
    }
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = { &stack_top, reset, halt, halt };
