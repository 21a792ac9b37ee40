/* Waits in known ways, and prints as JSON the milliseconds that it measured for each.
 *
 *   waiter [phases] [COMPUTE SLEEP LOCK [ROUNDS]]  the main thread does each for that many ms, in
 *                                    compute(), take_nap() and wait_for_lock(), while the thread
 *                                    "holder" has the lock in hold_lock()
 *   waiter crowd [THREADS [MS]]      threads "crowd" each compute for MS, all on one CPU
 *   waiter stuck                     prints "stuck", then blocks for good in wait_forever()
 *   waiter deep [MS]                 a new thread naps in nap_deep(), below stack that it never
 *                                    touched, where the kernel's copy stops
 *   waiter vfork [MS]                waits in wait_for_child(), where no signal but a fatal one
 *                                    ends the sleep: the kernel shows that as D
 */
#define _GNU_SOURCE
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t lock_wanted, lock_taken;
static int compute_ms, sleep_ms, lock_ms, rounds;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double time_of(void (*phase)(void))
{
    double began = now_ms();
    phase();
    return now_ms() - began;
}

KEEP void compute(void)
{
    SPIN_MS(compute_ms);
}

KEEP void take_nap(void)
{
    usleep(sleep_ms * 1000);
    NO_TAIL_CALL();
}

KEEP void wait_for_lock(void)
{
    sem_post(&lock_wanted);
    sem_wait(&lock_taken);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    NO_TAIL_CALL();
}

KEEP void *hold_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    for (int round = 0; round < rounds; round++) {
        sem_wait(&lock_wanted);
        pthread_mutex_lock(&lock);
        sem_post(&lock_taken);
        usleep(lock_ms * 1000);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static int run_phases(int argc, char **argv)
{
    compute_ms = argument_or(argc, argv, 1, 100);
    sleep_ms = argument_or(argc, argv, 2, 200);
    lock_ms = argument_or(argc, argv, 3, 150);
    rounds = argument_or(argc, argv, 4, 1);
    double began = now_ms(), computed = 0, slept = 0, locked = 0;
    sem_init(&lock_wanted, 0, 0);
    sem_init(&lock_taken, 0, 0);
    pthread_t holder;
    pthread_create(&holder, NULL, hold_lock, NULL);
    for (int round = 0; round < rounds; round++) {
        computed += time_of(compute);
        slept += time_of(take_nap);
        locked += time_of(wait_for_lock);
    }
    pthread_join(holder, NULL);
    printf("{\"compute\": %.3f, \"take_nap\": %.3f, \"wait_for_lock\": %.3f, \"total\": %.3f}\n",
           computed, slept, locked, now_ms() - began);
    return 0;
}

KEEP void *join_crowd(void *elapsed)
{
    pthread_setname_np(pthread_self(), "crowd");
    *(double *)elapsed = time_of(compute);
    return NULL;
}

static int run_crowd(int argc, char **argv)
{
    int count = argument_or(argc, argv, 1, 3);
    compute_ms = argument_or(argc, argv, 2, 100);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (count > MAX_THREADS || sched_setaffinity(0, sizeof one, &one) != 0)
        return 1;
    pthread_t threads[MAX_THREADS];
    double elapsed[MAX_THREADS], total = 0;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, join_crowd, &elapsed[i]);
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        total += elapsed[i];
    }
    printf("{\"compute\": %.3f, \"running\": %d}\n", total, count * compute_ms);
    return 0;
}

KEEP void wait_forever(void)
{
    dprintf(STDOUT_FILENO, "stuck\n");
    for (;;)
        pause();
}

KEEP void wait_for_child(void)
{
    if (vfork() == 0) { /* NOLINT */
        usleep(sleep_ms * 1000);
        _exit(0);
    }
    NO_TAIL_CALL();
}

KEEP void *nap_deep(void *unused)
{
    char untouched[32768];
    __asm__ volatile("" ::"r"(untouched) : "memory");
    take_nap();
    NO_TAIL_CALL();
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "crowd") == 0)
        return run_crowd(argc - 1, argv + 1);
    if (strcmp(mode, "stuck") == 0)
        wait_forever();
    if (strcmp(mode, "deep") == 0) {
        pthread_t thread;
        sleep_ms = argument_or(argc, argv, 2, 300);
        return pthread_create(&thread, NULL, nap_deep, NULL) || pthread_join(thread, NULL);
    }
    if (strcmp(mode, "vfork") == 0) {
        sleep_ms = argument_or(argc, argv, 2, 100);
        printf("{\"wait_for_child\": %.3f}\n", time_of(wait_for_child));
        return 0;
    }
    int status =
        strcmp(mode, "phases") == 0 ? run_phases(argc - 1, argv + 1) : run_phases(argc, argv);
    NO_TAIL_CALL();
    return status;
}
