/* The kernel of edge_mevt in C99, translated from its Python source for one shape of model.
 * It has that source's names, loops and comments, less what this build does not use. Start at the
 * entry points at the end, or at judge_frame. Do not edit it: export again.
 *
 * Only this first section is written by hand. Where the rest speaks of lanes, it means the SIMD
 * builds of the same source: here there is one lane. The layout of a model is described in the
 * manual's model-format.md.
 */
#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every result must be rounded to an IEEE single, one operation at a time. */
#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || (defined(__FINITE_MATH_ONLY__) && (__FINITE_MATH_ONLY__ > 0))
#error "Compile this file without -ffast-math or -Ofast: a missing reading would pass for a number"
#endif
#if (FLT_MANT_DIG != 24) || (defined(FLT_EVAL_METHOD) && ((FLT_EVAL_METHOD == 1) || (FLT_EVAL_METHOD == 2)))
#error "Floats must be computed in single precision: on x86, use -msse2 -mfpmath=sse"
#endif
#if defined(__BYTE_ORDER__) && (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
#error "A model is little-endian"
#endif

/* No fused multiply-add, which GCC's vectoriser makes of a complex product whatever it is told,
 * and no loop turned into a call of the C library. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off", "no-tree-vectorize", "no-tree-loop-distribute-patterns")
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#else
#pragma STDC FP_CONTRACT OFF
#endif

#include "NAME_detector.h"

/* Hints, which change no result; but for MAY_ALIAS, since the same words are read as several types.
 * A compiler without it must have its type-based alias analysis turned off. */
#ifdef __GNUC__
#define MAY_ALIAS __attribute__((may_alias))
#define PRIMITIVE static inline __attribute__((always_inline, unused))
#define OUTLINED static __attribute__((noinline))
#define RARELY(condition) (__builtin_expect((condition), 0) != 0)
#else
#define MAY_ALIAS
#define PRIMITIVE static inline
#define OUTLINED static
#define RARELY(condition) (condition)
#endif
#ifdef __TINYC__ /* whose 0.9.27 writes 16 bytes when a function returns a struct of 12 */
#define THREE_WORDS __attribute((aligned(8)))
#else
#define THREE_WORDS
#endif
#ifdef __OPTIMIZE__
#define INLINED PRIMITIVE
#else
#define INLINED static
#endif
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__clang__) && (__GNUC__ >= 8)
#define UNROLLED _Pragma("GCC unroll UNROLL_COUNT")
#else
#define UNROLLED
#endif

/* What the caller's memory is read as. */
typedef int32_t MAY_ALIAS word;
typedef uint32_t MAY_ALIAS uword;
typedef uint16_t MAY_ALIAS half_word;
typedef float MAY_ALIAS real;

typedef union {
    float value;
    int32_t bits;
} FloatBits;

/* A float's bit pattern. For floats that are not negative, it sorts as they do. */
PRIMITIVE int32_t bits(float x)
{
    FloatBits both;
    both.value = x;
    return both.bits;
}

PRIMITIVE float from_bits(int32_t pattern)
{
    FloatBits both;
    both.bits = pattern;
    return both.value;
}

PRIMITIVE bool is_nan(float x)
{
    return (bits(x) & 0x7FFFFFFF) > 0x7F800000;
}

PRIMITIVE float magnitude(float x)
{
#ifdef __GNUC__
    return __builtin_fabsf(x);
#else
    return from_bits(bits(x) & 0x7FFFFFFF);
#endif
}

/* A positive x is its mantissa, from 1 to below 2, times 2 to the power of its exponent. */
PRIMITIVE float mantissa_of(float x)
{
    return from_bits((bits(x) & 0x007FFFFF) | 0x3F800000);
}

PRIMITIVE float exponent_of(float x)
{
    return (float)((int32_t)((uint32_t)bits(x) >> 23u) - 127);
}

/* Where the result is a normal float. Only the low 9 bits of the exponent count. */
PRIMITIVE float times_power_of_2(float x, int32_t exponent)
{
    return from_bits((int32_t)((uint32_t)bits(x) + ((uint32_t)exponent << 23u)));
}

/* As in Python, the first unless the second is less, or greater. */
PRIMITIVE float min_float(float a, float b) { return (b < a) ? b : a; }
PRIMITIVE float max_float(float a, float b) { return (b > a) ? b : a; }
PRIMITIVE int32_t min_int32(int32_t a, int32_t b) { return (b < a) ? b : a; }
PRIMITIVE int32_t max_int32(int32_t a, int32_t b) { return (b > a) ? b : a; }
PRIMITIVE uint32_t min_uint32(uint32_t a, uint32_t b) { return (b < a) ? b : a; }
PRIMITIVE uint32_t max_uint32(uint32_t a, uint32_t b) { return (b > a) ? b : a; }

typedef struct {
    char before;
    int32_t aligned;
} AlignedWord;

/* As this CPU needs a word to be, which on an 8-bit one is not at all. */
PRIMITIVE bool is_aligned(const void *pointer)
{
    return ((uintptr_t)pointer % offsetof(AlignedWord, aligned)) == 0u;
}

/* A state keeps its model's address in two words, whatever a pointer's size and alignment. */
typedef union {
    word *pointer;
    int32_t words[2];
} PointerWords;

PRIMITIVE word *load_pointer(const word *slot)
{
    PointerWords both;
    both.words[0] = slot[0];
    both.words[1] = slot[1];
    return both.pointer;
}

PRIMITIVE void store_pointer(word *slot, word *pointer)
{
    PointerWords both;
    both.words[0] = 0;
    both.words[1] = 0;
    both.pointer = pointer;
    slot[0] = both.words[0];
    slot[1] = both.words[1];
}
