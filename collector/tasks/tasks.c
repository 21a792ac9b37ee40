#include "collector/tasks/tasks.h"

#include "core/base/oom.h"
#include "core/profile/masking.h"

#include <stdio.h>
#include <string.h>

/* The kernel reports tid -1 for a thread that has nearly exited. */
static bool is_live(const struct tracked_thread *thread)
{
    return !thread->exit_time && thread->tid != UINT32_MAX;
}

static void leave_process(struct tasks *tasks, struct tracked_thread *thread)
{
    struct tracked_process *process = thread->process;
    if (process && --process->threads == 0) {
        tasks->inherited_mappings -= process->inherited_mappings;
        address_space_clear(&process->mappings);
        process_history_free(&process->history);
        free(process);
    }
    thread->process = NULL;
}

void tasks_free(struct tasks *tasks)
{
    vec_each(thread, &tasks->threads)
        leave_process(tasks, thread);
    vec_free(&tasks->threads);
    map_free(&tasks->thread_by_tid);
    map_free(&tasks->any_tid_by_pid);
}

struct tracked_thread *tasks_find_tid(const struct tasks *tasks, uint32_t tid)
{
    uint32_t index = map_get(&tasks->thread_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &tasks->threads.items[index];
}

struct tracked_thread *tasks_find(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct tracked_thread *thread = tasks_find_tid(tasks, tid);
    return thread && thread->process->pid == pid ? thread : NULL;
}

struct tracked_process *tasks_find_process(const struct tasks *tasks, uint32_t pid)
{
    struct tracked_thread *thread = tasks_find(tasks, pid, map_get(&tasks->any_tid_by_pid, pid));
    return thread ? thread->process : NULL;
}

/* A map cannot store the tid -1. */
static bool index_by_pid(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    return tid == MAP_ABSENT || map_put(&tasks->any_tid_by_pid, pid, tid);
}

/* Replaces any thread with this tid. A NULL process means a new one, without mappings. */
static struct tracked_thread *put_thread(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                         struct tracked_process *process)
{
    SCOPED(free_pointer)
    struct tracked_process *created = process ? NULL : oom_check(calloc(1, sizeof *created));
    uint32_t index = map_get(&tasks->thread_by_tid, tid);
    bool is_new = index == MAP_ABSENT;
    index = is_new ? (uint32_t)tasks->threads.count : index;
    if ((!process && !created) || !vec_reserve(&tasks->threads, index + 1) ||
        !index_by_pid(tasks, pid, tid) || !map_put(&tasks->thread_by_tid, tid, index)) {
        tasks->builder->failed = true;
        return NULL;
    }
    if (!process) {
        process = created;
        process->pid = pid;
        process->history = process_history_new(&tasks->log, pid);
        created = NULL;
    }
    process->threads++;
    struct tracked_thread *thread = &tasks->threads.items[index];
    if (is_new) {
        tasks->threads.count++;
    } else {
        thread->process->live_threads -= is_live(thread);
        leave_process(tasks, thread);
    }
    *thread = (struct tracked_thread){ .tid = tid, .process = process };
    process->live_threads += is_live(thread);
    memcpy(thread->name, process->history.name, sizeof thread->name);
    return thread;
}

struct tracked_thread *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct tracked_thread *thread = tasks_find(tasks, pid, tid);
    return thread ? thread : put_thread(tasks, pid, tid, tasks_find_process(tasks, pid));
}

static void rename_thread(struct tracked_thread *thread, const char name[TASK_NAME_SIZE])
{
    memcpy(thread->name, name, sizeof thread->name);
    thread->row = 0;
    struct tracked_process *process = thread->process;
    if (thread->tid == process->pid || !process->history.name[0])
        memcpy(process->history.name, name, sizeof process->history.name);
}

static void end_thread(struct tracked_thread *thread, uint64_t time)
{
    thread->process->live_threads -= is_live(thread);
    thread->exit_time = time;
}

/* A thread that calls exec takes the main thread's id, and no exit is reported for its own. */
static void end_threads(struct tasks *tasks, const struct tracked_process *process, uint64_t time)
{
    vec_each(thread, &tasks->threads)
        if (thread->process == process && !thread->exit_time)
            end_thread(thread, time);
}

/* Keeps a process, which may be NULL, until leave_process, even if it loses its last thread. */
static struct tracked_thread hold_process(struct tracked_process *process)
{
    if (process)
        process->threads++;
    return (struct tracked_thread){ .process = process };
}

static struct process_history *history_of(struct tracked_process *process)
{
    return process ? &process->history : NULL;
}

static struct tracked_thread *apply_exec(struct tasks *tasks, const struct record *record)
{
    struct tracked_process *before = tasks_find_process(tasks, record->pid);
    if (before && (before->threads > 1 || !tasks_find(tasks, record->pid, record->tid)))
        end_threads(tasks, before, record->time);
    struct tracked_thread reference = hold_process(before);
    struct tracked_thread *thread = put_thread(tasks, record->pid, record->tid, NULL);
    if (thread) {
        thread->process->view = before ? before->view : NULL;
        thread->process->parent_pid = before ? before->parent_pid : 0;
        process_history_exec(&tasks->log, &thread->process->history, history_of(before),
                             record->time);
    }
    leave_process(tasks, &reference);
    return thread;
}

void tasks_apply_name(struct tasks *tasks, const struct record *record)
{
    struct tracked_thread *thread = record->name.by_exec
                                        ? apply_exec(tasks, record)
                                        : tasks_get(tasks, record->pid, record->tid);
    if (!thread)
        return;
    rename_thread(thread, record->name.text);
    if (thread->tid == record->pid)
        process_history_ask_for_reading(&tasks->log, &thread->process->history);
}

void tasks_apply_fork(struct tasks *tasks, const struct record *record)
{
    struct tracked_thread *parent = tasks_find(tasks, record->parent.pid, record->parent.tid);
    struct tracked_process *forker =
        parent ? parent->process : tasks_find_process(tasks, record->parent.pid);
    char name[TASK_NAME_SIZE] = "";
    if (forker)
        memcpy(name, parent ? parent->name : forker->history.name, sizeof name);
    if (parent)
        tasks_view(tasks, parent); /* the child may be gone before its own is needed */

    bool is_thread = record->pid == record->parent.pid;
    struct tracked_process *earlier = is_thread ? NULL : tasks_find_process(tasks, record->pid);
    if (earlier && earlier->history.row && !earlier->history.ending) /* Its exit was lost. */
        process_history_end(&tasks->log, &earlier->history, PROCESS_LEFT, record->time);
    /* The child may replace the last thread of the forking process. */
    struct tracked_thread reference = hold_process(forker);
    struct tracked_thread *child =
        put_thread(tasks, record->pid, record->tid, is_thread ? forker : NULL);
    if (child)
        rename_thread(child, name);
    if (child && !is_thread)
        process_history_fork(&tasks->log, &child->process->history, history_of(forker),
                             record->parent.is_synthesized ? 0 : record->time);
    if (child && forker && !is_thread && !record->parent.is_synthesized) {
        child->process->parent_pid = forker->pid;
        child->process->knows_program = forker->knows_program;
        child->process->program = forker->program;
        child->process->view = forker->view;
        child->process->layout = forker->layout;
        child->process->inherited_mappings = forker->mappings.count;
        tasks->inherited_mappings += forker->mappings.count;
        tasks->builder->failed |= !address_space_copy(&child->process->mappings, &forker->mappings);
    }
    leave_process(tasks, &reference);
}

void tasks_apply_exit(struct tasks *tasks, const struct record *record)
{
    struct tracked_thread *thread = tasks_find(tasks, record->pid, record->tid);
    if (!thread)
        return;
    end_thread(thread, record->time);
    struct tracked_process *process = thread->process;
    /* The kernel reports an exit, before any mapping, when it stops following a setuid program. */
    bool is_hidden = process->history.by_exec && !process->mappings.count;
    if (!process->live_threads)
        process_history_end(&tasks->log, &process->history,
                            is_hidden ? PROCESS_LEFT : PROCESS_EXITED, record->time);
}

void tasks_apply_reading(struct tasks *tasks, const struct record *record)
{
    struct tracked_process *process = tasks_find_process(tasks, record->pid);
    if (process)
        process_history_take_reading(&tasks->log, &process->history,
                                     history_of(tasks_find_process(tasks, record->reading.parent)),
                                     record);
}

void tasks_list_processes(struct tasks *tasks, watched_processes *list)
{
    list->count = 0;
    vec_each(thread, &tasks->threads) {
        const struct process_history *history = &thread->process->history;
        if (process_history_is_watched(&tasks->log, history) &&
            map_get(&tasks->any_tid_by_pid, history->pid) == thread->tid)
            tasks->builder->failed |= !vec_push(
                list, (struct watched_process){ history->pid, history->since, history->request });
    }
}

void tasks_forget_exited(struct tasks *tasks, uint64_t before_time)
{
    size_t kept = 0;
    vec_each(thread, &tasks->threads)
        kept += !thread->exit_time || thread->exit_time >= before_time;
    if (kept == tasks->threads.count)
        return;
    kept = 0;
    vec_each(thread, &tasks->threads) {
        uint32_t pid = thread->process->pid;
        if (thread->exit_time && thread->exit_time < before_time) {
            if (map_get(&tasks->any_tid_by_pid, pid) == thread->tid)
                map_remove(&tasks->any_tid_by_pid, pid);
            map_remove(&tasks->thread_by_tid, thread->tid);
            leave_process(tasks, thread);
        } else {
            tasks->builder->failed |= !map_put(&tasks->thread_by_tid, thread->tid, (uint32_t)kept);
            tasks->threads.items[kept++] = *thread;
        }
    }
    tasks->threads.count = kept;
    vec_each(thread, &tasks->threads)
        if (!thread->exit_time &&
            map_get(&tasks->any_tid_by_pid, thread->process->pid) == MAP_ABSENT)
            tasks->builder->failed |= !index_by_pid(tasks, thread->process->pid, thread->tid);
}

void tasks_end_vanished(struct tasks *tasks, uint64_t time)
{
    vec_each(thread, &tasks->threads) {
        struct process_info info;
        if (is_live(thread) && thread->tid && !host_process_info(tasks->host, thread->tid, &info))
            end_thread(thread, time);
    }
}

void tasks_begin_segment(struct tasks *tasks, struct copier *copier)
{
    vec_each(thread, &tasks->threads) {
        thread->row = 0;
        thread->runtime_name = copy_string(copier, thread->runtime_name);
        process_history_begin_segment(&tasks->log, &thread->process->history);
    }
}

const struct file_view *tasks_view(struct tasks *tasks, const struct tracked_thread *thread)
{
    struct tracked_process *process = thread->process;
    if (!process->view_is_own) {
        const struct file_view *view = host_file_view(tasks->host, thread->tid);
        process->view = view ? view : process->view;
        process->view_is_own = true;
    }
    return process->view;
}

void tasks_set_runtime_name(struct tracked_thread *thread, string_id name)
{
    if (!name || name == thread->runtime_name)
        return;
    thread->runtime_name = name;
    thread->row = 0;
}

thread_id tasks_thread_row(struct tasks *tasks, struct tracked_thread *thread)
{
    if (thread->row)
        return thread->row;
    struct builder *builder = tasks->builder;
    struct tracked_process *process = thread->process;
    if (!thread->name[0]) {
        char name[TASK_NAME_SIZE];
        snprintf(name, sizeof name, process->pid ? ":%d" : "swapper", (int)thread->tid);
        rename_thread(thread, name);
    }
    struct thread row = { process_history_row(&tasks->log, &process->history), thread->tid,
                          thread->runtime_name };
    if (!row.name)
        row.name = masked_task_name(builder, thread->name);
    thread->row = builder_thread(builder, row);
    return thread->row;
}
