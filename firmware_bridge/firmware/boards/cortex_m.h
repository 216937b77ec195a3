/* What the Cortex-M boards share. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Sleeps until the interrupt is pending, or returns at once if it already is. */
static inline void sleep_until(int interrupt)
{
    REGISTER(0xe000e100) = 1u << interrupt; /* NVIC set-enable */
    __asm volatile("wfi");
    REGISTER(0xe000e280) = 1u << interrupt; /* NVIC clear-pending */
}
