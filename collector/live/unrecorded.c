#include "collector/live/unrecorded.h"

#include "collector/permissions/perf_access.h"
#include "collector/proc/proc.h"
#include "core/profile/masking.h"

#include <linux/capability.h>
#include <string.h>

/* The kernel closes a task's events when it executes a program that the user may not inspect. That
 * appears as an exit between the exec's record and the program's first mapping. */
enum process_state { RUNNING, MAIN_THREAD_ENDED, HIDDEN };

enum { MAX_NAMED = 3 };

void unrecorded_free(struct unrecorded *unrecorded)
{
    map_free(&unrecorded->state_by_pid);
    map_free(&unrecorded->name_by_pid);
    map_free(&unrecorded->threads_by_pid);
    vec_free(&unrecorded->hidden_names);
}

static void set_state(struct unrecorded *unrecorded, uint32_t pid, enum process_state state)
{
    unrecorded->builder->failed |= !map_put(&unrecorded->state_by_pid, pid, state);
    map_remove(&unrecorded->name_by_pid, pid);
    map_remove(&unrecorded->threads_by_pid, pid);
}

static void count_thread(struct unrecorded *unrecorded, uint32_t pid, bool began)
{
    uint32_t count = map_get(&unrecorded->threads_by_pid, pid);
    count = count == MAP_ABSENT ? 0 : count;
    if (began || count > 1) {
        unrecorded->builder->failed |=
            !map_put(&unrecorded->threads_by_pid, pid, began ? count + 1 : count - 1);
        return;
    }
    map_remove(&unrecorded->threads_by_pid, pid);
    if (map_get(&unrecorded->state_by_pid, pid) == MAIN_THREAD_ENDED)
        map_remove(&unrecorded->state_by_pid, pid);
}

void unrecorded_begin(struct unrecorded *unrecorded, const u32_vec *attached, const u32_vec *denied)
{
    vec_each(pid, attached)
        set_state(unrecorded, *pid, RUNNING);
    unrecorded->has_denied = denied->count > 0;
    if (!unrecorded->has_denied)
        return;
    SCOPED(buffer_free) struct buffer text = { 0 };
    buffer_add_text(&text, "The kernel does not let this user record some child processes: ");
    proc_describe_processes(&text, denied);
    buffer_add_text(&text, ".");
    SCOPED(buffer_free) struct buffer remedy = { 0 };
    buffer_printf(&remedy, "To include them, %s.", remedy_for_capability(CAP_SYS_PTRACE).text);
    builder_notice(unrecorded->builder, NOTICE_UNRECORDED "children", buffer_text(&text),
                   buffer_text(&remedy));
}

static void note_exit(struct unrecorded *unrecorded, uint32_t pid)
{
    string_id name = map_get(&unrecorded->name_by_pid, pid);
    if (name == MAP_ABSENT) {
        /* A second event on the task reports the same exit again. */
        if (map_get(&unrecorded->state_by_pid, pid) != RUNNING)
            return;
        if (map_get(&unrecorded->threads_by_pid, pid) == MAP_ABSENT)
            map_remove(&unrecorded->state_by_pid, pid);
        else
            unrecorded->builder->failed |=
                !map_put(&unrecorded->state_by_pid, pid, MAIN_THREAD_ENDED);
        return;
    }
    set_state(unrecorded, pid, HIDDEN);
    vec_each(known, &unrecorded->hidden_names)
        if (*known == name)
            return;
    unrecorded->builder->failed |= !vec_push(&unrecorded->hidden_names, name);
}

bool unrecorded_take(struct unrecorded *unrecorded, const struct record *record)
{
    if (record->kind == RECORD_SAMPLE)
        return !unrecorded->hidden_names.count ||
               map_get(&unrecorded->state_by_pid, record->pid) != HIDDEN;
    if (record->kind == RECORD_NAME && record->name.by_exec) {
        set_state(unrecorded, record->pid, RUNNING);
        unrecorded->builder->failed |=
            !map_put(&unrecorded->name_by_pid, record->pid,
                     masked_task_name(unrecorded->builder, record->name.text));
    } else if (record->kind == RECORD_MAPPING) {
        map_remove(&unrecorded->name_by_pid, record->pid);
    } else if (record->kind == RECORD_FORK && record->pid != record->parent.pid) {
        set_state(unrecorded, record->pid, RUNNING);
    } else if (record->kind == RECORD_EXIT && record->pid == record->tid) {
        note_exit(unrecorded, record->pid);
    } else if (record->kind == RECORD_FORK || record->kind == RECORD_EXIT) {
        count_thread(unrecorded, record->pid, record->kind == RECORD_FORK);
    } else if (record->kind == RECORD_LOST_TASK_RECORDS) {
        map_free(&unrecorded->name_by_pid);
        unrecorded->name_by_pid = (struct map){ 0 };
    }
    return true;
}

void unrecorded_carry_over(struct unrecorded *unrecorded, struct copier *copier)
{
    vec_each(name, &unrecorded->hidden_names)
        *name = copy_string(copier, *name);
    const struct map *names = &unrecorded->name_by_pid;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].value_plus_one)
            names->slots[i].value_plus_one =
                copy_string(copier, names->slots[i].value_plus_one - 1) + 1;
}

void unrecorded_notice_hidden(const struct unrecorded *unrecorded)
{
    const u32_vec *names = &unrecorded->hidden_names;
    if (!names->count)
        return;
    SCOPED(buffer_free) struct buffer text = { 0 };
    bool has_sudo = false;
    buffer_add_text(&text, "The kernel stops recording a process, and all that it starts, when it "
                           "runs a program that is setuid or setgid, has file capabilities or is "
                           "not readable: ");
    for (size_t i = 0; i < MIN(names->count, (size_t)MAX_NAMED); i++) {
        const char *name = profile_string(unrecorded->builder->profile, names->items[i]);
        buffer_printf(&text, "%s%s", i ? ", " : "", name);
        has_sudo |= strcmp(name, "sudo") == 0;
    }
    buffer_add_text(&text, names->count > MAX_NAMED ? " and more." : ".");
    SCOPED(buffer_free) struct buffer remedy = { 0 };
    if (has_sudo && geteuid() != 0)
        buffer_add_text(&remedy, "Put sudo before hearth, as in `sudo hearth record COMMAND`.");
    else if (probe_access(ACCESS_WHOLE_CPUS) == 0)
        buffer_add_text(&remedy, "Add -a, which samples every process.");
    else
        buffer_printf(&remedy, "Add -a, which samples every process, and %s.",
                      remedy_for_full_rights().text);
    builder_notice(unrecorded->builder, NOTICE_UNRECORDED "programs", buffer_text(&text),
                   buffer_text(&remedy));
}

void unrecorded_notice_survivors(const struct unrecorded *unrecorded, u32_vec *pids)
{
    pids->count = 0;
    const struct map *states = &unrecorded->state_by_pid;
    for (size_t i = 0; i < states->capacity; i++) {
        uint32_t pid = (uint32_t)states->slots[i].key;
        struct task_status status;
        if (states->slots[i].value_plus_one && map_get(states, pid) != HIDDEN &&
            proc_task_status(pid, &status) && status.running)
            unrecorded->builder->failed |= !vec_push(pids, pid);
    }
    if (!pids->count)
        return;
    SCOPED(buffer_free) struct buffer text = { 0 };
    buffer_add_text(&text, "The recording ended when its program exited, but these child processes "
                           "kept running unrecorded: ");
    proc_describe_processes(&text, pids);
    buffer_add_text(&text, ".");
    builder_notice(unrecorded->builder, NOTICE_UNRECORDED "survivors", buffer_text(&text),
                   "Attach to them with -p, or keep the program in the foreground until its work "
                   "is done.");
}

void notice_out_of_memory(struct builder *builder)
{
    builder_notice(builder, "out_of_memory",
                   "hearth ran out of memory while it recorded, so samples, frames or names may be "
                   "missing.",
                   "Free some memory or raise its limit, and record again.");
}
