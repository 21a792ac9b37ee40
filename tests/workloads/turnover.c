/* Processes and stacks that never repeat.
 *
 * turnover work MS DEPTH           spends that much CPU time in `scattered`, at that depth
 * turnover spawn MS BYTES [FOLDER] runs one such child after the other until it is ended, each with
 *                                  that many bytes of arguments of its own. With a folder, every
 *                                  tenth is a new copy of the program there. */
#include "spin.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP void scattered(void)
{
    SPIN_ITERATIONS(200000);
}

static void wander(uint64_t state, int depth);

#define STEP(name)                                   \
    KEEP static void name(uint64_t state, int depth) \
    {                                                \
        wander(state, depth);                        \
        NO_TAIL_CALL();                              \
    }
STEP(north)
STEP(south)

static inline __attribute__((always_inline)) void wander(uint64_t state, int depth)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    if (depth)
        (state >> 63 ? north : south)(state, depth - 1);
    else
        scattered();
}

KEEP static void work(int64_t ms, int depth)
{
    uint64_t seed = (uint64_t)getpid() << 32;
    for (int64_t until = cpu_time_us() + ms * 1000; cpu_time_us() < until;)
        wander(++seed * 0x9e3779b97f4a7c15u, depth);
}

static void copy_program(const char *from, const char *to)
{
    int in = open(from, O_RDONLY), out = open(to, O_WRONLY | O_CREAT | O_EXCL, 0755);
    while (sendfile(out, in, NULL, 1 << 20) > 0)
        continue;
    close(in);
    close(out);
}

static void spawn(char *program, char *ms, size_t bytes, const char *folder)
{
    char *padding = calloc(1, bytes + 32), copy[4096];
    for (unsigned round = 0;; round++) {
        for (size_t size = 0; size < bytes;)
            size += (size_t)sprintf(padding + size, "%ux", round);
        int is_copy = folder && round % 10 == 0;
        if (is_copy) {
            snprintf(copy, sizeof copy, "%s/copy%d-%u", folder, getpid(), round);
            copy_program(program, copy);
        }
        if (fork() == 0) {
            execl(is_copy ? copy : program, program, "work", ms, "30", padding, NULL);
            _exit(1);
        }
        wait(NULL);
        if (is_copy)
            unlink(copy);
    }
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (argc >= 4 && strcmp(argv[1], "spawn") == 0)
        spawn(argv[0], argv[2], (size_t)atoi(argv[3]), argv[4]);
    else if (argc >= 4)
        work(atoi(argv[2]), atoi(argv[3]));
    return argc < 4;
}
