/* Runs in phases, by CPU time. The main thread spins 300 ms in `early`, sleeps 300 ms, and spins
 * 150 ms in `late`. Then a thread "helper" spins 50 ms and spends 100 ms in the kernel, and a child
 * process "child" spins 100 ms in `forked`. With an argument, it only runs that many threads of 2
 * ms each. */
#define _GNU_SOURCE
#include "spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP void early(void)
{
    SPIN_MS(300);
}

KEEP void late(void)
{
    SPIN_MS(150);
}

KEEP void forked(void)
{
    pthread_setname_np(pthread_self(), "child");
    SPIN_MS(100);
}

KEEP void *helper(void *unused)
{
    static char zeros[1 << 22];
    pthread_setname_np(pthread_self(), "helper");
    SPIN_MS(50);
    int fd = open("/dev/zero", O_RDONLY);
    while (cpu_time_us() < 150000 && read(fd, zeros, sizeof zeros) > 0)
        continue;
    return unused;
}

KEEP void *brief(void *unused)
{
    SPIN_MS(2);
    return unused;
}

static void run_thread(void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) == 0)
        pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    for (int left = argument_or(argc, argv, 1, 0); left > 0; left--)
        run_thread(brief);
    if (argc > 1)
        return 0;
    early();
    usleep(300000);
    late();
    run_thread(helper);
    if (fork() == 0)
        forked();
    else
        wait(NULL);
    return 0;
}
