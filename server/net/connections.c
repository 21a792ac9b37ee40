#include "server/net/connections.h"

#include "core/base/io.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>

enum { RETRY_MS = 10, CLOSE_WAIT_MS = 50 };
static const int64_t TICK_NS = NS_PER_SECOND / 4;
static const int64_t GRACE_NS =
    NS_PER_SECOND / 4; /* a new connection is safe from eviction for this long */

struct connection {
    TAILQ_ENTRY(connection) link;
    struct connections *all;
    int socket;
    enum phase phase;
    int64_t since, deadline; /* `since` is when it began to wait for its latest request */
    uint64_t bytes_taken;    /* acknowledged by the client at the last check */
    bool is_trusted, is_closed;
};

struct connections {
    pthread_mutex_t lock; /* guards all of this, and each connection */
    pthread_cond_t changed;
    int64_t timeout_ns;
    size_t capacity;
    TAILQ_HEAD(, connection) active; /* by `since` */
    struct connection_counts counts;
    size_t closing; /* shut down, but not yet removed */
    bool is_stopping;
    pthread_t watcher;
};

static void unlist(struct connection *connection)
{
    TAILQ_REMOVE(&connection->all->active, connection, link);
    connection->all->counts.open--;
}

static void close_connection(struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    connection->is_closed = true;
    connection->all->closing++;
    unlist(connection);
}

static void extend(struct connection *connection, uint64_t bytes, int64_t now)
{
    int64_t earned = (int64_t)MIN(bytes, UINT32_MAX) * (NS_PER_SECOND / MIN_BYTES_PER_SECOND);
    connection->deadline = MIN(connection->deadline + earned, now + connection->all->timeout_ns);
}

/* Only the kernel knows how much of a reply has arrived. If it does not report that, the client
 * gets the full timeout. */
static void credit_sending(struct connection *connection, int64_t now)
{
    struct tcp_info info = { 0 };
    socklen_t size = sizeof info;
    getsockopt(connection->socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    extend(connection,
           info.tcpi_bytes_acked ? info.tcpi_bytes_acked - connection->bytes_taken : UINT32_MAX,
           now);
    connection->bytes_taken = info.tcpi_bytes_acked;
}

static void close_overdue(struct connections *all, int64_t now)
{
    for (struct connection *at = TAILQ_FIRST(&all->active), *next; at; at = next) {
        next = TAILQ_NEXT(at, link);
        if (at->phase == PHASE_SENDING)
            credit_sending(at, now);
        if (at->phase == PHASE_WORKING || now < at->deadline)
            continue;
        all->counts.timed_out++;
        close_connection(at);
    }
}

static struct connection *choose_victim(struct connections *all, int64_t now)
{
    struct connection *at, *idle = NULL;
    TAILQ_FOREACH(at, &all->active, link)
    {
        if (now - at->since < GRACE_NS)
            break;
        if (!at->is_trusted)
            return at;
        if (!idle && at->phase == PHASE_AWAITING)
            idle = at;
    }
    return idle;
}

static void pause_unlocked(struct connections *all, int ms)
{
    pthread_mutex_unlock(&all->lock);
    poll(NULL, 0, ms);
    pthread_mutex_lock(&all->lock);
}

/* No connection is accepted while this waits, so a burst stays in the kernel's backlog instead of
 * being rejected. */
static void evict_for_new_connection(struct connections *all)
{
    int64_t now = monotonic_ns(), last = now + GRACE_NS;
    while (all->counts.open >= all->capacity) {
        struct connection *old = choose_victim(all, now);
        if (old) {
            close_connection(old);
            all->counts.displaced++;
        } else if (now < last) {
            pause_unlocked(all, RETRY_MS);
            now = monotonic_ns();
        } else {
            break;
        }
    }
    if (all->closing && all->counts.open + all->closing > all->capacity + all->capacity / 8)
        pause_unlocked(all, CLOSE_WAIT_MS);
}

static void *watch(void *context)
{
    struct connections *all = context;
    pthread_mutex_lock(&all->lock);
    while (!all->is_stopping) {
        int64_t now = monotonic_ns(), next = now + MIN(TICK_NS, all->timeout_ns);
        close_overdue(all, now);
        if (all->counts.open)
            pthread_cond_clockwait(
                &all->changed, &all->lock, CLOCK_MONOTONIC,
                &(struct timespec){ next / NS_PER_SECOND, next % NS_PER_SECOND });
        else
            pthread_cond_wait(&all->changed, &all->lock);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

struct connections *connections_start(int64_t timeout_ns, size_t capacity, struct error *err)
{
    struct connections *all = malloc(sizeof *all);
    if (!all) {
        error_no_memory(err);
        return NULL;
    }
    *all = (struct connections){ .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER,
                                 .timeout_ns = timeout_ns,
                                 .capacity = capacity,
                                 .active = TAILQ_HEAD_INITIALIZER(all->active) };
    int failure = pthread_create(&all->watcher, NULL, watch, all);
    if (!failure)
        return all;
    error_set(err, EAGAIN, "cannot start a thread: %s; check `ulimit -u`", strerror(failure));
    free(all);
    return NULL;
}

void connections_stop(struct connections *all)
{
    if (!all)
        return;
    pthread_mutex_lock(&all->lock);
    all->is_stopping = true;
    pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->lock);
    pthread_join(all->watcher, NULL);
    free(all);
}

struct connection *connection_add(struct connections *all, int socket)
{
    struct connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    pthread_mutex_lock(&all->lock);
    evict_for_new_connection(all);
    int64_t now = monotonic_ns();
    *connection = (struct connection){
        .all = all, .socket = socket, .since = now, .deadline = now + all->timeout_ns
    };
    TAILQ_INSERT_TAIL(&all->active, connection, link);
    if (all->counts.open++ == 0)
        pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->lock);
    return connection;
}

void connection_remove(struct connection *connection)
{
    if (!connection)
        return;
    struct connections *all = connection->all;
    pthread_mutex_lock(&all->lock);
    if (connection->is_closed)
        all->closing--;
    else
        unlist(connection);
    pthread_mutex_unlock(&all->lock);
    free(connection);
}

void connection_enter(struct connection *connection, enum phase phase)
{
    struct connections *all = connection->all;
    pthread_mutex_lock(&all->lock);
    int64_t now = monotonic_ns();
    all->counts.busy -= connection->phase != PHASE_AWAITING;
    all->counts.busy += phase != PHASE_AWAITING;
    all->counts.working -= connection->phase == PHASE_WORKING;
    all->counts.working += phase == PHASE_WORKING;
    connection->phase = phase;
    connection->deadline = now + all->timeout_ns;
    /* Requests without credentials do not protect a connection from eviction. */
    if (phase == PHASE_AWAITING && connection->is_trusted && !connection->is_closed) {
        connection->since = now;
        TAILQ_REMOVE(&all->active, connection, link);
        TAILQ_INSERT_TAIL(&all->active, connection, link);
    }
    pthread_mutex_unlock(&all->lock);
}

void connection_trust(struct connection *connection, bool trusted)
{
    pthread_mutex_lock(&connection->all->lock);
    connection->is_trusted = trusted;
    pthread_mutex_unlock(&connection->all->lock);
}

void connection_credit(struct connection *connection, size_t bytes)
{
    pthread_mutex_lock(&connection->all->lock);
    extend(connection, bytes, monotonic_ns());
    pthread_mutex_unlock(&connection->all->lock);
}

bool connection_was_closed(struct connection *connection)
{
    pthread_mutex_lock(&connection->all->lock);
    bool is_closed = connection->is_closed;
    pthread_mutex_unlock(&connection->all->lock);
    return is_closed;
}

struct connection_counts connections_count(struct connections *all)
{
    pthread_mutex_lock(&all->lock);
    struct connection_counts counts = all->counts;
    pthread_mutex_unlock(&all->lock);
    return counts;
}
