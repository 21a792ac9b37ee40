/* `stages PARSE RENDER OTHER [END]` spends that many milliseconds of CPU time in each stage, in ten
 * turns. The first two share a helper. END is an exit status, "crash", or "mb" and a number of
 * megabytes to touch. */
#include "spin.h"

#include <signal.h>
#include <string.h>

enum { TURNS = 10 };

/* Each turn ends at a fixed CPU time, so that one which overran is made up for. */
static int64_t due_us;

#define SPIN_US(us)                               \
    for (due_us += (us); cpu_time_us() < due_us;) \
    SPIN_ITERATIONS(100000)

KEEP static void helper(int us)
{
    SPIN_US(us);
}

KEEP static void parse(int us)
{
    helper(us);
    NO_TAIL_CALL();
}

KEEP static void render(int us)
{
    helper(us);
    NO_TAIL_CALL();
}

KEEP static void other(int us)
{
    SPIN_US(us); /* the line of other */
}

int main(int argc, char **argv)
{
    const char *end = argc > 4 ? argv[4] : "0";
    size_t size = strncmp(end, "mb", 2) == 0 ? strtoul(end + 2, NULL, 10) << 20 : 0;
    volatile char *memory = malloc(size + 1);
    for (size_t i = 0; memory && i < size; i += 4096)
        memory[i] = 1;
    free((void *)memory);
    due_us = cpu_time_us();
    for (int turn = 0; turn < TURNS; turn++) {
        parse(argument_or(argc, argv, 1, 0) * 1000 / TURNS);
        render(argument_or(argc, argv, 2, 0) * 1000 / TURNS);
        other(argument_or(argc, argv, 3, 0) * 1000 / TURNS);
    }
    if (strcmp(end, "crash") == 0)
        raise(SIGSEGV);
    return argument_or(argc, argv, 4, 0);
}
