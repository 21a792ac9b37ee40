/* Spends a known CPU time under each of several kinds of stack, 800 ms in all:
 *   main;split;heavy 300   main;split;light 100   main;sort;qsort...;compare 100
 *   thread "worker": worker;in_thread 100   a forked child: main;in_child 100
 *   then, after exec of the program named by argv[1]: main;after_exec 100 */
#define _GNU_SOURCE
#include "spin.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPINNER(name, ms) \
    KEEP void name(void)  \
    {                     \
        SPIN_MS(ms);      \
    }

SPINNER(heavy, 75)
SPINNER(light, 25)
SPINNER(in_thread, 100)
SPINNER(in_child, 100)
SPINNER(after_exec, 100)

KEEP void split(void)
{
    for (int i = 0; i < 4; i++) {
        heavy();
        light();
        NO_TAIL_CALL();
    }
}

KEEP int compare(const void *a, const void *b)
{
    SPIN_ITERATIONS(100000);
    return *(const int *)a - *(const int *)b;
}

KEEP void sort(void)
{
    for (int64_t until = cpu_time_us() + 100000; cpu_time_us() < until;) {
        int numbers[] = { 5, 2, 7, 1, 4, 3, 8, 6 };
        qsort(numbers, 8, sizeof *numbers, compare);
    }
}

KEEP void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    in_thread();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        after_exec();
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    split();
    sort();
    pthread_join(thread, NULL);
    wait(NULL);
    execl(argv[1], argv[1], NULL);
    return 1;
}
