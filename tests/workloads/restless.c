/* Waits for a line of input, then starts a worker and only waits. Until the program is ended, the
 * worker spends 2 ms in `steady`, on one stack, and then 2 ms of a new process in `scattered`, on
 * stacks that never repeat. */
#include "spin.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEPTH = 32, TURN_US = 2000 };

KEEP void steady(void)
{
    for (int64_t until = cpu_time_us() + TURN_US; cpu_time_us() < until;)
        SPIN_ITERATIONS(100000);
}

KEEP void scattered(void)
{
    SPIN_ITERATIONS(100000);
}

static void descend(uint64_t path, int depth);

#define TURN(name)                                  \
    KEEP static void name(uint64_t path, int depth) \
    {                                               \
        descend(path, depth);                       \
        NO_TAIL_CALL();                             \
    }
TURN(left)
TURN(right)

static void descend(uint64_t path, int depth)
{
    if (depth)
        (path >> 63 ? left : right)(path << 1, depth - 1);
    else
        scattered();
}

static void work(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (uint64_t round = 0; getppid() != 1; round++) {
        steady();
        if (fork() == 0) {
            uint64_t path = round << 16;
            for (int64_t until = cpu_time_us() + TURN_US; cpu_time_us() < until;)
                descend(++path * 0x9e3779b97f4a7c15u, DEPTH);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(void)
{
    if (getchar() != EOF && fork() == 0)
        work();
    wait(NULL);
    return 0;
}
