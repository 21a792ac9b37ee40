/* Spins in the main thread and in one other. */
#include "spin.h"

#include <pthread.h>

KEEP void *in_thread(void *argument)
{
    SPIN_MS(80);
    return argument;
}

KEEP void in_main(void)
{
    SPIN_MS(80);
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL) != 0)
        return 1;
    in_main();
    return pthread_join(thread, NULL) != 0;
}
