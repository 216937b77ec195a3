/* Times one call per frame of standard input. Writes doubles, in nanoseconds: the mean of the
 * best pass, the least cost of reading the clock, then each call between two readings of it. */
#include <stdio.h>
#include <time.h>

#ifdef EMLEARN
#include "gmm.h"
static float scratch[256];
float score;
#define START() 0
#define STEP(frame) gmm_score(frame, CHANNELS, scratch, &score)
#else
#include "d_detector.h"
static d_state state;
static edge_mevt_verdict verdict;
#define START() d_init(&state, sizeof state, d_model, sizeof d_model)
#define STEP(frame) d_push(&state, frame, &verdict)
#endif

enum { MOST = 200000 };
static float frames[MOST][CHANNELS];
static double results[2 + MOST] = { 1e30, 1e30 };

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec % 1000 * 1e9 + t.tv_nsec;
}

static void keep_least(double *least, double value)
{
    if (value > 0 && value < *least)
        *least = value;
}

int main(void)
{
    size_t count = fread(frames, sizeof *frames, MOST, stdin);
    int failed = 0;
    for (double spent = 0; spent < 5e8;) { /* long enough to outlast a busy neighbour */
        failed |= START();
        double start = now();
        for (size_t i = 0; i < count; i++) {
            failed |= STEP(frames[i]);
            __asm__ volatile("" ::: "memory"); /* or an inlined call's result could go unused */
        }
        double pass = now() - start;
        keep_least(&results[0], pass / count);
        spent += pass > 0 ? pass : 0;
    }
    failed |= START();
    for (size_t i = 0; i < count; i++) {
        double before = now(), start = now();
        failed |= STEP(frames[i]);
        results[2 + i] = now() - start;
        keep_least(&results[1], start - before);
    }
    fwrite(results, sizeof *results, 2 + count, stdout);
    return failed != 0;
}
