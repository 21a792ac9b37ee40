#include "collector/sources/blocked/thread_list.h"

#include "collector/proc/proc.h"
#include "core/base/io.h"

#include <dirent.h>
#include <fcntl.h>

static void add_thread(struct wait_queue *queue, uint32_t tid)
{
    struct task_status status;
    if (proc_task_status(tid, &status))
        wait_queue_add_thread(queue, status.pid, tid);
}

static void add_processes(struct wait_queue *queue, const u32_vec *pids)
{
    SCOPED(map_free) struct map listed = { 0 };
    vec_each(pid, pids) {
        SCOPED(vec_release) u32_vec tids = { 0 };
        if (map_get(&listed, *pid) == MAP_ABSENT && map_put(&listed, *pid, 0) &&
            proc_list_threads(&tids, *pid))
            vec_each(tid, &tids)
                wait_queue_add_thread(queue, *pid, *tid);
    }
}

/* Version 2 and version 1 name the list differently. */
static void add_members(struct wait_queue *queue, int folder)
{
    SCOPED(close_fd) int list = openat(folder, "cgroup.threads", O_RDONLY | O_CLOEXEC);
    if (list < 0)
        list = openat(folder, "tasks", O_RDONLY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (list < 0 || !read_all(list, &text))
        return;
    const char *rest = buffer_text(&text);
    for (char *end;; rest = end) {
        uint32_t tid = (uint32_t)strtoul(rest, &end, 10);
        if (end == rest)
            return;
        add_thread(queue, tid);
    }
}

/* Adds the threads of the cgroup and of those below it, and closes the descriptor. */
static void add_cgroup(struct wait_queue *queue, int folder)
{
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    if (!entries) {
        close_fd(&folder);
        return;
    }
    add_members(queue, folder);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            add_cgroup(queue, openat(folder, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    closedir(entries);
}

/* Lists the process of every known thread too, because the forks of its siblings may have been
 * lost. */
static void add_process_trees(struct wait_queue *queue, const struct target *target)
{
    SCOPED(vec_release) u32_vec pids = { 0 };
    vec_each(id, &target->ids) {
        struct task_status status;
        if (proc_task_status(*id, &status) && !vec_push(&pids, status.pid))
            return;
    }
    vec_each(thread, &queue->threads)
        if (!vec_push(&pids, thread->pid))
            return;
    add_processes(queue, &pids);
}

void thread_list_scan(struct wait_queue *queue, const struct target *target)
{
    if (target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESSES) {
        add_process_trees(queue, target);
        return;
    }
    wait_queue_free(queue);
    *queue = (struct wait_queue){ 0 };
    SCOPED(vec_release) u32_vec pids = { 0 };
    struct error ignored = { 0 };
    if (target->kind == TARGET_THREADS) {
        vec_each(tid, &target->ids)
            add_thread(queue, *tid);
    } else if (target->cgroup) {
        add_cgroup(queue, cgroup_open(target->cgroup, &ignored));
    } else if (proc_list_processes(&pids)) {
        add_processes(queue, &pids);
    }
}
