/* crowd THREADS SECONDS: keeps that many threads runnable for that long. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static void *spin(void *unused)
{
    pthread_rwlock_rdlock(&gate);
    for (volatile unsigned long turns = 1; turns; turns++)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    pthread_rwlock_wrlock(&gate);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, spin, NULL) != 0)
            return 1;
    }
    pthread_rwlock_unlock(&gate);
    sleep((unsigned)strtol(argv[2], NULL, 10));
    return 0;
}
