#include "core/formats/export/tracks.h"

#include "core/query/states/idle.h"
#include "core/query/states/intervals.h"
#include "core/query/states/wall_events.h"

#include <stdio.h>

struct gathering {
    struct state_tracks *tracks;
    struct call_tree *tree;
    const struct selection *selection;
    unsigned grouping;
    struct interner keys; /* numbered as the groups */
};

static void gathering_free(struct gathering *g)
{
    interner_free(&g->keys);
}

/* Assigns each thread a number, which is that of its group if the tree has one. */
static bool number_threads(struct gathering *g, u32_vec *numbers)
{
    const struct profile *profile = g->tree->profile;
    vec_each(group, &g->tree->groups)
        if (interner_add(&g->keys, &group->key, sizeof group->key) == MAP_ABSENT)
            return false;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        struct group_key key = group_key_of(profile, g->grouping, id, 0);
        uint32_t number = interner_add(&g->keys, &key, sizeof key);
        if (number == MAP_ABSENT || !vec_push(numbers, number))
            return false;
    }
    return true;
}

static bool is_selected(const struct gathering *g, struct thread_state *interval)
{
    const struct profile *profile = g->tree->profile;
    bool needs_cpu = g->selection->cpus.count && !event_is_off_cpu(profile, g->tree->event);
    return selection_allows_id(&g->selection->cpus, interval->cpu) &&
           (!needs_cpu || interval->kind == THREAD_RUNNING) && state_clip(interval, g->selection) &&
           interval->time >= 0 && interval->duration > 0 &&
           !thread_is_idle_task(profile, interval->thread) &&
           selection_allows_thread(g->selection, profile,
                                   &profile->threads.items[interval->thread]);
}

/* `group` is the thread's, or MAP_ABSENT until it has one. */
static bool add_interval(struct gathering *g, uint32_t *group, struct thread_state interval)
{
    call_groups *groups = &g->tree->groups;
    if (*group == MAP_ABSENT) {
        if (selection_judges_samples(g->selection))
            return true;
        *group = (uint32_t)groups->count;
        struct group_key key = group_key_of(g->tree->profile, g->grouping, interval.thread, 0);
        if (!vec_push(groups, (struct call_group){ key }) ||
            !vec_resize(&g->tracks->by_group, groups->count))
            return false;
    }
    thread_id *latest = &groups->items[*group].latest_thread;
    *latest = MAX(*latest, interval.thread);
    interval.duration = span_end(interval.time, interval.duration) - interval.time;
    return vec_push(&g->tracks->by_group.items[*group].intervals, interval);
}

static int compare_wakeups(const void *left, const void *right)
{
    const struct wakeup *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->waker, b->waker);
}

static bool add_wakeups(struct gathering *g)
{
    struct state_tracks *tracks = g->tracks;
    vec_each(wakeup, &g->tree->profile->wakeups) {
        uint32_t group = tracks->group_of_thread.items[wakeup->woken];
        if (group != MAP_ABSENT && wakeup->time >= 0 &&
            selection_allows_time(g->selection, wakeup->time) &&
            !vec_push(&tracks->by_group.items[group].wakeups, *wakeup))
            return false;
    }
    vec_each(track, &tracks->by_group)
        vec_sort(&track->wakeups, compare_wakeups);
    return true;
}

bool state_tracks_build(struct state_tracks *tracks, struct call_tree *tree,
                        const struct selection *selection, unsigned grouping)
{
    if (!tree->profile->thread_states.count)
        return true;
    SCOPED(gathering_free) struct gathering g = { tracks, tree, selection, grouping };
    SCOPED(state_sequences_free) struct state_sequences sequences = { 0 };
    SCOPED(vec_release) u32_vec group_of_number = { 0 };
    u32_vec *numbers = &tracks->group_of_thread;
    if (!number_threads(&g, numbers) || !state_sequences_build(&sequences, tree->profile) ||
        !vec_resize(&tracks->by_group, tree->groups.count) ||
        !vec_resize(&group_of_number, g.keys.entries.count))
        return false;
    for (uint32_t number = 0; number < group_of_number.count; number++)
        group_of_number.items[number] = number < tree->groups.count ? number : MAP_ABSENT;
    vec_each(sequence, &sequences.all) {
        struct thread_state interval;
        for (struct state_sequence rest = *sequence;
             state_sequence_next(&rest, tree->profile, &interval);)
            if (is_selected(&g, &interval) &&
                !add_interval(&g, &group_of_number.items[numbers->items[interval.thread]],
                              interval))
                return false;
    }
    vec_each(number, numbers)
        *number = group_of_number.items[*number];
    return add_wakeups(&g);
}

void state_tracks_free(struct state_tracks *tracks)
{
    vec_each(track, &tracks->by_group) {
        vec_free(&track->intervals);
        vec_free(&track->wakeups);
    }
    vec_free(&tracks->by_group);
    vec_free(&tracks->group_of_thread);
}

struct state_track state_track_of(const struct state_tracks *tracks, size_t group)
{
    return group < tracks->by_group.count ? tracks->by_group.items[group]
                                          : (struct state_track){ 0 };
}

struct thread_label thread_label(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    struct thread_label label = { "an interrupt, or a task that was not recorded" };
    if (id)
        snprintf(label.text, sizeof label.text, "%.128s %u", profile_string(profile, thread->name),
                 thread->tid);
    return label;
}
