/* Identifies the sampled task. */
#pragma once

#include "collector/sources/bpf/program/job.h"

enum { MAX_EVENTS_OF_TASK = 4096 };

static __always_inline struct upid upid_at(struct pid *pid, unsigned level)
{
    struct upid id = { 0 };
    bpf_probe_read_kernel(&id, sizeof id,
                          (char *)pid + bpf_core_field_offset(pid->numbers) + level * sizeof id);
    return id;
}

/* Returns the id of the task's process in the PID namespace, or 0 if it is outside it. */
static __always_inline uint32_t pid_in_namespace(struct task_struct *task, struct pid_namespace *ns)
{
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    unsigned level = BPF_CORE_READ(ns, level);
    struct upid id = { 0 };
    if (level <= BPF_CORE_READ(pid, level))
        id = upid_at(pid, level);
    return id.ns == ns ? id.nr : 0;
}

static __always_inline struct task_struct *owner_of(struct perf_event *event)
{
    struct perf_event *parent = BPF_CORE_READ(event, parent);
    if (parent)
        event = parent;
    return BPF_CORE_READ(event, owner);
}

struct event_search {
    struct cpu_state *state;
    struct list_head *list;
    struct task_struct *recorder;
};

static long check_event(uint32_t index, struct event_search *search)
{
    (void)index;
    struct cpu_state *state = search->state;
    bpf_probe_read_kernel(&state->next, sizeof state->next, (const void *)state->next);
    if (!state->next || state->next == (uint64_t)search->list)
        return LOOP_BREAK;
    struct perf_event *event = NULL;
    event = (struct perf_event *)(state->next - bpf_core_field_offset(event->event_entry));
    if (owner_of(event) != search->recorder)
        return LOOP_CONTINUE;
    state->is_recorded = true;
    return LOOP_BREAK;
}

static __always_inline struct perf_event_context *event_context_of(struct task_struct *task)
{
    if (bpf_core_field_exists(task->perf_event_ctxp))
        return BPF_CORE_READ(task, perf_event_ctxp);
    return BPF_CORE_READ((struct task_struct___old *)task, perf_event_ctxp[1]);
}

/* A recorded task has inherited an event of the recorder's, the one for its task records. That is
 * so from its first instruction, long before the recorder hears of it. */
static __always_inline bool is_recorded(struct cpu_state *state, struct task_struct *task,
                                        struct perf_event *sampling_event)
{
    struct perf_event_context *context = event_context_of(task);
    if (!context)
        return false;
    struct event_search search = { state, &context->event_list, owner_of(sampling_event) };
    state->next = (uint64_t)search.list;
    state->is_recorded = false;
    bpf_loop(MAX_EVENTS_OF_TASK, check_event, &search, 0);
    return state->is_recorded;
}
