#include "cli/top/followed.h"

#include "collector/proc/proc.h"

bool followed_begin(struct followed *followed, const struct target *target)
{
    followed->asked.kind = target->kind;
    vec_each(id, &target->ids)
        if (!vec_push(&followed->asked.ids, *id))
            return false;
    return true;
}

/* The kernel makes the same permission check for reading this link as for sampling. */
static bool may_sample(uint32_t pid)
{
    char program[PATH_MAX];
    return pid != (uint32_t)getpid() && proc_read_link(pid, "exe", program, sizeof program);
}

bool followed_list(struct followed *followed, struct target *target)
{
    if (target->kind == TARGET_CPUS)
        return true;
    SCOPED(vec_release) u32_vec all = { 0 };
    if (followed->all_own && !proc_list_processes(&all))
        all.count = 0;
    target->ids.count = 0;
    vec_each(id, followed->all_own ? &all : &followed->asked.ids) {
        bool is_wanted = !followed->all_own || may_sample(*id);
        if (is_wanted && target_task_is_running(followed->asked.kind, *id) &&
            !vec_push(&target->ids, *id))
            break;
    }
    return target->ids.count > 0;
}
