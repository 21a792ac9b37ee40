#include "core/query/views/time/tracks.h"

#include "core/profile/process_tree.h"

#include <stdio.h>

/* No thread has this tid, so the pair can be the key of a process. */
#define WHOLE_PROCESS UINT32_MAX

/* Returns the track's index, or MAP_ABSENT if memory runs out. */
static uint32_t find_or_add(struct track_list *list, uint64_t key, struct track track)
{
    uint32_t index = map_get(&list->index, key);
    if (index != MAP_ABSENT)
        return index;
    index = (uint32_t)list->tracks.count;
    track.first_time = LATEST_TIME;
    return vec_push(&list->tracks, track) && map_put(&list->index, key, index) ? index : MAP_ABSENT;
}

static uint32_t add_thread(struct track_list *list, thread_id id)
{
    const struct profile *profile = list->timed->tree.profile;
    uint32_t tid = MIN(profile->threads.items[id].tid, WHOLE_PROCESS - 1);
    uint32_t pid = profile->processes.items[profile->threads.items[id].process].pid;
    uint32_t reuse = process_pid_reuse(profile, profile->threads.items[id].process);
    uint32_t process = find_or_add(list, hash_mix(pair_key(pid, WHOLE_PROCESS), reuse),
                                   (struct track){ TRACK_PROCESS, pid, pid });
    uint32_t thread = find_or_add(
        list, hash_mix(pair_key(pid, tid), reuse),
        (struct track){ .kind = TRACK_THREAD, .id = tid, .pid = pid, .process = process });
    if (process == MAP_ABSENT || thread == MAP_ABSENT)
        return MAP_ABSENT;
    struct track *tracks = list->tracks.items;
    tracks[thread].latest_thread = MAX(tracks[thread].latest_thread, id);
    tracks[process].latest_thread = MAX(tracks[process].latest_thread, id);
    list->track_of_thread.items[id] = thread + 1;
    return thread;
}

static uint32_t add_track(struct track_list *list, size_t row)
{
    const struct samples *samples = list->timed->samples;
    return list->kind == TRACK_CPU ? find_or_add(list, samples->cpu[row],
                                                 (struct track){ TRACK_CPU, samples->cpu[row] })
                                   : add_thread(list, samples->thread[row]);
}

static void add_to_track(struct track *track, struct amount amount, int64_t time)
{
    amount_add(&track->amount, amount);
    track->first_time = MIN(track->first_time, time);
}

static bool gather_tracks(struct track_list *list)
{
    const struct timed_rows *timed = list->timed;
    bool has_tracks =
        timed->tree.event->columns & (list->kind == TRACK_CPU ? SAMPLE_CPU : SAMPLE_THREAD);
    if (!vec_resize(&list->track_of_thread, timed->tree.profile->threads.count))
        return false;
    vec_each(row, &timed->tree.rows) {
        uint32_t index = track_of_row(list, *row);
        bool has_track = has_tracks &&
                         (list->kind != TRACK_CPU || spans_cpu(&timed->tree.spans, *row) != NO_CPU);
        if (has_track && index == MAP_ABSENT) {
            index = add_track(list, *row);
            if (index == MAP_ABSENT)
                return false;
        }
        struct amount amount = row_amount_within(timed, *row, list->window);
        if (!amount_is_some(amount))
            continue;
        amount_add(&list->in_window, amount);
        if (has_track)
            add_to_track(&list->tracks.items[index], amount, row_start(timed, *row));
    }
    vec_each(track, &list->tracks) {
        if (track->kind != TRACK_THREAD || !amount_is_some(track->amount))
            continue;
        add_to_track(&list->tracks.items[track->process], track->amount, track->first_time);
        list->tracks.items[track->process].threads++;
    }
    return true;
}

const char *track_name(const struct track_list *list, const struct track *track)
{
    const struct profile *profile = list->timed->tree.profile;
    if (track->kind == TRACK_THREAD)
        return labelled_thread_name(profile, track->latest_thread);
    process_id process = profile->threads.items[track->latest_thread].process;
    return track->kind == TRACK_CPU ? "" : process_label(profile, process);
}

static bool track_matches(const struct track_list *list, const struct track *track)
{
    if (!list->search)
        return true;
    char label[160];
    snprintf(label, sizeof label, "%.128s %u",
             track->kind == TRACK_CPU ? "CPU" : track_name(list, track), track->id);
    return search_matches(list->search, label);
}

static void choose_tracks(struct track_list *list)
{
    size_t processes = 0;
    vec_each(track, &list->tracks)
        processes += track->kind == TRACK_PROCESS && amount_is_some(track->amount);
    vec_each(track, &list->tracks) {
        if (track->kind != list->kind || !amount_is_some(track->amount))
            continue;
        struct track *process = &list->tracks.items[track->process];
        bool is_thread = track->kind == TRACK_THREAD;
        track->listed = track_matches(list, track) || (is_thread && track_matches(list, process));
        if (is_thread && track->listed)
            process->listed = processes > 1 && process->threads > 1;
    }
}

int compare_busy(const struct track_list *list, const struct track *a, const struct track *b)
{
    const bool *idle = list->timed->idle;
    if (idle[a->latest_thread] != idle[b->latest_thread])
        return idle[a->latest_thread] ? 1 : -1;
    int64_t a_running = a->amount.weight - a->amount.waiting;
    int64_t b_running = b->amount.weight - b->amount.waiting;
    if (a_running != b_running)
        return COMPARE(b_running, a_running);
    return a->amount.weight != b->amount.weight ? COMPARE(b->amount.weight, a->amount.weight)
                                                : COMPARE(a->id, b->id);
}

static int compare_peers(const struct track_list *list, const struct track *a,
                         const struct track *b)
{
    int order = list->order == TRACKS_BY_START ? COMPARE(a->first_time, b->first_time)
                                               : compare_busy(list, a, b);
    return order && a->kind != TRACK_CPU ? order : COMPARE(a->id, b->id);
}

static int compare_tracks(const void *left, const void *right, void *context)
{
    const struct track_list *list = context;
    const struct track *tracks = list->tracks.items;
    const struct track *a = &tracks[*(const uint32_t *)left],
                       *b = &tracks[*(const uint32_t *)right];
    const struct track *above_a = a->kind == TRACK_THREAD ? &tracks[a->process] : a;
    const struct track *above_b = b->kind == TRACK_THREAD ? &tracks[b->process] : b;
    if (above_a != above_b)
        return compare_peers(list, above_a, above_b);
    return a->kind != b->kind ? COMPARE(b->kind, a->kind) : compare_peers(list, a, b);
}

bool track_list_build(struct track_list *list)
{
    if (!gather_tracks(list))
        return false;
    choose_tracks(list);
    for (uint32_t index = 0; index < list->tracks.count; index++)
        if (list->tracks.items[index].listed && !vec_push(&list->listed, index))
            return false;
    if (list->listed.count)
        qsort_r(list->listed.items, list->listed.count, sizeof(uint32_t), compare_tracks, list);
    return true;
}

void track_list_free(struct track_list *list)
{
    vec_free(&list->tracks);
    vec_free(&list->track_of_thread);
    map_free(&list->index);
    vec_free(&list->listed);
}

void track_write_members(const struct track_list *list, const struct track *track,
                         struct json_writer *json)
{
    static const char *const kinds[] = { "thread", "process", "cpu" };
    jw_string(json, "kind", kinds[track->kind]);
    jw_int(json, "id", track->id);
    jw_string(json, "name", track_name(list, track));
    jw_decimal(json, "weight", track->amount.weight, list->timed->tree.event->decimals);
    jw_int(json, "samples", track->amount.samples);
    if (list->timed->tree.spans.states)
        jw_int(json, "waiting", track->amount.waiting);
    if (track->kind == TRACK_PROCESS)
        jw_int(json, "threads", track->threads);
    if (track->kind != TRACK_THREAD)
        return;
    const struct track *process = &list->tracks.items[track->process];
    jw_int(json, "pid", track->pid);
    jw_string(json, "process", track_name(list, process));
    jw_bool(json, "nested", process->listed);
}
