#include "collector/sched/sched_events.h"

/* The tid that the kernel reports for a thread that has already been reaped. */
static const uint32_t reaped_tid = UINT32_MAX;

void sched_events_follow(struct sched_events *sched, const struct sched_options *options)
{
    sched->options = *options;
    sched->tracker = tracker_new(sched->tasks->builder, options);
    sched->tasks->builder->failed |= !sched->tracker;
}

void sched_events_free(struct sched_events *sched)
{
    tracker_free(sched->tracker);
    sched_tracepoints_free(&sched->tracepoints);
}

void sched_events_flush(struct sched_events *sched, int64_t time)
{
    if (sched->tracker)
        tracker_flush(sched->tracker, time);
}

struct old_threads {
    struct tasks *tasks;
    const struct profile *profile;
};

static thread_id new_row(void *context, thread_id row)
{
    const struct old_threads *old = context;
    struct tracked_thread *thread =
        row ? tasks_find_tid(old->tasks, old->profile->threads.items[row].tid) : NULL;
    return thread ? tasks_thread_row(old->tasks, thread) : 0;
}

void sched_events_begin_segment(struct sched_events *sched, const struct profile *old)
{
    sched_tracepoints_forget(&sched->tracepoints, &sched->tasks->thread_by_tid);
    if (sched->tracker)
        tracker_carry_threads(sched->tracker, new_row, &(struct old_threads){ sched->tasks, old });
}

static bool is_followed(const struct sched_events *sched, const struct tracked_thread *thread)
{
    return thread->tid && thread->tid != reaped_tid &&
           (!thread->exit_time || sched->options.all_switches);
}

struct tracked_thread *sched_events_thread(struct sched_events *sched, uint32_t pid, uint32_t tid)
{
    if (!sched->tracker || !tid || tid == reaped_tid)
        return NULL;
    struct tasks *tasks = sched->tasks;
    bool lacks_pid = pid == PID_UNKNOWN || pid == reaped_tid;
    struct tracked_thread *thread =
        lacks_pid ? tasks_find_tid(tasks, tid) : tasks_find(tasks, pid, tid);
    if (!thread && !sched->drop_foreign_tasks)
        thread = tasks_get(tasks, lacks_pid ? tid : pid, tid);
    return thread && is_followed(sched, thread) ? thread : NULL;
}

static struct thread_event event_of(struct sched_events *sched, struct tracked_thread *thread,
                                    const struct record *record, int64_t time)
{
    return (struct thread_event){ .pid = thread->process->pid,
                                  .tid = thread->tid,
                                  .cpu = record->cpu,
                                  .row = tasks_thread_row(sched->tasks, thread),
                                  .time = time };
}

static enum thread_state_kind state_after(const struct switch_record *switched)
{
    if (switched->exited)
        return 0;
    if (switched->preempted)
        return THREAD_RUNNABLE;
    return switched->in_io_wait ? THREAD_IO_WAIT : THREAD_SLEEPING;
}

static void take_switch(struct sched_events *sched, const struct record *record, int64_t time)
{
    struct state_tracker *tracker = sched->tracker;
    struct tracked_thread *thread = sched_events_thread(sched, record->pid, record->tid);
    struct switch_record amended = record->switched;
    sched_tracepoints_amend_switch(&sched->tracepoints, record->tid, &amended);
    if (thread && record->switched.out)
        tracker_switch_out(tracker, event_of(sched, thread, record, time), state_after(&amended));
    else if (thread)
        tracker_switch_in(tracker, event_of(sched, thread, record, time));
    else if (record->switched.out && record->tid == reaped_tid)
        tracker_switch_out(tracker, (struct thread_event){ .cpu = record->cpu, .time = time }, 0);
    else
        tracker_note_cpu_activity(tracker, record->cpu, time);
}

static bool is_outside_target(const struct sched_events *sched, uint32_t tid)
{
    return sched->options.some_tasks && !tracker_follows(sched->tracker, tid);
}

void sched_events_take_wakeup(struct sched_events *sched, const struct record *record, int64_t time,
                              stack_id stack)
{
    struct tasks *tasks = sched->tasks;
    if (!sched->tracker)
        return;
    /* Wake-ups come from the whole system, whichever threads are followed. */
    if (!sched->options.all_switches && !tasks_find_tid(tasks, record->woken.tid))
        return;
    if (is_outside_target(sched, record->woken.tid))
        return;
    struct tracked_thread *thread = sched->options.all_switches
                                        ? sched_events_thread(sched, record->pid, record->tid)
                                        : tasks_find(tasks, record->pid, record->tid);
    thread_id waker = thread && thread->tid ? tasks_thread_row(tasks, thread) : 0;
    thread = sched_events_thread(sched, PID_UNKNOWN, record->woken.tid);
    if (thread)
        tracker_wake(sched->tracker, event_of(sched, thread, record, time), waker, stack);
}

static void take_task_record(struct sched_events *sched, const struct record *record, int64_t time)
{
    struct state_tracker *tracker = sched->tracker;
    if (record->kind == RECORD_EXIT) {
        struct thread_event event = {
            .pid = record->pid, .tid = record->tid, .cpu = record->cpu, .time = time
        };
        tracker_exit(tracker, event);
        return;
    }
    /* perf and the scan of /proc describe existing tasks in records that have no time. Those say
     * nothing about states, and most of those tasks need no row in the profile. */
    if (!record->time || (record->kind == RECORD_FORK && record->parent.is_synthesized))
        return;
    if (record->kind != RECORD_THREAD_FOUND && is_outside_target(sched, record->tid))
        return;
    struct tracked_thread *thread = sched_events_thread(sched, record->pid, record->tid);
    if (!thread)
        return;
    struct thread_event event = event_of(sched, thread, record, time);
    if (record->kind == RECORD_FORK)
        tracker_fork(tracker, event);
    else if (record->kind == RECORD_NAME)
        tracker_rename(tracker, event, record->name.by_exec);
    else
        tracker_found_state(tracker, event, record->found.state);
}

void sched_events_take(struct sched_events *sched, const struct record *record, int64_t time)
{
    if (!sched->tracker)
        return;
    bool shares_ring = sched->options.shares_ring;
    switch (record->kind) {
    case RECORD_SWITCH:
        take_switch(sched, record, time);
        break;
    case RECORD_FORK:
    case RECORD_NAME:
    case RECORD_EXIT:
    case RECORD_THREAD_FOUND:
        take_task_record(sched, record, time);
        break;
    case RECORD_SAMPLE:
        if (shares_ring)
            tracker_note_cpu_activity(sched->tracker, record->cpu, time);
        break;
    case RECORD_LOST_SAMPLES:
    case RECORD_LOST_TASK_RECORDS:
        if (shares_ring || record->kind == RECORD_LOST_TASK_RECORDS)
            tracker_note_loss(sched->tracker, record->cpu);
        break;
    case RECORD_PAUSE:
        tracker_pause(sched->tracker, time);
        break;
    case RECORD_RESUME:
        tracker_resume(sched->tracker);
        break;
    case RECORD_END:
        tracker_end(sched->tracker, time);
        break;
    default:
        break;
    }
}

void sched_events_take_stack(struct sched_events *sched, const struct record *record, int64_t time,
                             struct tracked_thread *thread, stack_id stack)
{
    const struct sched_options *options = &sched->options;
    if (!sched->tracker || !is_followed(sched, thread))
        return;
    if (record->kind == RECORD_WAIT_STACK)
        tracker_wait_stack(sched->tracker, event_of(sched, thread, record, time), stack,
                           record->sample.while_blocked);
    else if (options->wall && record->event == options->clock_event && !thread->exit_time)
        tracker_sample(sched->tracker, event_of(sched, thread, record, time), stack,
                       (int64_t)record->sample.period);
}
