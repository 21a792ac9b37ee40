/* many_stacks MS [PATHS]: spends that much CPU time walking random paths through 64 functions, 20
 * to 40 calls deep. As in a real program, a few paths are hot and very many are rare; or only PATHS
 * recur. */
#include "spin.h"

enum { FUNCTIONS = 64, USUAL_DEPTH = 20 };

typedef void step(uint64_t path, int depth);
static step *const steps[FUNCTIONS];

#define STEP(number)                                                        \
    KEEP static void step_##number(uint64_t path, int depth)                \
    {                                                                       \
        path = path * 6364136223846793005u + 1442695040888963407u;          \
        unsigned turn = path >> 60 ? 0 : 1 + (unsigned)(path >> 40) % 2;    \
        if (depth)                                                          \
            steps[(0##number * 5 + 1 + turn) % FUNCTIONS](path, depth - 1); \
        else                                                                \
            SPIN_ITERATIONS(2000);                                          \
        NO_TAIL_CALL();                                                     \
    }
#define NAME(number) step_##number,
#define EIGHT(each, high)                                                               \
    each(high##0) each(high##1) each(high##2) each(high##3) each(high##4) each(high##5) \
        each(high##6) each(high##7)
#define ALL(each)  \
    EIGHT(each, 0) \
    EIGHT(each, 1) \
    EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4) EIGHT(each, 5) EIGHT(each, 6) EIGHT(each, 7)

ALL(STEP)
static step *const steps[FUNCTIONS] = { ALL(NAME) };

int main(int argc, char **argv)
{
    int64_t until = cpu_time_us() + (int64_t)argument_or(argc, argv, 1, 100) * 1000;
    uint64_t paths = (uint64_t)argument_or(argc, argv, 2, INT32_MAX);
    for (uint64_t turn = 0; turn % 1024 || cpu_time_us() < until; turn++) {
        uint64_t path = turn % paths;
        steps[0](path * 0x9e3779b97f4a7c15u, USUAL_DEPTH + (int)(path % (USUAL_DEPTH + 1)));
    }
    return 0;
}
