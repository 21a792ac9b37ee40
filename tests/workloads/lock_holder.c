/* Four threads take a lock briefly, and sleep for most of the time that `rebuild_index` holds it.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool done;
static atomic_int calls; /* counted after the unlock, so that it is no tail call */

__attribute__((noinline)) static void rebuild_index(void)
{
    pthread_mutex_lock(&lock);
    usleep(20000);
    pthread_mutex_unlock(&lock);
    calls++;
}

__attribute__((noinline)) static void look_up(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    calls++;
}

static void *read_index(void *unused)
{
    while (!done) {
        look_up();
        usleep(1000);
    }
    return unused;
}

int main(void)
{
    pthread_t readers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&readers[i], NULL, read_index, NULL);
    for (int i = 0; i < 10; i++) {
        rebuild_index();
        usleep(2000);
    }
    done = 1;
    for (int i = 0; i < 4; i++)
        pthread_join(readers[i], NULL);
    return 0;
}
