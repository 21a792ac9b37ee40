#include "../spin.h"

#include <pthread.h>

void goCallback(void);
void goOnThread(void);

KEEP void c_leaf(void)
{
    SPIN_ITERATIONS(200000000);
}

/* As any optimised function may, unless it is built to keep frame pointers. */
KEEP void c_clobbers_fp(void)
{
#if defined(__x86_64__) && !defined(KEEPS_FP)
    __asm__ volatile("mov $200000000, %%ebp; 1: dec %%ebp; jnz 1b" ::: "rbp");
#endif
}

KEEP void c_calls_back(void)
{
    goCallback();
    NO_TAIL_CALL();
}

static void *c_thread(void *argument)
{
    goOnThread();
    return argument;
}

KEEP void c_starts_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, c_thread, NULL) == 0)
        pthread_join(thread, NULL);
}
