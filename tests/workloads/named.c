/* Spends its time in two neighbouring functions, one of them through an inlined call. It also
 * builds as a library whose entry is `exported`. */
#include "spin.h"

void exported(int ms);

static inline __attribute__((always_inline)) void inner(int ms)
{
    SPIN_MS(ms);
}

static KEEP void hidden(int ms)
{
    inner(ms);
}

KEEP void exported(int ms)
{
    hidden(ms);
    SPIN_MS(ms);
}

int main(int argc, char **argv)
{
    exported(argument_or(argc, argv, 1, 60));
    return 0;
}
