#include "core/query/views/timechart/tracks.h"

#include "core/base/text.h"
#include "core/query/select/operand.h"
#include "core/query/select/selection_params.h"
#include "core/query/states/idle.h"
#include "core/query/views/sched/time_slices.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_CPUS = 8192, MAX_CPUS_OPEN_BY_DEFAULT = 16 };

bool track_request_parse(struct track_request *request, struct params *params, struct error *err)
{
    static const char *const orders[] = { "running", "runnable", "io", "start", NULL };
    static const char *const cpus[] = { "auto", "open", "closed", "none", NULL };
    request->max_cpus_open = MAX_CPUS_OPEN_BY_DEFAULT;
    return window_parse(&request->window, params, err) &&
           params_choice(params, "order", orders, &request->order, err) &&
           params_choice(params, "cpus", cpus, &request->cpus, err) &&
           params_flag(params, "active", &request->active, err) &&
           search_parse(&request->search, params, err) &&
           selection_parse(&request->selection, params, err);
}

void track_request_free(struct track_request *request)
{
    selection_free(&request->selection);
    search_release(&request->search);
}

void sched_tracks_free(struct sched_tracks *tracks)
{
    vec_each(track, &tracks->all)
        vec_free(&track->rows);
    vec_free(&tracks->all);
    vec_free(&tracks->order);
    vec_free(&tracks->listed);
    vec_free(&tracks->track_of_thread);
    vec_free(&tracks->track_of_cpu);
}

static bool is_drawable(const struct thread_state *state)
{
    return state->kind >= THREAD_RUNNING && state->kind <= THREAD_UNKNOWN && state->duration > 0 &&
           state->duration <= LATEST_TIME && state->time >= -LATEST_TIME &&
           state->time <= LATEST_TIME - state->duration;
}

static bool is_on_cpu_track(const struct thread_state *state)
{
    return (state->kind == THREAD_RUNNING || state->kind == THREAD_UNKNOWN) &&
           state->cpu < MAX_CPUS;
}

/* Both maps store an index plus one, so that 0 means none. */
static struct sched_track *track_in(const struct sched_tracks *tracks, const u32_vec *map,
                                    uint32_t key)
{
    return key < map->count && map->items[key] ? &tracks->all.items[map->items[key] - 1] : NULL;
}

const struct sched_track *sched_tracks_of_thread(const struct sched_tracks *tracks,
                                                 thread_id thread)
{
    return track_in(tracks, &tracks->track_of_thread, thread);
}

const struct sched_track *sched_tracks_find_cpu(const struct sched_tracks *tracks, uint32_t cpu)
{
    return track_in(tracks, &tracks->track_of_cpu, cpu);
}

const struct sched_track *sched_tracks_find_tid(const struct sched_tracks *tracks, uint32_t tid,
                                                int64_t time)
{
    const struct sched_track *found = NULL;
    vec_each(track, &tracks->all)
        if (track->kind == SCHED_TRACK_THREAD && track->id == tid &&
            (!found || track->lifetime.from <= time))
            found = track;
    return found;
}

const char *sched_track_name(const struct sched_tracks *tracks, const struct sched_track *track)
{
    const struct profile *profile = tracks->profile;
    string_id thread = profile->threads.items[track->thread].name;
    string_id process = profile->processes.items[track->process].name;
    return profile_string(profile,
                          track->kind == SCHED_TRACK_PROCESS && process ? process : thread);
}

static struct sched_track *add_track(struct sched_tracks *tracks, struct sched_track track)
{
    size_t index = tracks->all.count;
    if (!vec_resize(&tracks->all, index + 1))
        return NULL;
    track.index_in_list = NOT_LISTED;
    tracks->all.items[index] = track;
    return &tracks->all.items[index];
}

static struct sched_track *cpu_track(struct sched_tracks *tracks, uint32_t cpu)
{
    struct sched_track *track = track_in(tracks, &tracks->track_of_cpu, cpu);
    if (track)
        return track;
    tracks->track_of_cpu.items[cpu] = (uint32_t)tracks->all.count + 1;
    return add_track(tracks, (struct sched_track){ SCHED_TRACK_CPU, cpu });
}

/* Finds or adds the track for a thread's first row. It may be a known thread with a new name. A tid
 * that reappears in another process after a hole has been reused, and gets a new track. */
static struct sched_track *begin_thread(struct sched_tracks *tracks, struct map *latest_by_tid,
                                        const struct thread_state *state)
{
    const struct thread *thread = &tracks->profile->threads.items[state->thread];
    uint32_t index = map_get(latest_by_tid, thread->tid);
    struct sched_track *latest = index == MAP_ABSENT ? NULL : &tracks->all.items[index];
    if (!latest || (latest->lifetime.to < state->time && latest->process != thread->process)) {
        index = (uint32_t)tracks->all.count;
        struct sched_track track = { SCHED_TRACK_THREAD, thread->tid,
                                     .lifetime = { state->time, state->time } };
        if (latest)
            track.reused = latest->reused = true;
        if (!add_track(tracks, track) || !map_put(latest_by_tid, thread->tid, index))
            return NULL;
        tracks->threads++;
    }
    tracks->track_of_thread.items[state->thread] = index + 1;
    tracks->all.items[index].process = thread->process;
    return &tracks->all.items[index];
}

/* The only pass over all rows. Threads are ranked by what they did during `ranked`. */
static bool assign_rows(struct sched_tracks *tracks, const struct track_request *request,
                        struct time_span ranked)
{
    static const uint32_t ranked_kinds[] = { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_IO_WAIT,
                                             THREAD_RUNNING };
    const struct profile *profile = tracks->profile;
    const struct selection *selection = &request->selection;
    bool has_cpus = schedule_has_cpus(profile);
    SCOPED(map_free) struct map latest_by_tid = { 0 };
    for (uint32_t row = 0; row < profile->thread_states.count; row++) {
        const struct thread_state *state = &profile->thread_states.items[row];
        struct sched_track *track = track_in(tracks, &tracks->track_of_thread, state->thread);
        if (!is_drawable(state) || (!track && thread_is_idle_task(profile, state->thread)))
            continue;
        track = track ? track : begin_thread(tracks, &latest_by_tid, state);
        if (!track)
            return false;
        int64_t end = interval_end(state), within = time_within(tracks->window, state->time, end);
        track->thread = state->thread;
        track->lifetime.to = MAX(track->lifetime.to, end);
        track->selected =
            track->selected ||
            (selection_allows_id(&selection->cpus, state->cpu) &&
             selection_allows_thread(selection, profile, &profile->threads.items[state->thread]));
        if (state->kind == ranked_kinds[request->order])
            track->rank = MIN(track->rank + time_within(ranked, state->time, end), LATEST_TIME);
        track->ns[state->kind] = MIN(track->ns[state->kind] + within, LATEST_TIME);
        if (within && !vec_push(&track->rows, row))
            return false;
        if (!has_cpus || !is_on_cpu_track(state))
            continue;
        track = cpu_track(tracks, state->cpu);
        if (!track || (within && !vec_push(&track->rows, row)))
            return false;
    }
    return true;
}

bool sched_track_all_rows(const struct sched_tracks *tracks, const struct sched_track *track,
                          u32_vec *rows)
{
    for (uint32_t row = 0; row < tracks->profile->thread_states.count; row++) {
        const struct thread_state *state = &tracks->profile->thread_states.items[row];
        const struct sched_track *owner = sched_tracks_of_thread(tracks, state->thread);
        bool belongs = track->kind == SCHED_TRACK_CPU
                           ? owner && is_on_cpu_track(state) && state->cpu == track->id
                           : owner == track;
        if (belongs && is_drawable(state) && !vec_push(rows, row))
            return false;
    }
    return true;
}

static bool list_track(struct sched_tracks *tracks, uint32_t index)
{
    tracks->all.items[index].index_in_list = (uint32_t)tracks->listed.count;
    return vec_push(&tracks->listed, index);
}

/* Lists the tracks of `order` from `first` up to `end`, under the heading unless it is NULL. */
static bool list_group(struct sched_tracks *tracks, struct sched_track *heading, size_t first,
                       size_t end, bool open)
{
    if (heading) {
        heading->first_member = (uint32_t)first;
        heading->members = (uint32_t)(end - first);
        if (!add_track(tracks, *heading) || !list_track(tracks, (uint32_t)tracks->all.count - 1))
            return false;
    }
    for (size_t i = first; open && i < end; i++) {
        tracks->all.items[tracks->order.items[i]].nested = heading != NULL;
        if (!list_track(tracks, tracks->order.items[i]))
            return false;
    }
    return true;
}

static bool list_cpus(struct sched_tracks *tracks, const struct track_request *request)
{
    const struct profile *profile = tracks->profile;
    int64_t known = profile_fact_number(profile, FACT_ALL_SWITCHES, 0)
                        ? profile_fact_number(profile, FACT_CPUS, 0)
                        : 0;
    for (uint32_t cpu = 0; cpu < MAX_CPUS && request->cpus != CPUS_NONE; cpu++) {
        if ((cpu >= known && !sched_tracks_find_cpu(tracks, cpu)) ||
            !selection_allows_id(&request->selection.cpus, cpu))
            continue;
        if (!cpu_track(tracks, cpu) ||
            !vec_push(&tracks->order, tracks->track_of_cpu.items[cpu] - 1))
            return false;
    }
    size_t count = tracks->order.count;
    tracks->cpus_open = request->cpus == CPUS_OPEN ||
                        (request->cpus == CPUS_AUTO && count <= request->max_cpus_open);
    return !count || list_group(tracks, &(struct sched_track){ SCHED_TRACK_ALL_CPUS }, 0, count,
                                tracks->cpus_open);
}

static bool matches(const struct sched_tracks *tracks, const struct sched_track *track,
                    struct search *search)
{
    const struct process *process = &tracks->profile->processes.items[track->process];
    char ids[32];
    snprintf(ids, sizeof ids, "%u %u", track->id, process->pid);
    return search_matches(search, sched_track_name(tracks, track)) || search_matches(search, ids) ||
           search_matches(search, profile_string(tracks->profile, process->name));
}

static bool is_active(const struct sched_track *track)
{
    return track->ns[THREAD_RUNNING] || track->ns[THREAD_RUNNABLE] || track->ns[THREAD_IO_WAIT];
}

static int compare_threads(const void *left, const void *right, void *all)
{
    const struct sched_track *a = (struct sched_track *)all + *(const uint32_t *)left;
    const struct sched_track *b = (struct sched_track *)all + *(const uint32_t *)right;
    if (a->group_rank != b->group_rank)
        return COMPARE(b->group_rank, a->group_rank);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->id, b->id);
}

/* Keeps the highest-ranked `max_threads`, and sorts them so that each process's threads are
 * adjacent. */
static bool sort_threads(struct sched_tracks *tracks, size_t first,
                         const struct track_request *request)
{
    SCOPED(vec_release) i64_vec process_ranks = { 0 };
    struct sched_track *all = tracks->all.items;
    uint32_t *threads = tracks->order.items + first;
    if (request->max_threads && tracks->matching_threads > request->max_threads) {
        for (size_t i = 0; i < tracks->matching_threads; i++)
            all[threads[i]].group_rank = all[threads[i]].rank;
        qsort_r(threads, tracks->matching_threads, sizeof *threads, compare_threads, all);
        tracks->order.count = first + request->max_threads;
    }
    tracks->listed_threads = (uint32_t)(tracks->order.count - first);
    if (!vec_resize(&process_ranks, tracks->profile->processes.count))
        return false;
    for (size_t i = 0; i < tracks->listed_threads; i++) {
        struct sched_track *track = &all[threads[i]];
        int64_t *sum = &process_ranks.items[track->process];
        if (request->order == ORDER_START)
            track->rank = LATEST_TIME - MAX(track->lifetime.from, 0);
        *sum = request->order == ORDER_START ? MAX(*sum, track->rank)
                                             : MIN(*sum + track->rank, LATEST_TIME);
    }
    for (size_t i = 0; i < tracks->listed_threads; i++)
        all[threads[i]].group_rank = process_ranks.items[all[threads[i]].process];
    qsort_r(threads, tracks->listed_threads, sizeof *threads, compare_threads, all);
    return true;
}

/* A process with one thread needs no heading, and threads of no known process get none. */
static bool list_threads(struct sched_tracks *tracks, const struct track_request *request)
{
    size_t first = tracks->order.count;
    for (uint32_t index = 0; index < tracks->all.count; index++) {
        struct sched_track *track = &tracks->all.items[index];
        if (track->selected && request->search)
            track->selected = matches(tracks, track, request->search);
        if (track->selected && (is_active(track) || !request->active) &&
            !vec_push(&tracks->order, index))
            return false;
    }
    tracks->matching_threads = (uint32_t)(tracks->order.count - first);
    if (tracks->matching_threads && !sort_threads(tracks, first, request))
        return false;
    for (size_t end = first; first < tracks->order.count; first = end) {
        const struct sched_track *leader = &tracks->all.items[tracks->order.items[first]];
        struct sched_track heading = {
            .kind = SCHED_TRACK_PROCESS,
            .id = tracks->profile->processes.items[leader->process].pid,
            .thread = leader->thread,
            .process = leader->process,
        };
        while (end < tracks->order.count &&
               tracks->all.items[tracks->order.items[end]].process == heading.process)
            end++;
        if (!list_group(tracks, end - first > 1 && heading.process ? &heading : NULL, first, end,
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

bool sched_tracks_build(struct sched_tracks *tracks, const struct profile *profile,
                        const struct track_request *request, struct error *err)
{
    const struct selection *selection = &request->selection;
    if (!schedule_check(profile, selection, err))
        return false;
    vec_each(transform, &selection->transforms)
        if (!operand_check(profile, *transform, err))
            return false;
    tracks->profile = profile;
    tracks->whole = (struct time_span){ 0, duration_of(profile) };
    struct time_span selected = tracks->whole;
    if (selection->timed)
        selected = window_within((struct time_span){ selection->from, selection->to }, selected,
                                 (struct time_span){ 0 });
    if (!selected.to)
        return error_set(err, EINVAL, "the time range is outside the recording, which ends at %s",
                         duration_text((double)tracks->whole.to).text);
    tracks->window = window_within(request->window, selected, selected);
    if (!vec_resize(&tracks->track_of_thread, profile->threads.count) ||
        !vec_resize(&tracks->track_of_cpu, MAX_CPUS) ||
        !assign_rows(tracks, request, request->active ? tracks->window : selected) ||
        !list_cpus(tracks, request) || !list_threads(tracks, request))
        return error_no_memory(err);
    return search_check(request->search, err);
}
