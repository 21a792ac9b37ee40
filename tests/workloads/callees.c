/* A library of native functions for scenes.py to call. */
#include <time.h>

static inline __attribute__((always_inline)) void spin_for(long microseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
           microseconds);
}

/* These keep the compiler from merging the two functions, and from making a tail call. */
static volatile int lefts, rights, calls;

void spin_left(int microseconds)
{
    spin_for(microseconds);
    lefts++;
}

void spin_right(int microseconds)
{
    spin_for(microseconds);
    rights++;
}

void call_back(void (*function)(void))
{
    function();
    calls++;
}
