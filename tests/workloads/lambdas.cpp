// Spends its time in two inlined lambdas: one with a linkage name, and one local to the file.
#include "spin.h"

template <class Work> inline __attribute__((always_inline)) void apply(Work work)
{
    work(60);
}

struct Job {
    KEEP void run(long extra) const
    {
        apply([=](int ms) __attribute__((always_inline)) { SPIN_MS(ms + extra); });
    }
};

int main(int argc, char **)
{
    Job().run(argc);
    apply([](int ms) __attribute__((always_inline)) { SPIN_MS(ms); });
    return 0;
}
