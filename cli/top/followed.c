#include "cli/top/followed.h"

#include "collector/process/id_list.h"
#include "collector/process/proc_scan.h"
#include "core/base/io.h"

#include <stdio.h>

bool followed_begin(struct followed *followed, const struct target *target)
{
    followed->by_thread = target->kind == TARGET_THREADS;
    vec_each(id, &target->ids)
        if (!vec_push(&followed->ids, *id))
            return false;
    return true;
}

static bool is_running(const struct followed *followed, uint32_t id)
{
    struct task_status status;
    return proc_task_status(id, &status) &&
           (followed->by_thread ? status.thread_running : status.running);
}

/* The kernel asks the same of whoever reads this link as of whoever samples. */
static bool may_sample(uint32_t pid)
{
    char path[40], first_byte;
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    return pid != (uint32_t)getpid() && readlink(path, &first_byte, 1) > 0;
}

bool followed_list(struct followed *followed, struct target *target)
{
    if (target->kind == TARGET_CPUS)
        return true;
    SCOPED(vec_release) u32_vec all = { 0 };
    if (followed->all_own && !id_list_read_folder(&all, "/proc"))
        all.count = 0;
    target->ids.count = 0;
    vec_each(id, followed->all_own ? &all : &followed->ids) {
        bool is_wanted = !followed->all_own || may_sample(*id);
        if (is_wanted && is_running(followed, *id) && !vec_push(&target->ids, *id))
            break;
    }
    return target->ids.count > 0;
}

bool followed_remain(const struct followed *followed)
{
    vec_each(id, &followed->ids)
        if (is_running(followed, *id))
            return true;
    return followed->ids.count == 0;
}
