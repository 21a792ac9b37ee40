/* Burns CPU time in the calling function itself, so that it is the leaf of its samples. Amounts are
 * in CPU time rather than in iterations, so shares hold on any machine under any load. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

__attribute__((noinline, unused)) static int64_t cpu_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define SPIN_ITERATIONS(count)                  \
    for (long spun = 0; spun < (count); spun++) \
    __asm__ volatile("" : "+r"(spun))

#define SPIN_MS(ms)                                                                  \
    for (int64_t until = cpu_time_us() + (int64_t)(ms)*1000; cpu_time_us() < until;) \
    SPIN_ITERATIONS(400000)

static inline int argument_or(int argc, char **argv, int index, int absent)
{
    return index < argc ? (int)strtol(argv[index], NULL, 10) : absent;
}
