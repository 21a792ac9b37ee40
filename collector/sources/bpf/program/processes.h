/* The programs that run at each exec and exit. They send a struct process_message. */
#pragma once

#include "collector/sources/bpf/program/tasks.h"

enum { MAX_PID_NAMESPACES = 33 };

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, PROCESS_RING_BYTES);
} messages SEC(".maps");

/* Returns the id of the task's process in the recorder's PID namespace, or 0. */
static __always_inline uint32_t pid_for_recorder(struct task_struct *task, uint32_t namespace)
{
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    unsigned deepest = BPF_CORE_READ(pid, level);
    for (unsigned level = 0; level < MAX_PID_NAMESPACES && level <= deepest; level++) {
        struct upid id = upid_at(pid, level);
        struct pid_namespace *ns = id.ns;
        if (BPF_CORE_READ(ns, ns.inum) == namespace)
            return id.nr;
    }
    return 0;
}

/* Returns false if the recorder cannot want it. The recorder drops the other foreign tasks. */
static __always_inline bool begin_message(struct process_message *message, struct task_struct *task,
                                          const struct probe_settings *settings, bool has_events)
{
    if (!settings->covers_all_tasks && !has_events)
        return false;
    message->pid = pid_for_recorder(task, settings->pid_namespace);
    message->time = bpf_ktime_get_ns();
    message->max_rss_pages = BPF_CORE_READ(task, signal, maxrss);
    return message->pid != 0;
}

/* The room must be a constant. */
static __always_inline void send_message(const struct process_message *message, uint64_t arguments,
                                         uint64_t size, uint64_t room)
{
    struct process_message *sent = bpf_ringbuf_reserve(&messages, sizeof *sent + room, 0);
    if (!sent)
        return;
    *sent = *message;
    barrier_var(size);
    if (size > room)
        size = room;
    barrier_var(size);
    if (bpf_probe_read_user(sent + 1, size, (const void *)arguments) == 0)
        sent->argument_bytes = size;
    bpf_ringbuf_submit(sent, BPF_RB_NO_WAKEUP);
}

static __always_inline void report_exec(const struct probe_settings *settings)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct process_message message = { .occasion = READ_AT_EXEC };
    if (!begin_message(&message, task, settings, event_context_of(task) != NULL))
        return;
    uint64_t start = BPF_CORE_READ(task, mm, arg_start);
    uint64_t size = settings->copies_arguments ? BPF_CORE_READ(task, mm, arg_end) - start : 0;
    message.arguments_are_cut = size > MAX_ARGUMENT_BYTES;
    if (size <= 512)
        send_message(&message, start, size, 512);
    else if (size <= 4096)
        send_message(&message, start, size, 4096);
    else
        send_message(&message, start, size, MAX_ARGUMENT_BYTES);
}

/* Returns 0 where the tracepoint comes after the memory is released, as it does before Linux 6.16.
 */
static __always_inline int64_t peak_pages(struct mm_struct *mm)
{
    enum { FILE_PAGES = 0, ANONYMOUS_PAGES = 1, SHARED_PAGES = 3 };
    if (!bpf_core_field_exists(mm->rss_stat[0].count) || !mm)
        return 0;
    int64_t now = BPF_CORE_READ(mm, rss_stat[FILE_PAGES].count) +
                  BPF_CORE_READ(mm, rss_stat[ANONYMOUS_PAGES].count) +
                  BPF_CORE_READ(mm, rss_stat[SHARED_PAGES].count);
    int64_t earlier = BPF_CORE_READ(mm, hiwater_rss);
    return now > earlier ? now : earlier;
}

/* A server's short-lived child may never be read from /proc. The first string is its title, if it
 * has one, and can run past the end of the arguments. */
static __always_inline void send_with_title(const struct process_message *message, uint64_t start)
{
    enum { ROOM = 512 };
    struct process_message *sent = bpf_ringbuf_reserve(&messages, sizeof *sent + ROOM, 0);
    if (!sent)
        return;
    *sent = *message;
    long size = bpf_probe_read_user_str(sent + 1, ROOM, (const void *)start);
    if (size > 0 && size < ROOM)
        sent->argument_bytes = size;
    bpf_ringbuf_submit(sent, BPF_RB_NO_WAKEUP);
}

/* Some kernels have taken the task's events away by now, so every exit is reported. */
static __always_inline void report_exit(const struct probe_settings *settings)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct process_message message = { .occasion = READ_AT_EXIT };
    if (BPF_CORE_READ(task, signal, live.counter) || !begin_message(&message, task, settings, true))
        return;
    message.peak_pages = peak_pages(BPF_CORE_READ(task, mm));
    bool wants_title =
        settings->copies_arguments && (settings->covers_all_tasks || event_context_of(task));
    send_with_title(&message, wants_title ? BPF_CORE_READ(task, mm, arg_start) : 0);
}
