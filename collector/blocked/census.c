#include "collector/blocked/census.h"

#include "collector/events/cgroup.h"
#include "collector/process/id_list.h"
#include "collector/process/proc_scan.h"
#include "core/base/io.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

static void add_thread(struct roster *roster, uint32_t tid)
{
    struct task_status status;
    if (proc_task_status(tid, &status))
        roster_add(roster, status.pid, tid);
}

static void add_processes(struct roster *roster, const u32_vec *pids)
{
    SCOPED(map_free) struct map listed = { 0 };
    vec_each(pid, pids) {
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%u/task", *pid);
        SCOPED(vec_release) u32_vec tids = { 0 };
        if (map_get(&listed, *pid) == MAP_ABSENT && map_put(&listed, *pid, 0) &&
            id_list_read_folder(&tids, folder))
            vec_each(tid, &tids)
                roster_add(roster, *pid, *tid);
    }
}

/* Version 2 and version 1 name the list differently. */
static void add_members(struct roster *roster, int folder)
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
        add_thread(roster, tid);
    }
}

/* With the cgroups below it. Takes over the descriptor. */
static void add_cgroup(struct roster *roster, int folder)
{
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    if (!entries) {
        close_fd(&folder);
        return;
    }
    add_members(roster, folder);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            add_cgroup(roster, openat(folder, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    closedir(entries);
}

/* The roster's threads may have had siblings whose forks were lost. */
static void add_families(struct roster *roster, const struct target *target)
{
    SCOPED(vec_release) u32_vec pids = { 0 };
    vec_each(id, &target->ids) {
        struct task_status status;
        if (proc_task_status(*id, &status) && !vec_push(&pids, status.pid))
            return;
    }
    vec_each(thread, &roster->threads)
        if (!vec_push(&pids, thread->pid))
            return;
    add_processes(roster, &pids);
}

void census_take(struct roster *roster, const struct target *target)
{
    if (target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESSES) {
        add_families(roster, target);
        return;
    }
    roster_free(roster);
    *roster = (struct roster){ 0 };
    SCOPED(vec_release) u32_vec pids = { 0 };
    struct error ignored = { 0 };
    if (target->kind == TARGET_THREADS) {
        vec_each(tid, &target->ids)
            add_thread(roster, *tid);
    } else if (target->cgroup) {
        add_cgroup(roster, cgroup_open(target->cgroup, &ignored));
    } else if (id_list_read_folder(&pids, "/proc")) {
        add_processes(roster, &pids);
    }
}
