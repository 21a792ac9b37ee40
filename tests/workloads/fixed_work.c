/* Does a fixed amount of work in short turns, so that its shares hold under emulation, where the
 * guest's clocks also count the time for which the host ran something else. 0 rounds never end.
 *
 *   fixed_work split ROUNDS    three quarters in work;heavy, and a quarter in work;light
 *   fixed_work deep ROUNDS     the same below 40 frames of descend(), which take 48 KB
 *   fixed_work forked ROUNDS   the same as deep, but work runs in a child of the deepest frame
 *   fixed_work family ROUNDS   as split in a grandchild, while its parents wait; prints "ready"
 *   fixed_work kernel ROUNDS   light(), and much more time in system calls under read_zeros()
 */
#include "spin.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TURN = 100000, DEPTH = 40, FRAME_BYTES = 1200 };

#define FOR_ROUNDS(rounds) for (long round = 1; round != (rounds) + 1L || !(rounds); round++)

/* Turns differ in length, so that no timer keeps step with them. */
static long turn_of(long round)
{
    return TURN / 2 + round * 7919 % TURN;
}

KEEP void heavy(long turn)
{
    SPIN_ITERATIONS(3 * turn);
}

KEEP void light(long turn)
{
    SPIN_ITERATIONS(turn);
}

KEEP void work(int rounds)
{
    FOR_ROUNDS(rounds)
    {
        heavy(turn_of(round));
        light(turn_of(round));
        NO_TAIL_CALL();
    }
}

KEEP void descend(int depth, int rounds, bool forks)
{
    char frame[FRAME_BYTES];
    memset(frame, 1, sizeof frame);
    if (depth > 1)
        descend(depth - 1, rounds, forks);
    else if (forks && fork() != 0)
        wait(NULL);
    else
        work(rounds);
    __asm__ volatile("" : : "r"(frame) : "memory");
}

KEEP void read_zeros(int fd)
{
    static char zeros[1 << 20];
    for (int i = 0; i < 4; i++)
        if (read(fd, zeros, sizeof zeros) < 0)
            exit(1);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int rounds = argument_or(argc, argv, 2, 0);
    if (strcmp(mode, "split") == 0) {
        work(rounds);
    } else if (strcmp(mode, "deep") == 0 || strcmp(mode, "forked") == 0) {
        descend(DEPTH, rounds, strcmp(mode, "forked") == 0);
    } else if (strcmp(mode, "family") == 0) {
        for (int generation = 0; generation < 2; generation++)
            if (fork() != 0)
                return wait(NULL) < 0;
        /* On ARMv8.0 the kernel can copy only stack pages that a child has used since the fork. */
        for (volatile char *byte = __builtin_frame_address(0); byte < (char *)argv; byte++)
            (void)*byte;
        dprintf(STDOUT_FILENO, "ready\n");
        work(rounds);
    } else if (strcmp(mode, "kernel") == 0) {
        int fd = open("/dev/zero", O_RDONLY);
        FOR_ROUNDS(rounds)
        {
            read_zeros(fd);
            light(turn_of(round));
        }
    } else {
        return 2;
    }
    return 0;
}
