/* deep_stacks PLACE KB MS: spins for MS milliseconds under KB kilobytes of stack. It alternates
 * between two towers of frames with the same size, so a sample that had another's stack would show
 * one tower's leaf under the other. */
#define _GNU_SOURCE
#include "spin.h"

#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { FRAME_KB = 4, HEAP_BYTES = 16 << 20 };

static int kilobytes, milliseconds, sleeps;

#define TOWER(name)                 \
    KEEP void name##_leaf(void)     \
    {                               \
        if (sleeps)                 \
            usleep(20000);          \
        SPIN_ITERATIONS(200000);    \
    }                               \
    KEEP void name(int floors)      \
    {                               \
        char frame[FRAME_KB << 10]; \
        ESCAPE(frame);              \
        if (floors > 1)             \
            name(floors - 1);       \
        else                        \
            name##_leaf();          \
        NO_TAIL_CALL();             \
    }

TOWER(left)
TOWER(right)

KEEP void climb(void)
{
    puts("ready");
    fflush(stdout);
    int64_t end = cpu_time_us() + milliseconds * INT64_C(1000);
    for (int slept = 0; sleeps ? slept < milliseconds : cpu_time_us() < end; slept += 40) {
        left(kilobytes / FRAME_KB);
        right(kilobytes / FRAME_KB);
    }
}

KEEP void *in_thread(void *unused)
{
    climb();
    NO_TAIL_CALL();
    return unused;
}

KEEP void in_coroutine(void)
{
    climb();
    NO_TAIL_CALL();
}

/* The stack is the lower half of a block that is all in memory. */
KEEP void start_coroutine(void)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack =
        (stack_t){ .ss_sp = memset(malloc(HEAP_BYTES), 1, HEAP_BYTES), .ss_size = HEAP_BYTES / 2 };
    coroutine.uc_link = &caller;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&caller, &coroutine);
}

KEEP void above_gap(void)
{
    ESCAPE(alloca((size_t)kilobytes << 10));
    kilobytes = FRAME_KB;
    climb();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    kilobytes = atoi(argv[2]);
    milliseconds = atoi(argv[3]);
    sleeps = strcmp(argv[1], "asleep") == 0;
    pthread_t thread;
    if (strcmp(argv[1], "thread") == 0)
        return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
    if (strcmp(argv[1], "coroutine") == 0)
        start_coroutine();
    else if (strcmp(argv[1], "gap") == 0)
        above_gap();
    else
        climb();
    NO_TAIL_CALL();
    return 0;
}
