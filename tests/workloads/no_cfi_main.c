/* main;framed;bare_outer;bare_inner, then callback or bare_leaf. See no_cfi.c. */
#include "spin.h"

void bare_outer(void (*callback)(void));

KEEP void callback(void)
{
    SPIN_ITERATIONS(1000000);
}

KEEP void framed(void)
{
    bare_outer(callback);
    NO_TAIL_CALL();
}

int main(void)
{
    framed();
    return 0;
}
