#include "collector/sched/tracepoints.h"

enum { IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10, IN_NMI = 0x40 }; /* in common_flags */
enum out_state { LEFT_PREEMPTED, LEFT_ASLEEP, LEFT_IN_IO_WAIT, LEFT_DEAD };

/* The id that the kernel reports for a task that has already been reaped. */
static const uint32_t reaped = UINT32_MAX;

/* The subject is the task that is switched in or woken. */
struct sched_layout {
    enum sched_point point;
    struct trace_field flags, own_id, own_name, own_state, subject_id, subject_name;
    uint64_t waiting_bits, uninterruptible_bit, no_load_bit, dead_bits;
};

/* A wake-up or a switch in, which waits until its task has been identified. */
struct pending_event {
    uint64_t time; /* 0 if there is none */
    uint32_t cpu, waker_pid, waker_tid;
    const struct record *waker_stack; /* only while that record is being translated */
};

struct traced_task {
    uint32_t kernel_id, pid, tid;
    bool is_matched; /* the tid is known; it is 0 for a task outside the namespace */
    bool is_named;   /* the tid needs no name record */
    char name[TASK_NAME_SIZE];
    struct pending_event wakeup, switch_in;
};

/* The kernel has renumbered its states several times, and the print format has the numbers. */
static void read_state_bits(struct sched_layout *layout, struct trace_format format)
{
    layout->waiting_bits = trace_format_flags(format, "SDTtXZxKWPNI");
    layout->uninterruptible_bit = trace_format_flags(format, "D");
    layout->no_load_bit = trace_format_flags(format, "N");
    layout->dead_bits = trace_format_flags(format, "XZx");
    if (!layout->waiting_bits) { /* these have always meant the same */
        layout->waiting_bits = 0xff;
        layout->uninterruptible_bit = 0x02;
        layout->dead_bits = 0x30;
    }
}

static struct sched_layout layout_of(struct trace_format format)
{
    static const char *const names[] = { [POINT_SWITCH] = "sched_switch",
                                         [POINT_WAKING] = "sched_waking",
                                         [POINT_WAKEUP] = "sched_wakeup",
                                         [POINT_WAKEUP_NEW] = "sched_wakeup_new" };
    struct sched_layout layout = { POINT_WAKEUP_NEW };
    while (layout.point && !trace_format_is_named(format, names[layout.point]))
        layout.point--;
    if (!layout.point)
        return layout;
    bool is_switch = layout.point == POINT_SWITCH;
    layout.flags = trace_format_field(format, "common_flags");
    layout.own_id = trace_format_field(format, "common_pid");
    layout.subject_id = trace_format_field(format, is_switch ? "next_pid" : "pid");
    layout.subject_name = trace_format_field(format, is_switch ? "next_comm" : "comm");
    if (is_switch) {
        layout.own_name = trace_format_field(format, "prev_comm");
        layout.own_state = trace_format_field(format, "prev_state");
        read_state_bits(&layout, format);
    }
    if (!layout.own_id.size || !layout.subject_id.size || (is_switch && !layout.own_state.size))
        layout.point = POINT_OTHER;
    return layout;
}

enum sched_point sched_point_of(struct trace_format format)
{
    return layout_of(format).point;
}

void sched_tracepoints_describe(struct sched_tracepoints *points, uint32_t event,
                                struct trace_format format)
{
    if (event >= points->layouts.count && !vec_resize(&points->layouts, (size_t)event + 1)) {
        points->builder->failed = true;
        return;
    }
    points->layouts.items[event] = layout_of(format);
    points->has_waking |= points->layouts.items[event].point == POINT_WAKING;
}

void sched_tracepoints_free(struct sched_tracepoints *points)
{
    vec_free(&points->layouts);
    vec_free(&points->tasks);
    map_free(&points->task_by_kernel_id);
    map_free(&points->named_tids);
    map_free(&points->child_by_parent);
    map_free(&points->out_state_by_tid);
}

static void put(struct sched_tracepoints *points, struct map *map, uint32_t key, uint32_t value)
{
    points->builder->failed |= value != MAP_ABSENT && !map_put(map, key, value);
}

void sched_tracepoints_forget(struct sched_tracepoints *points, const struct map *kept_tids)
{
    size_t kept = 0;
    map_free(&points->task_by_kernel_id);
    vec_each(task, &points->tasks) {
        if (map_get(kept_tids, task->tid) == MAP_ABSENT)
            continue;
        put(points, &points->task_by_kernel_id, task->kernel_id, (uint32_t)kept);
        points->tasks.items[kept++] = *task;
    }
    points->tasks.count = kept;
    map_free(&points->child_by_parent);
    map_free(&points->out_state_by_tid);
}

static void forget_task(const struct sched_tracepoints *points, struct traced_task *task)
{
    uint32_t id = task->kernel_id;
    bool is_matched = points->ids == IDS_SAME || !id;
    *task = (struct traced_task){ .kernel_id = id,
                                  .pid = id ? PID_UNKNOWN : 0,
                                  .tid = is_matched ? id : 0,
                                  .is_matched = is_matched };
}

/* The result is valid until the next call. Returns NULL if memory runs out. */
static struct traced_task *get_task(struct sched_tracepoints *points, uint32_t kernel_id)
{
    uint32_t index = map_get(&points->task_by_kernel_id, kernel_id);
    if (index != MAP_ABSENT)
        return &points->tasks.items[index];
    if (!vec_push(&points->tasks, (struct traced_task){ kernel_id }) ||
        !map_put(&points->task_by_kernel_id, kernel_id, (uint32_t)points->tasks.count - 1)) {
        points->builder->failed = true;
        return NULL;
    }
    forget_task(points, &vec_last(&points->tasks));
    return &vec_last(&points->tasks);
}

/* Produces a name record for the task if it needs one. Returns false if that must wait because its
 * process is not known yet. */
static bool ensure_named(struct sched_tracepoints *points, struct traced_task *task)
{
    if (!points->makes_names || !task->tid || task->is_named)
        return true;
    task->is_named = map_get(&points->named_tids, task->tid) != MAP_ABSENT;
    if (task->is_named)
        return true;
    if (task->pid == PID_UNKNOWN)
        return false;
    struct record record = { RECORD_NAME, task->pid, task->tid };
    memcpy(record.name.text, task->name, sizeof task->name);
    if (task->name[0]) {
        put(points, &points->named_tids, task->tid, 0);
        points->sink(points->context, &record);
    }
    return true;
}

/* Events about an unidentified task wait for its own first sample, which has both of its ids. */
static void emit_pending(struct sched_tracepoints *points, struct traced_task *task)
{
    if (!task->is_matched || !ensure_named(points, task))
        return;
    const struct pending_event *wakeup = &task->wakeup, *switch_in = &task->switch_in;
    if (wakeup->time && task->tid)
        points->sink(points->context,
                     &(struct record){ .kind = RECORD_WAKEUP,
                                       .pid = wakeup->waker_pid,
                                       .tid = wakeup->waker_tid,
                                       .cpu = wakeup->cpu,
                                       .time = wakeup->time,
                                       .woken = { task->tid, wakeup->waker_stack } });
    /* The ingest looks up the process, which stays right when a tid is reused. */
    if (switch_in->time)
        points->sink(points->context, &(struct record){ .kind = RECORD_SWITCH,
                                                        .pid = task->tid ? PID_UNKNOWN : 0,
                                                        .tid = task->tid,
                                                        .cpu = switch_in->cpu,
                                                        .time = switch_in->time });
    task->wakeup.time = task->switch_in.time = 0;
}

static void compare_ids(struct sched_tracepoints *points, uint32_t kernel_id, uint32_t tid)
{
    points->ids = kernel_id == tid ? IDS_SAME : IDS_DIFFERENT;
    vec_each(task, &points->tasks) {
        if (points->ids == IDS_SAME && !task->is_matched) {
            task->tid = task->kernel_id;
            task->is_matched = true;
            emit_pending(points, task);
        }
    }
}

/* Returns the task that took a sample, and learns its ids from the sample. */
static struct traced_task *task_of_sample(struct sched_tracepoints *points,
                                          const struct record *sample, uint32_t kernel_id)
{
    bool has_tid = kernel_id && sample->tid != reaped;
    if (has_tid && points->ids == IDS_UNTESTED)
        compare_ids(points, kernel_id, sample->tid);
    struct traced_task *task = get_task(points, kernel_id);
    if (task && has_tid) {
        task->pid = sample->pid == reaped ? PID_UNKNOWN : sample->pid;
        task->is_named &= task->tid == sample->tid;
        task->tid = sample->tid;
        task->is_matched = true;
        points->saw_outsiders |= !task->tid;
    } else if (task && kernel_id) {
        task->pid = PID_UNKNOWN;
    }
    return task;
}

static enum out_state out_state_of(const struct sched_layout *layout, uint64_t state)
{
    if (!(state & layout->waiting_bits))
        return LEFT_PREEMPTED;
    if (state & layout->dead_bits)
        return LEFT_DEAD;
    return state & layout->uninterruptible_bit && !(state & layout->no_load_bit) ? LEFT_IN_IO_WAIT
                                                                                 : LEFT_ASLEEP;
}

static void set_out_state(struct switch_record *switched, enum out_state out_state)
{
    switched->preempted = out_state == LEFT_PREEMPTED;
    switched->in_io_wait = out_state == LEFT_IN_IO_WAIT;
    switched->exited = out_state == LEFT_DEAD;
}

static bool has_callers(const struct sample_record *sample)
{
    return sample->kernel_chain.count || sample->user_chain.count || sample->stack_size;
}

static void emit_switch_out(struct sched_tracepoints *points, const struct record *sample,
                            struct traced_task *task, enum out_state out_state)
{
    if (task->tid && out_state != LEFT_DEAD && has_callers(&sample->sample)) {
        struct record wait = *sample;
        wait.kind = RECORD_WAIT_STACK;
        wait.pid = task->pid;
        wait.tid = task->tid;
        points->sink(points->context, &wait);
    }
    if (points->makes_switches) {
        struct record out = { .kind = RECORD_SWITCH,
                              .pid = task->pid,
                              .tid = task->tid,
                              .cpu = sample->cpu,
                              .time = sample->time,
                              .switched.out = true };
        set_out_state(&out.switched, out_state);
        points->sink(points->context, &out);
    } else if (task->tid) {
        put(points, &points->out_state_by_tid, task->tid, out_state);
    }
    if (out_state == LEFT_DEAD)
        forget_task(points, task);
}

/* A new task is first woken by its parent, straight after the record of the fork. */
static void match_new_child(struct sched_tracepoints *points, struct traced_task *task,
                            uint32_t parent_tid)
{
    forget_task(points, task);
    uint32_t child = map_get(&points->child_by_parent, parent_tid);
    map_remove(&points->child_by_parent, parent_tid);
    if (!task->is_matched && parent_tid && child != MAP_ABSENT) {
        task->tid = child;
        task->is_matched = true;
    }
}

static void take_sample(struct sched_tracepoints *points, const struct sched_layout *layout,
                        const struct record *sample)
{
    struct cursor raw = cursor_over(sample->sample.raw, sample->sample.raw_size);
    uint64_t flags = trace_field_number(layout->flags, &raw);
    uint64_t state = trace_field_number(layout->own_state, &raw);
    uint32_t own_id = (uint32_t)trace_field_number(layout->own_id, &raw);
    uint32_t subject_id = (uint32_t)trace_field_number(layout->subject_id, &raw);
    struct traced_task *task = raw.overrun ? NULL : task_of_sample(points, sample, own_id);
    if (!task)
        return;
    bool is_switch = layout->point == POINT_SWITCH;
    if (is_switch && !task->is_named)
        trace_field_text(layout->own_name, &raw, task->name, sizeof task->name);
    emit_pending(points, task);
    uint32_t own_tid = task->tid;
    struct pending_event event = { sample->time, sample->cpu };
    if (own_tid && !(flags & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT | IN_NMI))) {
        event.waker_pid = task->pid;
        event.waker_tid = own_tid;
        event.waker_stack = has_callers(&sample->sample) ? sample : NULL;
    }
    if (is_switch)
        emit_switch_out(points, sample, task, out_state_of(layout, state));
    if (is_switch && !points->makes_switches)
        return;
    task = get_task(points, subject_id);
    if (!task)
        return;
    if (layout->point == POINT_WAKEUP_NEW)
        match_new_child(points, task, own_tid);
    /* If other records provide the switches, a wake-up that is reported late is useless. */
    if (!task->is_matched && !points->makes_switches)
        return;
    if (!task->is_named)
        trace_field_text(layout->subject_name, &raw, task->name, sizeof task->name);
    if (is_switch)
        task->switch_in = event;
    else
        task->wakeup = event;
    emit_pending(points, task);
    task->wakeup.waker_stack = NULL;
}

void sched_tracepoints_amend_switch(struct sched_tracepoints *points, uint32_t tid,
                                    struct switch_record *switched)
{
    uint32_t out_state = map_get(&points->out_state_by_tid, tid);
    if (out_state == MAP_ABSENT)
        return;
    if (switched->out)
        set_out_state(switched, out_state);
    map_remove(&points->out_state_by_tid, tid);
}

static void drop_pending(struct sched_tracepoints *points)
{
    vec_each(task, &points->tasks)
        task->wakeup.time = task->switch_in.time = 0;
    map_free(&points->child_by_parent);
}

void sched_tracepoints_translate(struct sched_tracepoints *points, const struct record *record)
{
    enum record_kind kind = points->uses_profile_samples ? RECORD_SAMPLE : RECORD_SCHED_TRACEPOINT;
    if ((record->kind == kind || record->kind == RECORD_WAKER_STACK) &&
        record->event < points->layouts.count) {
        const struct sched_layout *layout = &points->layouts.items[record->event];
        if (layout->point && !(layout->point == POINT_WAKEUP && points->has_waking))
            take_sample(points, layout, record);
    } else if (record->kind == RECORD_LOST_SAMPLES || record->kind == RECORD_LOST_TASK_RECORDS) {
        drop_pending(points);
    }
    if (record->kind == RECORD_FORK && !record->parent.is_synthesized && points->ids != IDS_SAME)
        put(points, &points->child_by_parent, record->parent.tid, record->tid);
    if (points->makes_names && (record->kind == RECORD_NAME || record->kind == RECORD_FORK))
        put(points, &points->named_tids, record->tid, 0);
}
