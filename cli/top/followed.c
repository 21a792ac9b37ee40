#include "cli/top/followed.h"

#include "collector/events/id_list.h"
#include "collector/process/proc_scan.h"
#include "core/base/io.h"

#include <stdio.h>
#include <string.h>

struct birth {
    uint32_t parent;
    uint64_t tick;
};

static bool read_birth(uint32_t pid, struct birth *birth)
{
    enum { PARENT_FIELD = 4, START_FIELD = 22 };
    SCOPED(buffer_free) struct buffer stat = { 0 };
    const char *at =
        read_file(&stat, "/proc/%u/stat", pid) ? strrchr(buffer_text(&stat), ')') : NULL;
    for (int field = 3; at && (at = strchr(at + 1, ' ')); field++) {
        if (field == PARENT_FIELD)
            birth->parent = (uint32_t)strtoul(at, NULL, 10);
        if (field == START_FIELD) {
            birth->tick = strtoull(at, NULL, 10);
            return true;
        }
    }
    return false;
}

bool followed_begin(struct followed *followed, const struct target *target)
{
    struct birth own = { 0 };
    followed->by_thread = target->kind == TARGET_THREADS;
    followed->began = read_birth((uint32_t)getpid(), &own) ? own.tick : UINT64_MAX;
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

static bool descends_from_followed(const struct followed *followed, uint32_t pid)
{
    for (struct birth birth; !id_list_has(&followed->ids, pid); pid = birth.parent)
        if (!read_birth(pid, &birth) || birth.tick < followed->began)
            return false;
    return true;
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
    if (!followed->by_thread && !id_list_read_folder(&all, "/proc"))
        all.count = 0;
    target->ids.count = 0;
    vec_each(id, all.count ? &all : &followed->ids) {
        bool is_wanted =
            followed->by_thread || ((followed->all_own || descends_from_followed(followed, *id)) &&
                                    (id_list_has(&followed->ids, *id) || may_sample(*id)));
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
