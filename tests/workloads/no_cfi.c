/* Built without unwind tables and linked into no_cfi_main.c, between frames that have them. */
#include "spin.h"

KEEP void bare_leaf(void)
{
    volatile char local[24] = { 0 };
    SPIN_ITERATIONS(1000000 + local[0]);
}

KEEP long bare_inner(void (*callback)(void), int kind)
{
    volatile long local[20] = { kind };
    for (int i = 0; i < 100; i++) {
        callback();
        bare_leaf();
    }
    return local[0] + kind;
}

/* No path from its call reaches a return. */
KEEP void bare_outer(void (*callback)(void))
{
    for (int64_t until = cpu_time_us() + 300000;;)
        if (bare_inner(callback, 1) && cpu_time_us() > until)
            exit(0);
}
