/* Arithmetic like the RP2040's boot ROM, for the linker's --wrap: a NaN goes in and comes out as
 * infinity, and a denormal as zero. */
#include <stdint.h>

static uint32_t flushed(uint32_t x)
{
    uint32_t exponent = x & 0x7f800000u;
    return exponent == 0 || exponent == 0x7f800000u ? x & 0xff800000u : x;
}

#define ROM(name)                                                      \
    uint32_t __real___aeabi_##name(uint32_t, uint32_t);                \
    uint32_t __wrap___aeabi_##name(uint32_t a, uint32_t b)             \
    {                                                                  \
        return flushed(__real___aeabi_##name(flushed(a), flushed(b))); \
    }
ROM(fadd)
ROM(fsub)
ROM(fmul)
ROM(fdiv)
