#include "collector/events/event_set.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { KEEPER_READ = EVENTS_STOP + 1 };

/* A keeper answers an order to read with one for each descriptor, and any order with a last one. */
struct answer {
    bool is_last;
    uint32_t slot;
    struct reading reading;
};

static void switch_events(const struct event_set *set, enum event_order order, enum event_use use)
{
    bool enables = order != EVENTS_PAUSE && order != EVENTS_STOP;
    bool is_first = order == EVENTS_START || order == EVENTS_START_PAUSED;
    if (use == USE_TASK_RECORDS ? !is_first && order != EVENTS_STOP : order == EVENTS_START_PAUSED)
        return;
    vec_each(event, &set->own)
        if (event->use == use && !event->follows_leader && !(is_first && event->starts_on_exec))
            ioctl(event->fd, enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Task records come first and stop last, so that no sample is without them. */
static void carry_out(const struct event_set *set, enum event_order order)
{
    switch_events(set, order, order == EVENTS_STOP ? USE_SAMPLES : USE_TASK_RECORDS);
    switch_events(set, order, USE_WAIT_STACKS);
    switch_events(set, order, USE_COUNTS);
    switch_events(set, order, order == EVENTS_STOP ? USE_TASK_RECORDS : USE_SAMPLES);
}

static struct answer read_event(const struct open_event *event)
{
    struct answer answer = { .slot = event->slot };
    struct reading *reading = &answer.reading;
    if (read(event->fd, reading, sizeof *reading) > 0 && event->enabled_time != ENABLED_AS_READ)
        reading->enabled_ns = event->enabled_time == ENABLED_AS_RUNNING ? reading->running_ns : 0;
    return answer;
}

static void tell(int socket, struct answer answer)
{
    send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
}

/* Ends when the recorder closes its end or dies. */
static _Noreturn void run_keeper(struct event_set *set, int socket)
{
    vec_each(earlier, &set->keepers)
        close(earlier->socket);
    for (uint8_t order; TEMP_FAILURE_RETRY(read(socket, &order, 1)) == 1;) {
        if (order != KEEPER_READ)
            carry_out(set, order);
        for (size_t i = 0; order == KEEPER_READ && i < set->own.count; i++)
            tell(socket, read_event(&set->own.items[i]));
        tell(socket, (struct answer){ .is_last = true });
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

static void tell_keepers(const struct event_set *set, uint8_t order)
{
    vec_each(keeper, &set->keepers)
        send(keeper->socket, &order, 1, MSG_NOSIGNAL);
}

/* False for the last. */
static bool hear(const struct keeper *keeper, struct answer *answer)
{
    return TEMP_FAILURE_RETRY(read(keeper->socket, answer, sizeof *answer)) == sizeof *answer &&
           !answer->is_last;
}

void event_set_order(struct event_set *set, enum event_order order)
{
    struct answer done;
    set->is_paused = order == EVENTS_PAUSE || order == EVENTS_START_PAUSED;
    tell_keepers(set, order);
    carry_out(set, order);
    vec_each(keeper, &set->keepers)
        hear(keeper, &done);
}

/* If this crosses a pause, some stacks are taken in it, and ignored. */
void event_set_allow_wait_stacks(struct event_set *set, int cpu, bool allowed)
{
    vec_each(event, &set->own)
        if (event->use == USE_WAIT_STACKS && event->cpu == cpu && !(allowed && set->is_paused))
            ioctl(event->fd, allowed ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void add_answer(struct reading *readings, size_t slots, struct answer answer)
{
    if (answer.slot >= slots)
        return;
    struct reading *sum = &readings[answer.slot];
    sum->value += answer.reading.value;
    sum->enabled_ns += answer.reading.enabled_ns;
    sum->running_ns += answer.reading.running_ns;
    sum->lost += answer.reading.lost;
}

void event_set_read(struct event_set *set, struct reading *readings, size_t slots)
{
    memset(readings, 0, slots * sizeof *readings);
    tell_keepers(set, KEEPER_READ);
    vec_each(event, &set->own)
        add_answer(readings, slots, read_event(event));
    vec_each(keeper, &set->keepers)
        for (struct answer answer; hear(keeper, &answer);)
            add_answer(readings, slots, answer);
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
