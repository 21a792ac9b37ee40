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

enum { RETRY_MS = 10, TIME_TO_DIE_MS = 50 };
static const int64_t TICK_NS = NS_PER_SECOND / 4;
static const int64_t TIME_TO_SPEAK_NS = NS_PER_SECOND / 4; /* before another may displace it */

struct connection {
    TAILQ_ENTRY(connection) link;
    struct connections *all;
    int socket;
    enum phase phase;
    int64_t since, deadline; /* the first is when it began to await its latest request */
    uint64_t bytes_taken;    /* by the client, when last looked at */
    bool is_trusted, is_cut;
};

struct connections {
    pthread_mutex_t lock; /* guards all of this, and each connection */
    pthread_cond_t changed;
    int64_t patience_ns;
    size_t room;
    TAILQ_HEAD(, connection) uncut; /* by `since` */
    struct connection_counts counts;
    size_t dying; /* cut, and not yet removed */
    bool is_stopping;
    pthread_t watcher;
};

static void unlist(struct connection *connection)
{
    TAILQ_REMOVE(&connection->all->uncut, connection, link);
    connection->all->counts.open--;
}

static void cut(struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    connection->is_cut = true;
    connection->all->dying++;
    unlist(connection);
}

static void extend(struct connection *connection, uint64_t bytes, int64_t now)
{
    int64_t earned = (int64_t)MIN(bytes, UINT32_MAX) * (NS_PER_SECOND / SLOWEST_BYTES_A_SECOND);
    connection->deadline = MIN(connection->deadline + earned, now + connection->all->patience_ns);
}

/* Only the kernel knows how much of a reply has arrived. One that does not tell gives the client
 * the benefit of the doubt. */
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

static void cut_overdue(struct connections *all, int64_t now)
{
    for (struct connection *at = TAILQ_FIRST(&all->uncut), *next; at; at = next) {
        next = TAILQ_NEXT(at, link);
        if (at->phase == PHASE_SENDING)
            credit_sending(at, now);
        if (at->phase == PHASE_WORKING || now < at->deadline)
            continue;
        all->counts.timed_out++;
        cut(at);
    }
}

static struct connection *least_deserving(struct connections *all, int64_t now)
{
    struct connection *at, *idle = NULL;
    TAILQ_FOREACH(at, &all->uncut, link)
    {
        if (now - at->since < TIME_TO_SPEAK_NS)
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

/* While this waits, nobody is accepted, so a burst stays in the kernel's queue and is not refused.
 */
static void make_room(struct connections *all)
{
    int64_t now = monotonic_ns(), last = now + TIME_TO_SPEAK_NS;
    while (all->counts.open >= all->room) {
        struct connection *old = least_deserving(all, now);
        if (old) {
            cut(old);
            all->counts.displaced++;
        } else if (now < last) {
            pause_unlocked(all, RETRY_MS);
            now = monotonic_ns();
        } else {
            break;
        }
    }
    if (all->dying && all->counts.open + all->dying > all->room + all->room / 8)
        pause_unlocked(all, TIME_TO_DIE_MS);
}

static void *watch(void *context)
{
    struct connections *all = context;
    pthread_mutex_lock(&all->lock);
    while (!all->is_stopping) {
        int64_t now = monotonic_ns(), next = now + MIN(TICK_NS, all->patience_ns);
        cut_overdue(all, now);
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

struct connections *connections_start(int64_t patience_ns, size_t room, struct error *err)
{
    struct connections *all = malloc(sizeof *all);
    if (!all) {
        error_no_memory(err);
        return NULL;
    }
    *all = (struct connections){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, patience_ns,
                                 room, TAILQ_HEAD_INITIALIZER(all->uncut) };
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
    make_room(all);
    int64_t now = monotonic_ns();
    *connection = (struct connection){
        .all = all, .socket = socket, .since = now, .deadline = now + all->patience_ns
    };
    TAILQ_INSERT_TAIL(&all->uncut, connection, link);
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
    if (connection->is_cut)
        all->dying--;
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
    connection->deadline = now + all->patience_ns;
    /* Without credentials, asking again and again does not make it any younger. */
    if (phase == PHASE_AWAITING && connection->is_trusted && !connection->is_cut) {
        connection->since = now;
        TAILQ_REMOVE(&all->uncut, connection, link);
        TAILQ_INSERT_TAIL(&all->uncut, connection, link);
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

bool connection_was_cut(struct connection *connection)
{
    pthread_mutex_lock(&connection->all->lock);
    bool is_cut = connection->is_cut;
    pthread_mutex_unlock(&connection->all->lock);
    return is_cut;
}

struct connection_counts connections_count(struct connections *all)
{
    pthread_mutex_lock(&all->lock);
    struct connection_counts counts = all->counts;
    pthread_mutex_unlock(&all->lock);
    return counts;
}
