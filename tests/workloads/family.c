/* A server in miniature. The parent starts a worker that has a worker of its own, prints "ready"
 * once both spin, and sleeps. With the argument "leave" it exits instead. The workers end when
 * standard input does. */
#define _GNU_SOURCE
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void work(const char *name, int ready)
{
    prctl(PR_SET_NAME, name);
    close(ready);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) == 0)
        for (int i = 0; i < 1000000; i++)
            sink += i;
    _exit(0);
}

int main(int argc, char **argv)
{
    int ready[2];
    char byte;
    if (pipe(ready) != 0)
        return 1;
    if (fork() == 0)
        work(fork() == 0 ? "grandchild" : "child", ready[1]);
    close(ready[1]);
    if (read(ready[0], &byte, 1) != 0)
        return 1;
    puts("ready");
    fflush(stdout);
    if (argc < 2 || strcmp(argv[1], "leave") != 0)
        return read(STDIN_FILENO, &byte, 1) < 0;
    return 0;
}
