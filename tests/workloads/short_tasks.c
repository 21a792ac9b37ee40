/* Spends 300 ms in one long task, and 300 ms in 1000 processes of 0.3 ms each. */
#include "spin.h"

#include <sys/wait.h>
#include <unistd.h>

KEEP void brief(void)
{
    for (int64_t until = cpu_time_us() + 300; cpu_time_us() < until;)
        SPIN_ITERATIONS(20000);
}

KEEP void lasting(void)
{
    SPIN_MS(300);
}

int main(void)
{
    lasting();
    for (int i = 0; i < 1000; i++) {
        if (fork() == 0) {
            brief();
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
