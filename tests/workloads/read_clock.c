/* Spends its time in the vDSO. */
#include "spin.h"

int main(void)
{
    struct timespec now;
    while (cpu_time_us() < 150000)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    return 0;
}
