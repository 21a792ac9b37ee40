/* A library with an indirect function, and with -DCALLER a program that calls it. */
#include "spin.h"

void chosen(void);

#ifdef CALLER

int main(void)
{
    chosen();
    return 0;
}

#else

KEEP static void helper(void)
{
    SPIN_MS(60);
}

KEEP static void fast_version(void)
{
    SPIN_MS(60);
    helper();
    NO_TAIL_CALL();
}

__attribute__((used)) static void (*resolve(void))(void)
{
    return fast_version;
}

void chosen(void) __attribute__((ifunc("resolve")));

#endif
