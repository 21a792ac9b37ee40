#include "collector/events/event_set.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum order { ORDER_START, ORDER_STOP };

static void carry_out(const struct event_set *set, enum order order, struct event_totals *totals)
{
    /* Task records come first and stop last, so that no sample is without them. */
    enum ring_role first = order == ORDER_START ? RING_TASKS : RING_SAMPLES;
    for (int pass = 0; pass < 2; pass++) {
        vec_each(event, &set->own) {
            if ((event->role == first) != (pass == 0))
                continue;
            if (order == ORDER_STOP)
                ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
            else if (!event->starts_on_exec)
                ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
    }
    vec_each(event, &set->own) {
        uint64_t count_and_lost[2] = { 0 };
        if (order != ORDER_STOP || read(event->fd, count_and_lost, sizeof count_and_lost) < 0)
            continue;
        totals->cpu_time_ns += event->counts_cpu_time ? count_and_lost[0] : 0;
        totals->lost[event->role] += count_and_lost[1];
    }
}

/* Ends when the recorder closes its end or dies. */
static _Noreturn void run_keeper(struct event_set *set, int socket)
{
    vec_each(earlier, &set->keepers)
        close(earlier->socket);
    for (uint8_t order; TEMP_FAILURE_RETRY(read(socket, &order, 1)) == 1;) {
        struct event_totals totals = { 0 };
        carry_out(set, order, &totals);
        send(socket, &totals, sizeof totals, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void close_own(struct event_set *set)
{
    vec_each(event, &set->own)
        close(event->fd);
    set->own.count = 0;
}

static bool hand_to_keeper(struct event_set *set, struct error *err)
{
    int ends[2];
    if (!vec_reserve(&set->keepers, set->keepers.count + 1))
        return error_no_memory(err);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "too many threads for `ulimit -n`; raise it");
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_keeper(set, ends[1]);
    }
    if (pid < 0)
        error_errno(err, "too many threads for `ulimit -n` and `ulimit -u`; raise either");
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    set->keepers.items[set->keepers.count++] = (struct keeper){ pid, ends[0] };
    close_own(set);
    return true;
}

bool event_set_add(struct event_set *set, struct open_event event, struct error *err)
{
    if (!vec_push(&set->own, event)) {
        close(event.fd);
        return error_no_memory(err);
    }
    /* The other half is for the rings and for the binaries that the target maps. */
    struct rlimit limit;
    bool crowded = getrlimit(RLIMIT_NOFILE, &limit) == 0 && set->own.count >= limit.rlim_cur / 2;
    return !crowded || hand_to_keeper(set, err);
}

static struct event_totals give_order(struct event_set *set, uint8_t order)
{
    struct event_totals totals = { 0 };
    vec_each(keeper, &set->keepers)
        send(keeper->socket, &order, 1, MSG_NOSIGNAL);
    carry_out(set, order, &totals);
    vec_each(keeper, &set->keepers) {
        struct event_totals part;
        if (TEMP_FAILURE_RETRY(read(keeper->socket, &part, sizeof part)) != sizeof part)
            continue;
        totals.cpu_time_ns += part.cpu_time_ns;
        for (size_t role = 0; role < RING_ROLES; role++)
            totals.lost[role] += part.lost[role];
    }
    return totals;
}

void event_set_start(struct event_set *set)
{
    give_order(set, ORDER_START);
}

struct event_totals event_set_stop(struct event_set *set)
{
    return give_order(set, ORDER_STOP);
}

void event_set_close(struct event_set *set)
{
    close_own(set);
    vec_each(keeper, &set->keepers)
        shutdown(keeper->socket, SHUT_RDWR);
    vec_each(keeper, &set->keepers) {
        close(keeper->socket);
        waitpid(keeper->pid, NULL, 0);
    }
    vec_free(&set->own);
    vec_free(&set->keepers);
}
