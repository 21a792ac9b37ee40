#include "core/query/timechart/lanes.h"

#include "core/base/text.h"
#include "core/query/idle.h"
#include "core/query/operand.h"

#include <errno.h>
#include <stdio.h>

enum { MOST_CPUS = 8192, MOST_CPUS_OPEN_UNASKED = 16 };

bool lane_request_parse(struct lane_request *request, struct params *params, struct error *err)
{
    static const char *const orders[] = { "running", "runnable", "io", "start", NULL };
    static const char *const cpus[] = { "auto", "open", "closed", "none", NULL };
    request->most_cpus_open = MOST_CPUS_OPEN_UNASKED;
    return window_parse(&request->window, params, err) &&
           params_choice(params, "order", orders, &request->order, err) &&
           params_choice(params, "cpus", cpus, &request->cpus, err) &&
           params_flag(params, "active", &request->active, err) &&
           search_parse(&request->search, params, err) &&
           selection_parse(&request->selection, params, err);
}

void lane_request_free(struct lane_request *request)
{
    selection_free(&request->selection);
    search_release(&request->search);
}

void lanes_free(struct lanes *lanes)
{
    vec_each(lane, &lanes->all)
        vec_free(&lane->rows);
    vec_free(&lanes->all);
    vec_free(&lanes->order);
    vec_free(&lanes->listed);
    vec_free(&lanes->lane_of_thread);
    vec_free(&lanes->lane_of_cpu);
}

static bool is_drawable(const struct thread_state *state)
{
    return state->kind >= THREAD_RUNNING && state->kind <= THREAD_UNKNOWN && state->duration > 0 &&
           state->duration <= LATEST_TIME && state->time >= -LATEST_TIME &&
           state->time <= LATEST_TIME - state->duration;
}

static bool is_on_cpu_lane(const struct thread_state *state)
{
    return (state->kind == THREAD_RUNNING || state->kind == THREAD_UNKNOWN) &&
           state->cpu < MOST_CPUS;
}

/* The two maps hold an index plus one, so that 0 means none. */
static struct lane *lane_in(const struct lanes *lanes, const u32_vec *map, uint32_t key)
{
    return key < map->count && map->items[key] ? &lanes->all.items[map->items[key] - 1] : NULL;
}

const struct lane *lanes_of_thread(const struct lanes *lanes, thread_id thread)
{
    return lane_in(lanes, &lanes->lane_of_thread, thread);
}

const struct lane *lanes_find_cpu(const struct lanes *lanes, uint32_t cpu)
{
    return lane_in(lanes, &lanes->lane_of_cpu, cpu);
}

const struct lane *lanes_find_tid(const struct lanes *lanes, uint32_t tid, int64_t time)
{
    const struct lane *found = NULL;
    vec_each(lane, &lanes->all)
        if (lane->kind == LANE_THREAD && lane->id == tid && (!found || lane->life.from <= time))
            found = lane;
    return found;
}

const char *lane_name(const struct lanes *lanes, const struct lane *lane)
{
    const struct profile *profile = lanes->profile;
    string_id thread = profile->threads.items[lane->thread].name;
    string_id process = profile->processes.items[lane->process].name;
    return profile_string(profile, lane->kind == LANE_PROCESS && process ? process : thread);
}

static struct lane *add_lane(struct lanes *lanes, struct lane lane)
{
    size_t index = lanes->all.count;
    if (!vec_resize(&lanes->all, index + 1))
        return NULL;
    lane.place = NO_LANE;
    lanes->all.items[index] = lane;
    return &lanes->all.items[index];
}

static struct lane *cpu_lane(struct lanes *lanes, uint32_t cpu)
{
    struct lane *lane = lane_in(lanes, &lanes->lane_of_cpu, cpu);
    if (lane)
        return lane;
    lanes->lane_of_cpu.items[cpu] = (uint32_t)lanes->all.count + 1;
    return add_lane(lanes, (struct lane){ LANE_CPU, cpu });
}

/* For a thread's first row. It may be a known thread under a new name, but a tid that turns up in
 * another process after a hole has been reused. */
static struct lane *begin_thread(struct lanes *lanes, struct map *latest_by_tid,
                                 const struct thread_state *state)
{
    const struct thread *thread = &lanes->profile->threads.items[state->thread];
    uint32_t index = map_get(latest_by_tid, thread->tid);
    struct lane *latest = index == MAP_ABSENT ? NULL : &lanes->all.items[index];
    if (!latest || (latest->life.to < state->time && latest->process != thread->process)) {
        index = (uint32_t)lanes->all.count;
        struct lane lane = { LANE_THREAD, thread->tid, .life = { state->time, state->time } };
        if (latest)
            lane.reused = latest->reused = true;
        if (!add_lane(lanes, lane) || !map_put(latest_by_tid, thread->tid, index))
            return NULL;
        lanes->threads++;
    }
    lanes->lane_of_thread.items[state->thread] = index + 1;
    lanes->all.items[index].process = thread->process;
    return &lanes->all.items[index];
}

/* The one pass over all rows. `ranked` is the time by which threads are put in order. */
static bool take_rows(struct lanes *lanes, const struct lane_request *request,
                      struct time_span ranked)
{
    static const uint32_t ranked_kinds[] = { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_IO_WAIT,
                                             THREAD_RUNNING };
    const struct profile *profile = lanes->profile;
    const struct selection *selection = &request->selection;
    bool has_cpus = profile_fact_number(profile, FACT_SWITCH_CPUS, 1);
    SCOPED(map_free) struct map latest_by_tid = { 0 };
    for (uint32_t row = 0; row < profile->thread_states.count; row++) {
        const struct thread_state *state = &profile->thread_states.items[row];
        struct lane *lane = lane_in(lanes, &lanes->lane_of_thread, state->thread);
        if (!is_drawable(state) || (!lane && thread_is_idle_task(profile, state->thread)))
            continue;
        lane = lane ? lane : begin_thread(lanes, &latest_by_tid, state);
        if (!lane)
            return false;
        int64_t end = interval_end(state), within = time_within(lanes->window, state->time, end);
        lane->thread = state->thread;
        lane->life.to = MAX(lane->life.to, end);
        lane->selected =
            lane->selected ||
            (selection_allows_id(&selection->cpus, state->cpu) &&
             selection_allows_thread(selection, profile, &profile->threads.items[state->thread]));
        if (state->kind == ranked_kinds[request->order])
            lane->rank = MIN(lane->rank + time_within(ranked, state->time, end), LATEST_TIME);
        lane->ns[state->kind] = MIN(lane->ns[state->kind] + within, LATEST_TIME);
        if (within && !vec_push(&lane->rows, row))
            return false;
        if (!has_cpus || !is_on_cpu_lane(state))
            continue;
        lane = cpu_lane(lanes, state->cpu);
        if (!lane || (within && !vec_push(&lane->rows, row)))
            return false;
    }
    return true;
}

bool lane_all_rows(const struct lanes *lanes, const struct lane *lane, u32_vec *rows)
{
    for (uint32_t row = 0; row < lanes->profile->thread_states.count; row++) {
        const struct thread_state *state = &lanes->profile->thread_states.items[row];
        const struct lane *owner = lanes_of_thread(lanes, state->thread);
        bool belongs = lane->kind == LANE_CPU
                           ? owner && is_on_cpu_lane(state) && state->cpu == lane->id
                           : owner == lane;
        if (belongs && is_drawable(state) && !vec_push(rows, row))
            return false;
    }
    return true;
}

static bool list_lane(struct lanes *lanes, uint32_t index)
{
    lanes->all.items[index].place = (uint32_t)lanes->listed.count;
    return vec_push(&lanes->listed, index);
}

/* Lists the lanes of `order` from `first` up to `end`, under the heading unless it is NULL. */
static bool list_group(struct lanes *lanes, struct lane *heading, size_t first, size_t end,
                       bool open)
{
    if (heading) {
        heading->first_member = (uint32_t)first;
        heading->members = (uint32_t)(end - first);
        if (!add_lane(lanes, *heading) || !list_lane(lanes, (uint32_t)lanes->all.count - 1))
            return false;
    }
    for (size_t i = first; open && i < end; i++) {
        lanes->all.items[lanes->order.items[i]].nested = heading != NULL;
        if (!list_lane(lanes, lanes->order.items[i]))
            return false;
    }
    return true;
}

static bool list_cpus(struct lanes *lanes, const struct lane_request *request)
{
    const struct profile *profile = lanes->profile;
    int64_t known = profile_fact_number(profile, FACT_ALL_SWITCHES, 0)
                        ? profile_fact_number(profile, FACT_CPUS, 0)
                        : 0;
    for (uint32_t cpu = 0; cpu < MOST_CPUS && request->cpus != CPUS_NONE; cpu++) {
        if ((cpu >= known && !lanes_find_cpu(lanes, cpu)) ||
            !selection_allows_id(&request->selection.cpus, cpu))
            continue;
        if (!cpu_lane(lanes, cpu) || !vec_push(&lanes->order, lanes->lane_of_cpu.items[cpu] - 1))
            return false;
    }
    size_t count = lanes->order.count;
    lanes->cpus_open = request->cpus == CPUS_OPEN ||
                       (request->cpus == CPUS_AUTO && count <= request->most_cpus_open);
    return !count || list_group(lanes, &(struct lane){ LANE_ALL_CPUS }, 0, count, lanes->cpus_open);
}

static bool matches(const struct lanes *lanes, const struct lane *lane, struct search *search)
{
    const struct process *process = &lanes->profile->processes.items[lane->process];
    char ids[32];
    snprintf(ids, sizeof ids, "%u %u", lane->id, process->pid);
    return search_matches(search, lane_name(lanes, lane)) || search_matches(search, ids) ||
           search_matches(search, profile_string(lanes->profile, process->name));
}

static bool is_active(const struct lane *lane)
{
    return lane->ns[THREAD_RUNNING] || lane->ns[THREAD_RUNNABLE] || lane->ns[THREAD_IO_WAIT];
}

static int compare_threads(const void *left, const void *right, void *all)
{
    const struct lane *a = (struct lane *)all + *(const uint32_t *)left;
    const struct lane *b = (struct lane *)all + *(const uint32_t *)right;
    if (a->group_rank != b->group_rank)
        return COMPARE(b->group_rank, a->group_rank);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->id, b->id);
}

/* Keeps the `most` that rank highest, and sorts them so that each process's stand together. */
static bool sort_threads(struct lanes *lanes, size_t first, const struct lane_request *request)
{
    SCOPED(vec_release) i64_vec process_ranks = { 0 };
    struct lane *all = lanes->all.items;
    uint32_t *threads = lanes->order.items + first;
    if (request->most_threads && lanes->matching_threads > request->most_threads) {
        for (size_t i = 0; i < lanes->matching_threads; i++)
            all[threads[i]].group_rank = all[threads[i]].rank;
        qsort_r(threads, lanes->matching_threads, sizeof *threads, compare_threads, all);
        lanes->order.count = first + request->most_threads;
    }
    lanes->listed_threads = (uint32_t)(lanes->order.count - first);
    if (!vec_resize(&process_ranks, lanes->profile->processes.count))
        return false;
    for (size_t i = 0; i < lanes->listed_threads; i++) {
        struct lane *lane = &all[threads[i]];
        int64_t *sum = &process_ranks.items[lane->process];
        if (request->order == ORDER_START)
            lane->rank = LATEST_TIME - MAX(lane->life.from, 0);
        *sum = request->order == ORDER_START ? MAX(*sum, lane->rank)
                                             : MIN(*sum + lane->rank, LATEST_TIME);
    }
    for (size_t i = 0; i < lanes->listed_threads; i++)
        all[threads[i]].group_rank = process_ranks.items[all[threads[i]].process];
    qsort_r(threads, lanes->listed_threads, sizeof *threads, compare_threads, all);
    return true;
}

/* A process with one thread needs no heading, and threads of no known process get none. */
static bool list_threads(struct lanes *lanes, const struct lane_request *request)
{
    size_t first = lanes->order.count;
    for (uint32_t index = 0; index < lanes->all.count; index++) {
        struct lane *lane = &lanes->all.items[index];
        if (lane->selected && request->search)
            lane->selected = matches(lanes, lane, request->search);
        if (lane->selected && (is_active(lane) || !request->active) &&
            !vec_push(&lanes->order, index))
            return false;
    }
    lanes->matching_threads = (uint32_t)(lanes->order.count - first);
    if (lanes->matching_threads && !sort_threads(lanes, first, request))
        return false;
    for (size_t end = first; first < lanes->order.count; first = end) {
        const struct lane *leader = &lanes->all.items[lanes->order.items[first]];
        struct lane heading = { LANE_PROCESS, lanes->profile->processes.items[leader->process].pid,
                                leader->thread, leader->process };
        while (end < lanes->order.count &&
               lanes->all.items[lanes->order.items[end]].process == heading.process)
            end++;
        if (!list_group(lanes, end - first > 1 && heading.process ? &heading : NULL, first, end,
                        true))
            return false;
    }
    return true;
}

static int64_t duration_of(const struct profile *profile)
{
    int64_t end = clamp_time(profile_fact_number(profile, FACT_DURATION_NS, 0));
    vec_each(state, &profile->thread_states)
        if (is_drawable(state))
            end = MAX(end, interval_end(state));
    return MAX(end, 1);
}

bool lanes_build(struct lanes *lanes, const struct profile *profile,
                 const struct lane_request *request, struct error *err)
{
    const struct selection *selection = &request->selection;
    if (!schedule_require(profile, err))
        return false;
    if (selection->cpus.count && !profile_fact_number(profile, FACT_SWITCH_CPUS, 1))
        return error_set(err, EINVAL, "this profile's switches have no CPUs, so leave out cpu");
    vec_each(transform, &selection->transforms)
        if (!operand_check(profile, *transform, err))
            return false;
    lanes->profile = profile;
    lanes->whole = (struct time_span){ 0, duration_of(profile) };
    struct time_span selected = lanes->whole;
    if (selection->timed)
        selected = window_within((struct time_span){ selection->from, selection->to }, selected,
                                 (struct time_span){ 0 });
    if (!selected.to)
        return error_set(err, EINVAL, "the time range begins after the recording's end at %s",
                         duration_text((double)lanes->whole.to).text);
    lanes->window = window_within(request->window, selected, selected);
    if (!vec_resize(&lanes->lane_of_thread, profile->threads.count) ||
        !vec_resize(&lanes->lane_of_cpu, MOST_CPUS) ||
        !take_rows(lanes, request, request->active ? lanes->window : selected) ||
        !list_cpus(lanes, request) || !list_threads(lanes, request))
        return error_no_memory(err);
    return search_check(request->search, err);
}
