#include "collector/events/event_set.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { HELPER_READ = EVENTS_STOP + 1 };

/* A helper replies to a read command once for each descriptor, and ends its reply to every command
 * with `is_last`. */
struct reply {
    bool is_last;
    uint32_t slot;
    struct reading reading;
};

static void switch_events(const struct event_set *set, enum event_command command,
                          enum event_use use)
{
    bool enables = command != EVENTS_PAUSE && command != EVENTS_STOP;
    bool is_first = command == EVENTS_START || command == EVENTS_START_PAUSED;
    if (use == USE_TASK_RECORDS ? !is_first && command != EVENTS_STOP
                                : command == EVENTS_START_PAUSED)
        return;
    vec_each(event, &set->own)
        if (event->use == use && !event->follows_leader && !(is_first && event->starts_on_exec))
            ioctl(event->fd, enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Task records start first and stop last, so that every sample has them. */
static void apply_command(const struct event_set *set, enum event_command command)
{
    switch_events(set, command, command == EVENTS_STOP ? USE_SAMPLES : USE_TASK_RECORDS);
    switch_events(set, command, USE_WAIT_STACKS);
    switch_events(set, command, USE_WAKER_STACKS);
    switch_events(set, command, USE_COUNTS);
    switch_events(set, command, command == EVENTS_STOP ? USE_TASK_RECORDS : USE_SAMPLES);
}

static struct reply read_event(const struct open_event *event)
{
    struct reply reply = { .slot = event->slot };
    struct reading *reading = &reply.reading;
    if (read(event->fd, reading, sizeof *reading) > 0 && event->enabled_time != ENABLED_AS_READ)
        reading->enabled_ns = event->enabled_time == ENABLED_AS_RUNNING ? reading->running_ns : 0;
    return reply;
}

static void send_reply(int socket, struct reply reply)
{
    send(socket, &reply, sizeof reply, MSG_NOSIGNAL);
}

/* Ends when the recorder closes its end or dies. */
static _Noreturn void run_helper(struct event_set *set, int socket)
{
    vec_each(earlier, &set->helpers)
        close(earlier->socket);
    for (uint8_t command; TEMP_FAILURE_RETRY(read(socket, &command, 1)) == 1;) {
        if (command != HELPER_READ)
            apply_command(set, command);
        for (size_t i = 0; command == HELPER_READ && i < set->own.count; i++)
            send_reply(socket, read_event(&set->own.items[i]));
        send_reply(socket, (struct reply){ .is_last = true });
    }
    _exit(0);
}

static void close_own(struct event_set *set)
{
    vec_each(event, &set->own)
        close(event->fd);
    set->own.count = 0;
}

static bool hand_to_helper(struct event_set *set, struct error *err)
{
    int ends[2];
    if (!vec_reserve(&set->helpers, set->helpers.count + 1))
        return error_no_memory(err);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "too many threads for `ulimit -n`; raise it");
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_helper(set, ends[1]);
    }
    if (pid < 0)
        error_errno(err, "too many threads for `ulimit -n` and `ulimit -u`; raise either");
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    set->helpers.items[set->helpers.count++] = (struct helper){ pid, ends[0] };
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
    return !crowded || hand_to_helper(set, err);
}

static void send_to_helpers(const struct event_set *set, uint8_t command)
{
    vec_each(helper, &set->helpers)
        send(helper->socket, &command, 1, MSG_NOSIGNAL);
}

/* Returns false for the last reply. */
static bool receive_reply(const struct helper *helper, struct reply *reply)
{
    return TEMP_FAILURE_RETRY(read(helper->socket, reply, sizeof *reply)) == sizeof *reply &&
           !reply->is_last;
}

void event_set_control(struct event_set *set, enum event_command command)
{
    struct reply done;
    set->is_paused = command == EVENTS_PAUSE || command == EVENTS_START_PAUSED;
    send_to_helpers(set, command);
    apply_command(set, command);
    vec_each(helper, &set->helpers)
        receive_reply(helper, &done);
}

/* If this races with a pause, some stacks are taken during the pause, and are ignored. */
void event_set_allow(struct event_set *set, enum event_use use, int cpu, bool allowed)
{
    vec_each(event, &set->own)
        if (event->use == use && event->cpu == cpu && !(allowed && set->is_paused))
            ioctl(event->fd, allowed ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void add_reply(struct reading *readings, size_t slots, struct reply reply)
{
    if (reply.slot >= slots)
        return;
    struct reading *sum = &readings[reply.slot];
    sum->value += reply.reading.value;
    sum->enabled_ns += reply.reading.enabled_ns;
    sum->running_ns += reply.reading.running_ns;
    sum->lost += reply.reading.lost;
}

void event_set_read(struct event_set *set, struct reading *readings, size_t slots)
{
    memset(readings, 0, slots * sizeof *readings);
    send_to_helpers(set, HELPER_READ);
    vec_each(event, &set->own)
        add_reply(readings, slots, read_event(event));
    vec_each(helper, &set->helpers)
        for (struct reply reply; receive_reply(helper, &reply);)
            add_reply(readings, slots, reply);
}

void event_set_close(struct event_set *set)
{
    close_own(set);
    vec_each(helper, &set->helpers)
        shutdown(helper->socket, SHUT_RDWR);
    vec_each(helper, &set->helpers) {
        close(helper->socket);
        waitpid(helper->pid, NULL, 0);
    }
    vec_free(&set->own);
    vec_free(&set->helpers);
}
