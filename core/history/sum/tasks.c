/* Copies threads and their states. With samples, a task stays one task from segment to segment, and
 * those of different hosts stay apart. Otherwise only the names of programs are kept. */
#include "core/history/sum/parts.h"
#include "core/query/select/spans.h"

#include <string.h>

enum { ID_STEP = 10000000 }; /* above any of Linux's, so the last digits stay the true number */

void part_find_host(struct part *part)
{
    struct sum *sum = part->sum;
    if (sum->options.form != SUM_SAMPLES)
        return;
    const char *name = part->sender ? label_pairs_get(part->sender, HOST_LABEL) : NULL;
    name = name ? name : profile_fact_text(part->profile, FACT_HOST);
    part->host = interner_add(&sum->host_names, name, strlen(name));
    sum->builder.failed |=
        part->host == MAP_ABSENT || !vec_resize(&sum->hosts, sum->host_names.entries.count);
}

/* Queries know a task by its number alone. */
uint32_t part_map_task_id(struct part *part, uint32_t id)
{
    struct sum *sum = part->sum;
    uint64_t key = pair_key(part->host, id);
    uint32_t number = map_get(&sum->task_ids, key);
    if (id >= ID_STEP || !id)
        return id;
    if (number != MAP_ABSENT)
        return number;
    uint32_t latest = map_get(&sum->latest_task_ids, id);
    number = latest == MAP_ABSENT ? id : latest + ID_STEP;
    sum->is_renumbered |= number != id;
    if (number < INT32_MAX - ID_STEP)
        sum->builder.failed |= !map_put(&sum->latest_task_ids, id, number);
    else
        number = INT32_MAX - sum->spare_task_ids++;
    sum->builder.failed |= !map_put(&sum->task_ids, key, number);
    return number;
}

thread_id part_map_thread(struct part *part, thread_id id)
{
    struct builder *builder = &part->sum->builder;
    thread_id *mapped = &part->copier.ids[TABLE_THREADS].items[id];
    if (!id || *mapped)
        return *mapped;
    const struct thread *own = &part->profile->threads.items[id];
    struct thread thread = { .process = part_map_process(part, own->process) };
    if (part->sum->options.form == SUM_SAMPLES) {
        thread.tid = part_map_task_id(part, own->tid);
        thread.name = copy_string(&part->copier, own->name);
    } else {
        thread.name = builder->profile->processes.items[thread.process].name;
    }
    *mapped = builder_thread(builder, thread);
    return *mapped;
}

/* A CPU runs one thread at a time, so each host's are numbered after those of the hosts before. */
static uint32_t first_cpu_of_host(struct part *part)
{
    struct sum *sum = part->sum;
    struct host *host = &sum->hosts.items[part->host];
    if (host->has_cpus)
        return host->first_cpu;
    uint32_t count = (uint32_t)profile_fact_number(part->profile, FACT_CPUS, 0);
    vec_each(state, &part->profile->thread_states)
        count = MAX(count, state->cpu + 1);
    *host = (struct host){ sum->cpus, true };
    sum->cpus += count;
    return host->first_cpu;
}

/* A thread's states have no hole and no overlap, even where segments do. */
static void append_state(struct sum *sum, struct thread_state state)
{
    struct profile *profile = sum->builder.profile;
    uint32_t tid = profile->threads.items[state.thread].tid;
    uint32_t last = map_get(&sum->last_state_by_tid, tid);
    if (last != MAP_ABSENT) {
        struct thread_state before = profile->thread_states.items[last];
        int64_t from = before.time + before.duration, to = state.time + state.duration;
        if (to <= from)
            return;
        struct thread_state gap = { .time = from,
                                    .duration = state.time - from,
                                    .thread = before.thread,
                                    .kind = THREAD_UNKNOWN,
                                    .cpu = before.cpu };
        if (gap.duration > 0)
            builder_row(&sum->builder, TABLE_THREAD_STATES, &gap);
        state.time = MAX(state.time, from);
        state.duration = to - state.time;
    }
    last = builder_row(&sum->builder, TABLE_THREAD_STATES, &state);
    sum->builder.failed = sum->builder.failed || !map_put(&sum->last_state_by_tid, tid, last);
}

/* States have no labels, so they follow the samples of their thread. */
void part_add_states(struct part *part)
{
    const thread_id *threads = part->copier.ids[TABLE_THREADS].items;
    const struct label_pairs *filter = part->sum->options.filter;
    const struct selection range = { .timed = true,
                                     .from = part->period.from,
                                     .to = part->period.to };
    bool keeps_all = !filter || !filter->all.count;
    vec_each(row, &part->profile->thread_states) {
        struct thread_state state = *row;
        if (part->sum->builder.failed)
            return;
        if (!(keeps_all || threads[state.thread]) || !state_clip(&state, &range))
            continue;
        state.time += part->copier.time_shift;
        state.thread = part_map_thread(part, state.thread);
        state.cpu += first_cpu_of_host(part);
        state.stack = part_map_stack(part, state.stack);
        append_state(part->sum, state);
    }
}

void part_add_wakeups(struct part *part)
{
    const thread_id *threads = part->copier.ids[TABLE_THREADS].items;
    vec_each(row, &part->profile->wakeups) {
        struct wakeup wakeup = *row;
        if (!threads[wakeup.woken] || wakeup.time < part->period.from ||
            wakeup.time >= part->period.to)
            continue;
        wakeup.waker = threads[wakeup.waker] ? wakeup.waker : 0;
        wakeup.stack = wakeup.waker ? wakeup.stack : 0;
        part_map_stack(part, wakeup.stack); /* so that the copy finds it */
        copy_row(&part->copier, TABLE_WAKEUPS, &wakeup);
    }
}
