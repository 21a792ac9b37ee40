/* split [MS]: spends three quarters of MS (default 600) in heavy, and one quarter in light. */
#include "spin.h"

KEEP void heavy(void)
{
    SPIN_MS(75);
}

KEEP void light(void)
{
    SPIN_MS(25);
}

KEEP void work(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        heavy();
        light();
        NO_TAIL_CALL();
    }
}

int main(int argc, char **argv)
{
    work(argument_or(argc, argv, 1, 600) / 100);
    return 0;
}
