/* Spends known shares on known lines. Tests find each line by the word in its comment. */
#include "spin.h"

#include <stdio.h>

static inline __attribute__((always_inline)) void folded_in(int ms)
{
    SPIN_MS(ms); /* inlined */
}

KEEP static void callee(int ms)
{
    SPIN_MS(ms);
}

KEEP static void work(int ms)
{
    SPIN_MS(ms);       /* light */
    SPIN_MS(ms * 5);   /* heavy */
    folded_in(ms * 2); /* inlining */
    callee(ms * 2);    /* calling */
    puts("<script>done</script>");
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    work(argument_or(argc, argv, 1, 40));
    return 0;
}
