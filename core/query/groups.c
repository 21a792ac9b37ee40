#include "core/query/groups.h"

struct group_key group_key_of(const struct profile *profile, unsigned grouping, thread_id id,
                              uint32_t cpu)
{
    const struct thread *thread = &profile->threads.items[id];
    const struct process *process = &profile->processes.items[thread->process];
    return (struct group_key){
        .comm = grouping & GROUP_BY_COMM ? thread->name : 0,
        .program = grouping & GROUP_BY_PROGRAM ? process->name : 0,
        .pid = grouping & GROUP_BY_PID ? process->pid : 0,
        .tid = grouping & GROUP_BY_TID ? thread->tid : 0,
        .cpu = cpu,
    };
}

bool group_rows(const struct profile *profile, const struct event *event, unsigned grouping,
                const u32_vec *rows, call_groups *groups, uint32_t *group_of_row)
{
    const thread_id *threads = grouping & ~GROUP_BY_CPU ? event->samples.thread : NULL;
    const uint32_t *cpus = grouping & GROUP_BY_CPU ? event->samples.cpu : NULL;
    SCOPED(interner_free) struct interner keys = { 0 };
    SCOPED(map_free) struct map known = { 0 };
    vec_each(row, rows) {
        thread_id thread = threads ? threads[*row] : 0;
        uint32_t cpu = cpus ? cpus[*row] : 0;
        uint32_t group = map_get(&known, pair_key(thread, cpu));
        if (group == MAP_ABSENT) {
            struct group_key key = group_key_of(profile, grouping, thread, cpu);
            group = interner_add(&keys, &key, sizeof key);
            if (group == MAP_ABSENT || !map_put(&known, pair_key(thread, cpu), group) ||
                (group == groups->count && !vec_push(groups, (struct call_group){ .key = key })))
                return false;
            groups->items[group].latest_thread = MAX(groups->items[group].latest_thread, thread);
        }
        group_of_row[*row] = group;
    }
    return true;
}

static const char *name_or_unknown(const struct profile *profile, string_id name)
{
    return name ? profile_string(profile, name) : "[unknown]";
}

const char *group_thread_name(const struct profile *profile, const struct call_group *group)
{
    return name_or_unknown(profile, profile->threads.items[group->latest_thread].name);
}

const char *group_program_name(const struct profile *profile, const struct call_group *group)
{
    return name_or_unknown(profile, group->key.program);
}
