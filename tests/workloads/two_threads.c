/* Prints the tids of its two busy threads, "left" and "right", then runs until it is killed. */
#define _GNU_SOURCE
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

KEEP void *left(void *unused)
{
    pthread_setname_np(pthread_self(), "left");
    dprintf(STDOUT_FILENO, "left %d\n", gettid());
    SPIN_MS(60000);
    return unused;
}

KEEP void *right(void *unused)
{
    pthread_setname_np(pthread_self(), "right");
    dprintf(STDOUT_FILENO, "right %d\n", gettid());
    SPIN_MS(60000);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, left, NULL);
    pthread_create(&threads[1], NULL, right, NULL);
    return pthread_join(threads[0], NULL);
}
