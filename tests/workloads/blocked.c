/* Blocks in ways that are hard to read from outside.
 *
 *   blocked frames        naps under one function for each shape of frame
 *   blocked naps          waits 1 to 5 ms at a time in epoll_wait, and prints how often that failed
 *   blocked alternate     waits very briefly in left() and in right(), under a name that says which
 *   blocked private       naps after it has made itself not dumpable
 *   blocked crowd COUNT   prints "ready" once that many threads are in parked(), for good
 *   blocked busy COUNT US MS   that many threads nap for US at a time, for MS in all
 */
#define _GNU_SOURCE
#include "spin.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NAP_US = 10000, NAPS = 3 };

static volatile int chosen_case = 3, room = 4096, sink;

/* libc's syscall() saves no register, so its caller's frame pointer is nowhere on the stack. */
#define BARE_NAP(us)                            \
    do {                                        \
        static __thread struct timespec length; \
        length.tv_nsec = (us)*1000L;            \
        syscall(SYS_nanosleep, &length, NULL);  \
        NO_TAIL_CALL();                         \
    } while (0)

#define KEEP_ALIVE(memory) __asm__ volatile("" : : "r"(memory) : "memory")

KEEP void plain(void)
{
    BARE_NAP(NAP_US);
}

KEEP void pushed_arguments(void)
{
    static const struct timespec length = { 0, NAP_US * 1000L };
    syscall(SYS_nanosleep, &length, NULL, 1L, 2L, 3L, 4L, 5L, 6L, 7L);
    NO_TAIL_CALL();
}

KEEP void jump_table(void)
{
    switch (chosen_case) {
    case 0:
        sink += getpid();
        break;
    case 1:
        sink ^= getppid();
        break;
    case 2:
        sink -= (int)getuid();
        break;
    case 3:
        BARE_NAP(NAP_US);
        break;
    case 4:
        sink *= (int)getgid();
        break;
    case 5:
        sink |= (int)geteuid();
        break;
    default:
        break;
    }
    NO_TAIL_CALL();
}

KEEP void large_frame(void)
{
    char buffer[40000];
    KEEP_ALIVE(buffer);
    BARE_NAP(NAP_US);
}

/* Clears what earlier calls have left below the caller's frame. */
KEEP void wipe_stack(void)
{
    char below[1024] = { 0 };
    KEEP_ALIVE(below);
}

KEEP void aligned_frame(void)
{
    _Alignas(32) char vector[32];
    KEEP_ALIVE(vector);
    BARE_NAP(NAP_US);
}

KEEP void varying_frame(int size)
{
    if (size) {
        KEEP_ALIVE(alloca(size));
        BARE_NAP(NAP_US);
    }
    NO_TAIL_CALL();
}

/* Leaves a frame of varying_frame(), which looks true, where its alloca will be. */
KEEP void decoy(void)
{
    char depth[512];
    KEEP_ALIVE(depth);
    varying_frame(0);
    NO_TAIL_CALL();
}

KEEP void handler(int number)
{
    BARE_NAP(NAP_US);
    sink = number;
}

KEEP void forking(void)
{
    if (vfork() == 0) { /* NOLINT */
        usleep(NAP_US);
        _exit(0);
    }
    NO_TAIL_CALL();
}

KEEP void frames(void)
{
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
    for (int i = 0; i < NAPS; i++) {
        plain();
        pushed_arguments();
        jump_table();
        large_frame();
        wipe_stack();
        aligned_frame();
        decoy();
        varying_frame(room);
        raise(SIGUSR1);
        forking();
    }
    NO_TAIL_CALL();
}

KEEP void naps(void)
{
    int poller = epoll_create1(0), failures = 0;
    struct epoll_event event;
    for (int i = 0; i < 100; i++)
        failures += epoll_wait(poller, &event, 1, 1 + i % 5) != 0;
    printf("%d failures\n", failures);
}

KEEP void left(int us)
{
    BARE_NAP(us);
}

KEEP void right(int us)
{
    BARE_NAP(us);
}

KEEP void *alternate(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 2000; i++) {
        int us = i % 16 ? 20 + i * 7 % 60 : 400;
        prctl(PR_SET_NAME, "left");
        left(us);
        prctl(PR_SET_NAME, "right");
        right(us);
    }
    return unused;
}

static pthread_barrier_t all_started;

KEEP void *parked(void *unused)
{
    pthread_barrier_wait(&all_started);
    for (;;)
        pause();
    return unused;
}

static int busy_us, busy_ms;

KEEP void *busy(void *unused)
{
    for (int i = 0; i < busy_ms * 1000 / busy_us; i++)
        usleep(busy_us);
    return unused;
}

static void run_threads(void *(*run)(void *), int count)
{
    pthread_t threads[count];
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, NULL) != 0)
            exit(1);
    if (run == parked) {
        pthread_barrier_wait(&all_started);
        usleep(NAP_US);
        dprintf(STDOUT_FILENO, "ready\n");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    busy_us = argument_or(argc, argv, 3, 1000);
    busy_ms = argument_or(argc, argv, 4, 1000);
    if (strcmp(mode, "frames") == 0)
        frames();
    else if (strcmp(mode, "naps") == 0)
        naps();
    else if (strcmp(mode, "alternate") == 0)
        run_threads(alternate, 3);
    else if (strcmp(mode, "private") == 0 && prctl(PR_SET_DUMPABLE, 0) == 0)
        usleep(20 * NAP_US);
    else if (strcmp(mode, "crowd") == 0 || strcmp(mode, "busy") == 0)
        run_threads(mode[0] == 'c' ? parked : busy, argument_or(argc, argv, 2, 1));
    else
        return 2;
    return 0;
}
