#include "collector/events/placement.h"

#include "collector/permissions/perf_access.h"
#include "collector/proc/id_list.h"
#include "collector/proc/proc.h"
#include "core/base/io.h"

#include <errno.h>
#include <string.h>

void attr_set_flag(struct perf_event_attr *attr, enum attr_flag flag)
{
    char *flags = (char *)&attr->read_format + sizeof attr->read_format;
    flags[flag / 8] |= 1 << flag % 8;
}

enum inheritance choose_inheritance(const struct target *target)
{
    if (target->kind == TARGET_THREADS)
        return INHERIT_NOTHING;
    if (!target->no_inherit)
        return INHERIT_ALL;
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1 };
    attr_set_flag(&attr, ATTR_INHERIT_THREAD);
    return perf_probe(&attr, 0, -1) == 0 ? INHERIT_THREADS : INHERIT_NOTHING;
}

struct member {
    struct open_event open;
    const struct event_part *part;
    bool is_hardware;
};

/* A group's descriptors join the set only when all are open, since the set may hand the leader to a
 * helper. */
struct group {
    VEC(struct member) members;
};

static void close_group(struct group *group)
{
    vec_each(member, &group->members)
        close_fd(&member->open.fd);
    vec_free(&group->members);
}

/* On a hybrid CPU, a group is split into one group for each type of core. */
static const struct member *find_leader(const struct group *group, const struct event_part *part,
                                        struct place where)
{
    vec_each(member, &group->members) {
        const u32_vec *own = &part->cpus, *other = &member->part->cpus;
        bool same_cores =
            own->count == other->count && (!own->count || *own->items == *other->items);
        bool same_pmu = member->part->type == part->type || member->part->type < PERF_TYPE_MAX ||
                        part->type < PERF_TYPE_MAX;
        if (!member->open.follows_leader && same_pmu && (where.cpu >= 0 || same_cores))
            return member;
    }
    return NULL;
}

static bool explain(int code, const struct planned_event *event, struct place where, bool in_group,
                    struct error *err)
{
    if (code == EINVAL && in_group)
        return error_set(err, code,
                         "%s does not fit in its group, whose events must all be counted by one "
                         "PMU at the same time; make the group smaller",
                         event->spec.name);
    if (code != ESRCH && code != EMFILE && !is_denial(code))
        return error_set(err, code, "cannot open the event %s: %s", event->spec.name,
                         strerror(code));
    if (code == EPERM && event_is_tracepoint(&event->spec) && may_trace())
        return error_set(
            err, code,
            "the kernel does not allow sampling %s; `hearth stat` may be able to count it",
            event->spec.name);
    return where.pid < 0 || where.in_cgroup
               ? explain_no_cpu_access(code, err)
               : explain_no_task_access(code, "process", (uint32_t)where.pid, err);
}

/* An event that is open several times on one task reports the same enabled time each time. */
static enum enabled_time enabled_time_of(const struct event_spec *spec, size_t part,
                                         struct place where, bool is_multiplexed)
{
    bool on_task = where.pid >= 0 && !where.in_cgroup;
    if (!is_multiplexed || (on_task && (where.cpu >= 0 || spec->one_core_type)))
        return ENABLED_AS_RUNNING;
    return on_task && part > 0 ? ENABLED_ALREADY_ADDED : ENABLED_AS_READ;
}

static bool open_part(const struct placement *what, size_t index, size_t part, struct place where,
                      struct group *group, struct error *err)
{
    const struct planned_event *event = &what->events[index];
    struct member member = { .part = &event->spec.parts.items[part] };
    const struct member *leader = find_leader(group, member.part, where);
    member.is_hardware = event_is_hardware(&event->spec) || (leader && leader->is_hardware);
    struct perf_event_attr attr = event_part_attr(event, part);
    attr.inherit = where.inherit != INHERIT_NOTHING;
    if (where.inherit == INHERIT_THREADS)
        attr_set_flag(&attr, ATTR_INHERIT_THREAD);
    attr.disabled = !leader;
    attr.enable_on_exec = where.starts_on_exec && !leader;
    member.open = (struct open_event){
        .cpu = where.cpu,
        .use = what->use,
        .slot = what->first_slot + (uint32_t)index,
        .starts_on_exec = where.starts_on_exec,
        .follows_leader = leader != NULL,
        .enabled_time = enabled_time_of(&event->spec, part, where, member.is_hardware),
    };
    member.open.fd = perf_open_in_group(&attr, where.pid, where.cpu, leader ? leader->open.fd : -1,
                                        where.in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    if (member.open.fd < 0)
        return explain(errno, event, where, leader != NULL, err);
    if (!vec_push(&group->members, member)) {
        close(member.open.fd);
        return error_no_memory(err);
    }
    return !what->on_open || what->on_open(what->context, member.open.fd, member.open.slot, err);
}

static bool add_group_to_set(struct group *group, struct event_set *set, struct error *err)
{
    vec_each(member, &group->members) {
        struct open_event open = member->open;
        member->open.fd = -1;
        if (!event_set_add(set, open, err))
            return false;
    }
    group->members.count = 0;
    return true;
}

bool place_events(const struct placement *what, struct place where, struct error *err)
{
    SCOPED(close_group) struct group group = { 0 };
    for (size_t i = 0; i < what->count; i++) {
        const struct planned_event *event = &what->events[i];
        if (!event->spec.joins_group && !add_group_to_set(&group, what->set, err))
            return false;
        for (size_t part = 0; !event->refusal && part < event->spec.parts.count; part++) {
            const u32_vec *cpus = &event->spec.parts.items[part].cpus;
            bool counts_here =
                where.cpu < 0 || !cpus->count || id_list_has(cpus, (uint32_t)where.cpu);
            if (counts_here && !open_part(what, i, part, where, &group, err))
                return false;
        }
    }
    return add_group_to_set(&group, what->set, err);
}

bool skip_descendant(uint32_t pid, u32_vec *denied, struct error *err)
{
    bool is_denied = is_denial(err->code);
    if (!is_denied && err->code != ESRCH && err->code != ENOENT)
        return false;
    *err = (struct error){ 0 };
    struct task_status status;
    bool is_missed = is_denied && proc_task_status(pid, &status) && status.running;
    return !is_missed || !denied || vec_push(denied, pid) || error_no_memory(err);
}
