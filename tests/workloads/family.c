/* A server in miniature. The parent starts a worker that has a worker of its own, prints "ready"
 * once both spin, and sleeps. With the argument "leave" it exits instead, and the grandchild's
 * main thread hands its work to another. The workers end when standard input does. */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void work(const char *name, int ready_fd)
{
    prctl(PR_SET_NAME, name);
    close(ready_fd);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) == 0)
        for (int i = 0; i < 1000000; i++)
            sink += i;
    _exit(0);
}

static int ready[2];

static void *take_over(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    work("grandchild", ready[1]);
    return NULL;
}

static void leave_to_a_thread(void)
{
    static pthread_t main_thread, other;
    main_thread = pthread_self();
    prctl(PR_SET_NAME, "grandchild");
    pthread_create(&other, NULL, take_over, &main_thread);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    int leaves = argc > 1 && strcmp(argv[1], "leave") == 0;
    char byte;
    if (pipe(ready) != 0)
        return 1;
    if (fork() == 0) {
        int is_grandchild = fork() == 0;
        if (is_grandchild && leaves)
            leave_to_a_thread();
        work(is_grandchild ? "grandchild" : "child", ready[1]);
    }
    close(ready[1]);
    if (read(ready[0], &byte, 1) != 0)
        return 1;
    puts("ready");
    fflush(stdout);
    return !leaves && read(STDIN_FILENO, &byte, 1) < 0;
}
