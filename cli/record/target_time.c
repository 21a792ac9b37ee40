#include "cli/record/target_time.h"

void target_time_free(struct target_time *time)
{
    vec_free(&time->latest);
    vec_free(&time->descendants);
}

static void add_times(struct cpu_times *sum, struct cpu_times more)
{
    sum->user_ns += more.user_ns;
    sum->system_ns += more.system_ns;
}

bool target_time_poll(struct target_time *time)
{
    const struct target *target = time->target;
    bool remains = target->ids.count == 0;
    time->failed |= !vec_resize(&time->latest, target->ids.count);
    for (size_t i = 0; i < target->ids.count; i++) {
        struct task_status status;
        bool is_thread = target->kind == TARGET_THREADS;
        if (!(is_thread ? proc_thread_status(target->ids.items[i], &status)
                        : proc_task_status(target->ids.items[i], &status)))
            continue;
        remains |= is_thread ? status.thread_running : status.running;
        if (!is_thread && !target->no_inherit)
            add_times(&status.own, status.waited_for);
        if (!time->failed)
            time->latest.items[i] = status.own;
    }
    return remains;
}

void target_time_note_end(struct target_time *time, struct cpu_times used)
{
    time->failed |= !vec_resize(&time->latest, 1) || time->target->no_inherit;
    if (!time->failed)
        time->latest.items[0] = used;
}

/* A child's time moves to its parent when it is waited for, so the sum over the process tree only
 * grows. */
static struct cpu_times read_times(struct target_time *time)
{
    const struct target *target = time->target;
    struct cpu_times sum = { 0 };
    bool remains = target_time_poll(time);
    vec_each(latest, &time->latest)
        add_times(&sum, *latest);
    if (remains && target->kind != TARGET_THREADS && !target->no_inherit)
        time->failed |= !proc_add_descendants(&time->descendants, &target->ids);
    vec_each(pid, &time->descendants) {
        struct task_status status;
        if (proc_task_status(*pid, &status)) {
            add_times(&sum, status.own);
            add_times(&sum, status.waited_for);
        }
    }
    return sum;
}

void target_time_start_at_zero(struct target_time *time)
{
    time->is_counting = true;
}

void target_time_set_counting(struct target_time *time, bool counting)
{
    if (counting == time->is_counting)
        return;
    time->is_counting = counting;
    struct cpu_times now = read_times(time);
    if (counting) {
        time->at_resume = now;
        return;
    }
    time->total.user_ns += MAX(now.user_ns - time->at_resume.user_ns, 0);
    time->total.system_ns += MAX(now.system_ns - time->at_resume.system_ns, 0);
}

bool target_time_is_known(const struct target_time *time)
{
    return !time->failed && time->target->ids.count > 0 && time->target->cpus.count == 0;
}
