// A function that is local to its file runs both inlined and out of line.
#include "spin.h"

namespace
{
inline __attribute__((always_inline)) void both(int ms)
{
    SPIN_MS(ms);
}
} // namespace

int main()
{
    void (*volatile pointer)(int) = both;
    both(60);
    pointer(60);
    return 0;
}
