/* An imaginary order service, which the guide in docs/guide.md profiles. Four workers handle orders
 * until the program is stopped, or for the number of seconds in its argument. It has two ordinary
 * mistakes: one makes it wait, and the other makes it stall every few seconds. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STAGE __attribute__((noinline))

enum { WORKERS = 4, PRODUCTS = 40000, REFRESH_SECONDS = 4 };

static pthread_mutex_t catalog_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned catalog[PRODUCTS];
static atomic_uint orders_done;

STAGE static unsigned parse_order(unsigned *seed)
{
    unsigned checksum = 0;
    for (int byte = 0; byte < 30000; byte++)
        checksum = checksum * 31 + (unsigned)rand_r(seed);
    return checksum % PRODUCTS;
}

/* Stands in for a request to another service. */
STAGE static unsigned fetch_tax_rate(void)
{
    usleep(2000);
    return 20;
}

/* The first mistake: the lock is held during the request. */
STAGE static unsigned price_order(unsigned product)
{
    pthread_mutex_lock(&catalog_lock);
    unsigned price = catalog[product];
    unsigned tax_rate = fetch_tax_rate();
    pthread_mutex_unlock(&catalog_lock);
    return price + price * tax_rate / 100;
}

static void *run_worker(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "worker");
    unsigned seed = (unsigned)gettid();
    for (;;) {
        seed += price_order(parse_order(&seed));
        orders_done++;
    }
    return NULL;
}

/* The second mistake: an insertion sort takes quadratic time. */
STAGE static void sort_by_price(void)
{
    for (int next = 1; next < PRODUCTS; next++) {
        unsigned price = catalog[next];
        int place = next;
        for (; place > 0 && catalog[place - 1] > price; place--)
            catalog[place] = catalog[place - 1];
        catalog[place] = price;
    }
}

STAGE static void refresh_catalog(unsigned seed)
{
    pthread_mutex_lock(&catalog_lock);
    for (int product = 0; product < PRODUCTS; product++)
        catalog[product] = (unsigned)rand_r(&seed) % 100000;
    sort_by_price();
    pthread_mutex_unlock(&catalog_lock);
}

int main(int argc, char **argv)
{
    unsigned long seconds = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    for (int worker = 0; worker < WORKERS; worker++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_worker, NULL) != 0)
            return 1;
    }
    for (unsigned second = 1; seconds == 0 || second <= seconds; second++) {
        sleep(1);
        printf("%u orders\n", atomic_exchange(&orders_done, 0));
        if (second % REFRESH_SECONDS == 0)
            refresh_catalog(second);
    }
    return 0;
}
