/* ping_pong [ROUNDS [PINNED]]: two processes pass a byte back and forth through pipes, which is two
 * context switches a round, on one CPU unless PINNED is 0. Prints the milliseconds as JSON. */
#define _GNU_SOURCE
#include "spin.h"

#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP void ping(int in, int out, int rounds)
{
    for (char byte = 0; rounds-- > 0 && write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1;)
        continue;
}

KEEP void pong(int in, int out, int rounds)
{
    for (char byte; rounds-- > 0 && read(in, &byte, 1) == 1 && write(out, &byte, 1) == 1;)
        continue;
}

int main(int argc, char **argv)
{
    int rounds = argument_or(argc, argv, 1, 10000), there[2], back[2];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (pipe(there) != 0 || pipe(back) != 0 ||
        (argument_or(argc, argv, 2, 1) && sched_setaffinity(0, sizeof one, &one) != 0))
        return 1;
    if (fork() == 0) {
        close(there[1]);
        pong(there[0], back[1], rounds);
        return 0;
    }
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    ping(back[0], there[1], rounds);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    wait(NULL);
    printf("{\"total\": %.3f}\n", (double)(ended.tv_sec - began.tv_sec) * 1e3 +
                                      (double)(ended.tv_nsec - began.tv_nsec) / 1e6);
    return 0;
}
