#include "collector/tasks/tasks.h"

#include "core/base/shortage.h"

#include <stdio.h>
#include <string.h>

static void leave_process(struct tasks *tasks, struct live_thread *thread)
{
    struct live_process *process = thread->process;
    if (process && --process->threads == 0) {
        tasks->inherited_mappings -= process->inherited_mappings;
        address_space_clear(&process->mappings);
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
    map_free(&tasks->a_thread_by_pid);
    file_views_free(&tasks->views);
}

struct live_thread *tasks_find_tid(const struct tasks *tasks, uint32_t tid)
{
    uint32_t index = map_get(&tasks->thread_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &tasks->threads.items[index];
}

struct live_thread *tasks_find(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct live_thread *thread = tasks_find_tid(tasks, tid);
    return thread && thread->process->pid == pid ? thread : NULL;
}

struct live_process *tasks_find_process(const struct tasks *tasks, uint32_t pid)
{
    struct live_thread *thread = tasks_find(tasks, pid, map_get(&tasks->a_thread_by_pid, pid));
    return thread ? thread->process : NULL;
}

/* The kernel gives tid -1 to a thread that is nearly gone, and a map cannot hold that. */
static bool index_by_pid(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    return tid == MAP_ABSENT || map_put(&tasks->a_thread_by_pid, pid, tid);
}

/* Replaces any thread with this tid. A NULL process means a new one, without mappings. */
static struct live_thread *put_thread(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                      struct live_process *process)
{
    SCOPED(free_pointer)
    struct live_process *created = process ? NULL : shortage_watch(calloc(1, sizeof *created));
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
        created = NULL;
    }
    process->threads++;
    struct live_thread *thread = &tasks->threads.items[index];
    if (is_new)
        tasks->threads.count++;
    else
        leave_process(tasks, thread);
    *thread = (struct live_thread){ .tid = tid, .process = process };
    memcpy(thread->name, process->name, sizeof thread->name);
    return thread;
}

struct live_thread *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct live_thread *thread = tasks_find(tasks, pid, tid);
    return thread ? thread : put_thread(tasks, pid, tid, tasks_find_process(tasks, pid));
}

static void rename_thread(struct live_thread *thread, const char name[TASK_NAME_SIZE])
{
    memcpy(thread->name, name, sizeof thread->name);
    thread->row = 0;
    struct live_process *process = thread->process;
    if (thread->tid == process->pid || !process->name[0])
        memcpy(process->name, name, sizeof process->name);
}

/* A thread that calls exec takes the main thread's id, and no exit is reported for its own. */
static void end_threads(struct tasks *tasks, const struct live_process *process, uint64_t time)
{
    vec_each(thread, &tasks->threads)
        if (thread->process == process && !thread->exit_time)
            thread->exit_time = time;
}

void tasks_apply_name(struct tasks *tasks, const struct record *record)
{
    struct live_thread *thread;
    if (record->name.by_exec) {
        const struct live_process *before = tasks_find_process(tasks, record->pid);
        const struct file_view *view = before ? before->view : NULL;
        if (before && (before->threads > 1 || !tasks_find(tasks, record->pid, record->tid)))
            end_threads(tasks, before, record->time);
        thread = put_thread(tasks, record->pid, record->tid, NULL);
        if (thread)
            thread->process->view = view;
    } else {
        thread = tasks_get(tasks, record->pid, record->tid);
    }
    if (thread)
        rename_thread(thread, record->name.text);
}

void tasks_apply_fork(struct tasks *tasks, const struct record *record)
{
    struct live_thread *parent = tasks_find(tasks, record->parent.pid, record->parent.tid);
    struct live_process *origin =
        parent ? parent->process : tasks_find_process(tasks, record->parent.pid);
    char name[TASK_NAME_SIZE] = "";
    if (origin)
        memcpy(name, parent ? parent->name : origin->name, sizeof name);
    if (parent)
        tasks_view(tasks, parent); /* the child may be gone before its own is needed */

    bool is_thread = record->pid == record->parent.pid;
    /* The child may take the place of the origin's last thread, which would free it. */
    struct live_thread holder = { .process = origin };
    if (origin)
        origin->threads++;
    struct live_thread *child =
        put_thread(tasks, record->pid, record->tid, is_thread ? origin : NULL);
    if (child)
        rename_thread(child, name);
    if (child && origin && !is_thread && !record->parent.long_ago) {
        child->process->view = origin->view;
        child->process->layout = origin->layout;
        tasks->inherited_mappings += child->process->inherited_mappings = origin->mappings.count;
        tasks->builder->failed |= !address_space_copy(&child->process->mappings, &origin->mappings);
    }
    leave_process(tasks, &holder);
}

void tasks_apply_exit(struct tasks *tasks, const struct record *record)
{
    struct live_thread *thread = tasks_find(tasks, record->pid, record->tid);
    if (thread)
        thread->exit_time = record->time;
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
            if (map_get(&tasks->a_thread_by_pid, pid) == thread->tid)
                map_remove(&tasks->a_thread_by_pid, pid);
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
            map_get(&tasks->a_thread_by_pid, thread->process->pid) == MAP_ABSENT)
            tasks->builder->failed |= !index_by_pid(tasks, thread->process->pid, thread->tid);
}

const struct file_view *tasks_view(struct tasks *tasks, const struct live_thread *thread)
{
    struct live_process *process = thread->process;
    if (!process->view_is_own && !tasks->from_file) {
        const struct file_view *view = file_views_of_task(&tasks->views, thread->tid);
        process->view = view ? view : process->view;
        process->view_is_own = true;
    }
    return process->view;
}

thread_id tasks_thread_row(struct tasks *tasks, struct live_thread *thread)
{
    if (thread->row)
        return thread->row;
    struct builder *builder = tasks->builder;
    struct live_process *process = thread->process;
    if (!thread->name[0]) {
        char name[TASK_NAME_SIZE];
        snprintf(name, sizeof name, process->pid ? ":%d" : "swapper", (int)thread->tid);
        rename_thread(thread, name);
    }
    if (!process->row)
        process->row = builder_process(
            builder, (struct process){ process->pid, builder_string(builder, process->name) });
    struct thread row = { process->row, thread->tid, builder_string(builder, thread->name) };
    return thread->row = builder_thread(builder, row);
}
