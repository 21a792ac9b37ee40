/* Two busy threads. One has a thread name that would break careless output, and the
 * other spends its time in an inlined function. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void inlined_step(void)
{
    for (int i = 0; i < 500000; i++)
        sink += i;
}

static long thread_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) void plain_work(void)
{
    while (thread_milliseconds() < 200)
        inlined_step();
}

__attribute__((noinline)) void *odd_work(void *unused)
{
    prctl(PR_SET_NAME, "<b>\";\x1b\xff");
    while (thread_milliseconds() < 100)
        for (int i = 0; i < 500000; i++)
            sink ^= i;
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, odd_work, NULL);
    plain_work();
    return pthread_join(thread, NULL);
}
