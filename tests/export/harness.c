/* Runs the export "d" on a job. On Linux that is standard input, and standard output says what
 * came of it. On a bare chip, the emulator fills `job` and reads `out`.
 */
#include "d_detector.h"

#ifdef __linux__
#include <unistd.h>
#endif

#if defined __x86_64__
#define READ_SP "mov %%rsp, %0"
#elif defined __riscv
#define READ_SP "mv %0, sp"
#else
#define READ_SP "mov %0, sp"
#endif

enum { MOST_FRAMES = 8192, PAINTED = 8192, PAINT = 0x5a17c0de, UNEVEN = 37 };

struct {
    uint32_t model_size, channels, count, model[1 << 14];
    int16_t counts[MOST_FRAMES * 6];
    float frames[MOST_FRAMES * D_MAX_CHANNELS];
} job;
struct {
    int32_t self_test, init, stack, learnt_size;
    uint32_t learnt[1024];
    edge_mevt_verdict pushed[MOST_FRAMES], batched[MOST_FRAMES];
} out;
static d_state state;

/* Calls the kernel directly, on a painted stack. */
__attribute__((noinline)) static void run(void)
{
    uint32_t i, made;
#ifdef PAINTS
    volatile uint32_t *sp;

    __asm__ volatile(READ_SP : "=r"(sp) : : "memory");
    for (i = 1; i <= PAINTED; i++)
        *(sp - i) = PAINT;
#endif
    out.init = d_init(&state, sizeof state, job.model, job.model_size);
#ifdef D_AXES
    for (i = made = 0; i < job.count; i++)
        made += d_push_samples(&state, job.frames + i * D_AXES, 1, out.pushed + made, 1);
#else
    for (i = 0; i < job.count; i++)
        d_push(&state, job.frames + i * job.channels, out.pushed + i);
#endif
    out.learnt_size = d_save_learnt(&state, out.learnt, sizeof out.learnt);
    d_restore_learnt(&state, out.learnt, sizeof out.learnt);
    d_relearn(&state);
    d_init(&state, sizeof state, job.model, job.model_size);
    for (i = made = 0; i < job.count; i += UNEVEN) {
        uint32_t count = job.count - i < UNEVEN ? job.count - i : UNEVEN;
#ifdef D_AXES
        made += d_push_samples_i16(&state, job.counts + i * D_AXES, count, 1, out.batched + made, 2);
#else
        made += d_push_many(&state, job.frames + i * job.channels, count, out.batched + i);
#endif
    }
#ifdef PAINTS
    for (i = PAINTED; *(sp - i) == PAINT; i--)
        continue;
    out.stack = 4 * i;
#endif
}

int main(void)
{
#ifdef __linux__
    long done, step;

    for (done = 0; (step = read(0, (char *)&job + done, sizeof job - done)) > 0; done += step)
        continue;
#endif
    out.self_test = d_self_test(&state, sizeof state);
    run();
#ifdef __linux__
    return write(1, &out, sizeof out) != sizeof out;
#endif
}
