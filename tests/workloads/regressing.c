/* Takes turns among three functions. Built with -DSLOWER, one of them takes 30% longer, and all
 * lie at other addresses. */
#include "spin.h"

#ifdef SLOWER
enum { PARSE_US = 1300 };
#else
enum { PARSE_US = 1000 };
#endif

/* Each turn ends at a fixed CPU time, so that one which overran is made up for. */
static int64_t due_us;

#define SPIN_US(us)                               \
    for (due_us += (us); cpu_time_us() < due_us;) \
    SPIN_ITERATIONS(100000)

#ifdef SLOWER
KEEP static void set_up(void)
{
    SPIN_US(100);
}
#endif

KEEP static void parse(void)
{
    SPIN_US(PARSE_US);
}

KEEP static void render(void)
{
    SPIN_US(1370);
}

KEEP static void store(void)
{
    SPIN_US(710);
}

int main(int argc, char **argv)
{
    due_us = cpu_time_us();
#ifdef SLOWER
    set_up();
#endif
    for (int rounds = argument_or(argc, argv, 1, 100); rounds > 0; rounds--) {
        parse();
        render();
        store();
    }
    return 0;
}
