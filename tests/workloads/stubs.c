/* Calls trivial functions through stubs: one of libc, and one that a resolver picks. */
#include "spin.h"

static int plain(int value)
{
    return value;
}

__attribute__((used)) static int (*pick(void))(int)
{
    return plain;
}

int picked(int value) __attribute__((ifunc("pick")));

int main(int argc, char **argv)
{
    int sum = 0;
    uint64_t dice = 1;
    /* In a loop that is predicted, a stub retires together with its call and takes no interrupt. */
    while (cpu_time_us() < argument_or(argc, argv, 1, 150) * 1000L) {
        for (int i = 0; i < 100000; i++) {
            dice = dice * 6364136223846793005U + 1;
            sum ^= dice >> 63 ? picked(i) : abs(i);
        }
    }
    return sum;
}
