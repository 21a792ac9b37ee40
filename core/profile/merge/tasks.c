/* Queries know a process or a thread by its number, so two that only share one must not keep it. */
#include "core/profile/merge/parts.h"

#include <string.h>

enum { ID_STEP = 10000000 }; /* above any of Linux's, so the last digits stay the true number */

struct owner {
    const char *host, *name;
    int64_t from, to;
    uint32_t latest_given; /* to one that wanted this number */
    bool has_states;
};

struct numbering {
    VEC(struct owner) owners;
    struct map owner_by_id;
    struct map own_ids; /* of the current part: 1 once settled */
    size_t changed;
};

static void numbering_free(struct numbering *n)
{
    vec_free(&n->owners);
    map_free(&n->owner_by_id);
    map_free(&n->own_ids);
}

/* As when one server is recorded twice. States stay apart even then, or the last of one file and
 * the first of the next would pass for one wait, or for a wake-up. */
static bool is_same_task(const struct owner *a, const struct owner *b)
{
    return a->host[0] && strcmp(a->host, b->host) == 0 && strcmp(a->name, b->name) == 0 &&
           (a->to <= b->from || b->to <= a->from) && !(a->has_states && b->has_states);
}

static uint32_t unused_id(const struct numbering *n, uint32_t id)
{
    do
        id = id < INT32_MAX - ID_STEP ? id + ID_STEP : id % ID_STEP + 1;
    while (map_get(&n->owner_by_id, id) != MAP_ABSENT || map_get(&n->own_ids, id) != MAP_ABSENT);
    return id;
}

static bool claim(struct numbering *n, struct part *part, uint32_t id, string_id name)
{
    if (!id || map_get(&n->own_ids, id) == 1)
        return true;
    const struct profile *from = part->copier.from;
    struct owner task = { profile_fact_text(from, FACT_HOST),
                          profile_string(from, name),
                          part->copier.time_shift,
                          part->copier.time_shift + part->length,
                          id,
                          from->thread_states.count > 0 };
    if (!map_put(&n->own_ids, id, 1))
        return false;
    uint32_t index = map_get(&n->owner_by_id, id);
    if (index != MAP_ABSENT) {
        struct owner *owner = &n->owners.items[index];
        if (is_same_task(owner, &task)) {
            owner->from = MIN(owner->from, task.from);
            owner->to = MAX(owner->to, task.to);
            owner->has_states |= task.has_states;
            return true;
        }
        task.latest_given = owner->latest_given = unused_id(n, owner->latest_given);
        n->changed++;
        if (!map_put(&part->task_ids, id, task.latest_given))
            return false;
    }
    return vec_push(&n->owners, task) &&
           map_put(&n->owner_by_id, task.latest_given, (uint32_t)n->owners.count - 1);
}

static bool number_part(struct numbering *n, struct part *part)
{
    const struct profile *from = part->copier.from;
    bool fine = true;
    map_free(&n->own_ids);
    vec_each(thread, &from->threads)
        fine = fine && map_put(&n->own_ids, thread->tid, 0);
    vec_each(process, &from->processes)
        fine = fine && map_put(&n->own_ids, process->pid, 0);
    vec_each(thread, &from->threads) {
        const struct process *process = &from->processes.items[thread->process];
        fine = fine && claim(n, part, process->pid, process->name) &&
               claim(n, part, thread->tid, thread->name);
    }
    vec_each(process, &from->processes) /* Some were never sampled, and so have no thread. */
        fine = fine && claim(n, part, process->pid, process->name);
    if (!fine)
        return false;
    copy_table(&part->copier, TABLE_PROCESSES);
    copy_table(&part->copier, TABLE_THREADS);
    return true;
}

void merge_tasks(struct merge *merge)
{
    SCOPED(numbering_free) struct numbering numbering = { 0 };
    vec_each(part, &merge->parts)
        merge->builder.failed |= !number_part(&numbering, part);
    if (numbering.changed)
        merge_notice(merge, "Different processes or threads had one ID, so those of later files "
                            "have a multiple of 10,000,000 added to theirs.");
}
