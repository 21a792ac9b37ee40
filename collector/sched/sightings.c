#include "collector/sched/sightings.h"

/* The kernel's id for a thread that is nearly gone. */
static const uint32_t reaped_tid = UINT32_MAX;

static bool is_followed(const struct sightings *sightings, const struct live_thread *thread)
{
    return thread->tid && thread->tid != reaped_tid &&
           (!thread->exit_time || sightings->options.all_switches);
}

struct live_thread *sightings_thread(struct sightings *sightings, uint32_t pid, uint32_t tid)
{
    if (!sightings->schedule || !tid || tid == reaped_tid)
        return NULL;
    struct tasks *tasks = sightings->tasks;
    bool lacks_pid = pid == PID_UNKNOWN || pid == reaped_tid;
    struct live_thread *thread =
        lacks_pid ? tasks_find_tid(tasks, tid) : tasks_find(tasks, pid, tid);
    if (!thread && !sightings->drop_foreign_tasks)
        thread = tasks_get(tasks, lacks_pid ? tid : pid, tid);
    return thread && is_followed(sightings, thread) ? thread : NULL;
}

static struct sighting sight(struct sightings *sightings, struct live_thread *thread,
                             const struct record *record, int64_t time)
{
    return (struct sighting){ thread->process->pid, thread->tid, record->cpu,
                              tasks_thread_row(sightings->tasks, thread), time };
}

static enum thread_state_kind state_after(const struct record *record)
{
    if (record->switched.for_good)
        return 0;
    if (record->switched.preempted)
        return THREAD_RUNNABLE;
    return record->switched.in_io_wait ? THREAD_IO_WAIT : THREAD_SLEEPING;
}

static void take_switch(struct sightings *sightings, const struct record *record, int64_t time)
{
    struct schedule *schedule = sightings->schedule;
    struct live_thread *thread = sightings_thread(sightings, record->pid, record->tid);
    if (thread && record->switched.out)
        schedule_switch_out(schedule, sight(sightings, thread, record, time), state_after(record));
    else if (thread)
        schedule_switch_in(schedule, sight(sightings, thread, record, time));
    else if (record->switched.out && record->tid == reaped_tid)
        schedule_switch_out(schedule, (struct sighting){ .cpu = record->cpu, .time = time }, 0);
    else
        schedule_heard_from(schedule, record->cpu, time);
}

static bool is_left_out(const struct sightings *sightings, uint32_t tid)
{
    return sightings->options.some_tasks && !schedule_follows(sightings->schedule, tid);
}

static void take_wakeup(struct sightings *sightings, const struct record *record, int64_t time)
{
    struct tasks *tasks = sightings->tasks;
    /* Wake-ups come from the whole system, whichever threads are followed. */
    if (!sightings->options.all_switches && !tasks_find_tid(tasks, record->woken.tid))
        return;
    if (is_left_out(sightings, record->woken.tid))
        return;
    struct live_thread *thread = sightings->options.all_switches
                                     ? sightings_thread(sightings, record->pid, record->tid)
                                     : tasks_find(tasks, record->pid, record->tid);
    thread_id waker = thread && thread->tid ? tasks_thread_row(tasks, thread) : 0;
    if ((thread = sightings_thread(sightings, PID_UNKNOWN, record->woken.tid)))
        schedule_wake(sightings->schedule, sight(sightings, thread, record, time), waker);
}

static void take_task_record(struct sightings *sightings, const struct record *record, int64_t time)
{
    struct schedule *schedule = sightings->schedule;
    if (record->kind == RECORD_EXIT) {
        schedule_exit(schedule,
                      (struct sighting){ record->pid, record->tid, record->cpu, 0, time });
        return;
    }
    /* perf and the scan of /proc describe the tasks that were there before, in records without a
     * time. They say nothing of states, and most of those tasks need no row. */
    if (!record->time || (record->kind == RECORD_FORK && record->parent.long_ago))
        return;
    if (record->kind != RECORD_THREAD_FOUND && is_left_out(sightings, record->tid))
        return;
    struct live_thread *thread = sightings_thread(sightings, record->pid, record->tid);
    if (!thread)
        return;
    struct sighting seen = sight(sightings, thread, record, time);
    if (record->kind == RECORD_FORK)
        schedule_fork(schedule, seen);
    else if (record->kind == RECORD_NAME)
        schedule_rename(schedule, seen, record->name.by_exec);
    else
        schedule_find(schedule, seen, record->found.state);
}

void sightings_take(struct sightings *sightings, const struct record *record, int64_t time)
{
    if (!sightings->schedule)
        return;
    /* perf has one ring a CPU for everything, where hearth keeps samples apart. */
    bool shares_ring = sightings->tasks->from_file;
    switch (record->kind) {
    case RECORD_SWITCH:
        take_switch(sightings, record, time);
        break;
    case RECORD_WAKEUP:
        take_wakeup(sightings, record, time);
        break;
    case RECORD_FORK:
    case RECORD_NAME:
    case RECORD_EXIT:
    case RECORD_THREAD_FOUND:
        take_task_record(sightings, record, time);
        break;
    case RECORD_SAMPLE:
        if (shares_ring)
            schedule_heard_from(sightings->schedule, record->cpu, time);
        break;
    case RECORD_LOST_SAMPLES:
    case RECORD_LOST_TASK_RECORDS:
        if (shares_ring || record->kind == RECORD_LOST_TASK_RECORDS)
            schedule_lose(sightings->schedule, record->cpu);
        break;
    default:
        break;
    }
}

void sightings_take_stack(struct sightings *sightings, const struct record *record, int64_t time,
                          struct live_thread *thread, stack_id stack)
{
    const struct schedule_options *options = &sightings->options;
    if (!sightings->schedule || !is_followed(sightings, thread))
        return;
    if (record->kind == RECORD_WAIT_STACK)
        schedule_wait_stack(sightings->schedule, sight(sightings, thread, record, time), stack,
                            record->sample.while_blocked);
    else if (options->wall && record->event == options->clock_event && !thread->exit_time)
        schedule_sample(sightings->schedule, sight(sightings, thread, record, time), stack,
                        (int64_t)record->sample.period);
}
