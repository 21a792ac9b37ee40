#include "core/query/select/group_key.h"

#include "core/profile/process_tree.h"
#include "core/query/select/call_path.h"

#include <string.h>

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
        .pid_reuse = grouping & GROUP_BY_PID ? process_pid_reuse(profile, thread->process) : 0,
        .command =
            grouping & GROUP_BY_COMMAND ? process_image_of(profile, thread->process)->command : 0,
    };
}

uint64_t hash_of_task_group(const struct profile *profile, const struct group_key *key)
{
    return hash_with_string(profile, pair_key(key->pid, key->tid) ^ (uint64_t)key->pid_reuse << 56,
                            key->program);
}

uint64_t hash_of_label_group(const char *value)
{
    enum { SALT = 3 }; /* links hold these hashes */
    return hash_mix(hash_bytes(value, strlen(value)), SALT);
}
