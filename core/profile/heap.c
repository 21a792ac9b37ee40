#include "core/profile/heap.h"

#include "core/profile/labels.h"

#include <string.h>

static const struct {
    const char *name, *unit;
    enum event_kind kind;
    enum event_measure measure;
} events[] = {
    { EVENT_ALLOC_BYTES, UNIT_BYTES, EVENT_SAMPLED, MEASURES_ALLOCATED_BYTES },
    { EVENT_ALLOC_COUNT, UNIT_COUNT, EVENT_SAMPLED, MEASURES_ALLOCATIONS },
    { EVENT_LIVE_BYTES, UNIT_BYTES, EVENT_SNAPSHOT, MEASURES_LIVE_BYTES },
    { EVENT_LIVE_COUNT, UNIT_COUNT, EVENT_SNAPSHOT, MEASURES_LIVE_ALLOCATIONS },
    { EVENT_PEAK_BYTES, UNIT_BYTES, EVENT_SNAPSHOT, MEASURES_PEAK_BYTES },
};

uint32_t heap_measure_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (strcmp(name, events[i].name) == 0)
            return events[i].measure;
    return MEASURES_OTHER;
}

uint32_t heap_events_add(struct builder *builder, uint64_t rate)
{
    uint32_t first = (uint32_t)builder->profile->events.count;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct event event = { .name = builder_string(builder, events[i].name),
                               .columns = SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU,
                               .period = rate,
                               .kind = events[i].kind,
                               .measure = events[i].measure };
        event.unit = builder_string(builder, events[i].unit);
        builder_event(builder, event);
    }
    return first;
}

const struct event *heap_event(const struct profile *profile, uint32_t measure)
{
    vec_each(event, &profile->events)
        if (event->measure == measure)
            return event;
    return NULL;
}

bool heap_can_derive(const struct profile *profile, const struct event *event)
{
    const struct event *bytes = heap_event(profile, MEASURES_ALLOCATED_BYTES);
    const struct event *counts = heap_event(profile, MEASURES_ALLOCATIONS);
    uint32_t needed = SAMPLE_TIME | SAMPLE_THREAD;
    return event_is_of_heap(event) && event->kind == EVENT_SNAPSHOT && bytes && counts &&
           (event->columns & needed) == needed && bytes->columns == event->columns &&
           counts->samples.rows == bytes->samples.rows;
}

struct change {
    int64_t time, bytes;
    label_set_id run;
};

struct history {
    const struct profile *profile;
    const struct samples *blocks;
    struct heap_range range;
    uint32_t *row_of_free; /* MAP_ABSENT where the block is not in the profile */
    int64_t *remaining;    /* by row; negative once it is all freed */
    int64_t *ends;         /* by process: when its heap went */
    int64_t *moments;      /* by label set: the time of the snapshot */
};

static void history_free(struct history *h)
{
    free(h->row_of_free);
    free(h->remaining);
    free(h->ends);
    free(h->moments);
}

/* The numbers come from a file, so sums wrap instead of overflowing. */
static int64_t wrapping_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t freed_at(const struct heap_free *free)
{
    return wrapping_add(free->allocated_at, free->lifetime);
}

/* No two allocations of a thread have the same time. */
static bool match_frees(struct history *h)
{
    SCOPED(map_free) struct map row_by_origin = { 0 };
    for (uint32_t row = 0; h->profile->frees.count && row < h->blocks->rows; row++)
        if (!map_put(&row_by_origin,
                     (uint64_t)h->blocks->time[row] ^ hash_mix(h->blocks->thread[row], 0), row))
            return false;
    uint32_t *row = h->row_of_free;
    vec_each(free, &h->profile->frees)
        *row++ = map_get(&row_by_origin, (uint64_t)free->allocated_at ^ hash_mix(free->thread, 0));
    return true;
}

static void set_moments(struct history *h, int64_t time)
{
    for (size_t set = 0; set < h->profile->labels.count; set++)
        h->moments[set] = time;
}

static void apply_frees(struct history *h)
{
    for (size_t row = 0; row < h->blocks->rows; row++)
        h->remaining[row] = MAX(h->blocks->weight[row], 0);
    for (size_t i = 0; i < h->profile->frees.count; i++) {
        const struct heap_free *free = &h->profile->frees.items[i];
        uint32_t row = h->row_of_free[i];
        if (row != MAP_ABSENT && freed_at(free) <= h->moments[samples_labels_at(h->blocks, row)])
            h->remaining[row] =
                free->bytes < h->remaining[row] ? h->remaining[row] - MAX(free->bytes, 0) : -1;
    }
}

static process_id process_of(const struct history *h, size_t row)
{
    return h->profile->threads.items[h->blocks->thread[row]].process;
}

static bool makes_peak(const struct history *h, size_t row)
{
    return !h->range.processes || h->range.processes[process_of(h, row)];
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->run != b->run)
        return COMPARE(a->run, b->run);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->bytes, b->bytes);
}

typedef VEC(struct change) change_list;

static bool add_change(change_list *changes, const struct history *h, size_t row, int64_t time,
                       int64_t bytes)
{
    return !makes_peak(h, row) || time >= h->range.to ||
           vec_push(changes, (struct change){ MAX(time, h->range.from), bytes,
                                              samples_labels_at(h->blocks, row) });
}

static bool list_changes(struct history *h, change_list *changes)
{
    for (size_t process = 0; process < h->profile->processes.count; process++)
        h->ends[process] = INT64_MAX;
    vec_each(gauge, &h->profile->gauges)
        if (gauge->kind == GAUGE_HEAP)
            h->ends[gauge->process] = gauge->value ? INT64_MAX : gauge->time;
    set_moments(h, INT64_MAX);
    apply_frees(h);
    for (size_t row = 0; row < h->blocks->rows; row++)
        if (!add_change(changes, h, row, h->blocks->time[row], h->blocks->weight[row]) ||
            (h->remaining[row] > 0 &&
             !add_change(changes, h, row, h->ends[process_of(h, row)], -h->remaining[row])))
            return false;
    for (size_t i = 0; i < h->profile->frees.count; i++) {
        const struct heap_free *free = &h->profile->frees.items[i];
        if (h->row_of_free[i] != MAP_ABSENT &&
            !add_change(changes, h, h->row_of_free[i], freed_at(free), -MAX(free->bytes, 0)))
            return false;
    }
    return true;
}

/* At equal times frees come first, so the level is highest after the last change of a moment. */
static bool find_peaks(struct history *h)
{
    SCOPED(vec_release) change_list changes = { 0 };
    if (!list_changes(h, &changes))
        return false;
    vec_sort(&changes, compare_changes);
    set_moments(h, h->range.from);
    int64_t level = 0, highest = 0;
    vec_each(change, &changes) {
        if (change > changes.items && change[-1].run != change->run)
            level = highest = 0;
        level = wrapping_add(level, change->bytes);
        if (level > highest)
            h->moments[change->run] = change->time;
        highest = MAX(highest, level);
    }
    return true;
}

static bool add_row(struct event *into, const struct samples *from, size_t row, int64_t weight,
                    int64_t earliest)
{
    struct samples *to = &into->samples;
    if (!event_reserve(into, to->rows + 1))
        return false;
#define COPY_COLUMN(member, ...) \
    if (to->member)              \
        to->member[to->rows] = from->member[row];
    SAMPLE_COLUMNS(COPY_COLUMN)
    to->weight[to->rows] = weight;
    to->time[to->rows++] = MAX(from->time[row], earliest);
    return true;
}

/* Returns false if memory runs out. */
static bool history_begin(struct history *h, const struct profile *profile, struct heap_range range)
{
    const struct samples *blocks = &heap_event(profile, MEASURES_ALLOCATED_BYTES)->samples;
    *h = (struct history){ .profile = profile,
                           .blocks = blocks,
                           .range = range,
                           .row_of_free = calloc(profile->frees.count + 1, sizeof *h->row_of_free),
                           .remaining = calloc(blocks->rows + 1, sizeof *h->remaining),
                           .ends = calloc(profile->processes.count, sizeof *h->ends),
                           .moments = calloc(profile->labels.count, sizeof *h->moments) };
    return h->row_of_free && h->remaining && h->ends && h->moments && match_frees(h);
}

static bool take_snapshot(struct event *into, struct history *h)
{
    const struct samples *blocks = h->blocks;
    const struct samples *counts = &heap_event(h->profile, MEASURES_ALLOCATIONS)->samples;
    struct heap_range range = h->range;
    bool is_peak = into->measure == MEASURES_PEAK_BYTES;
    set_moments(h, MAX(range.to, INT64_MIN + 1) - 1);
    if (is_peak && !find_peaks(h))
        return false;
    apply_frees(h);
    for (size_t row = 0; row < blocks->rows; row++) {
        int64_t moment = h->moments[samples_labels_at(blocks, row)];
        bool belongs = is_peak ? makes_peak(h, row) && h->ends[process_of(h, row)] > moment
                               : blocks->time[row] >= range.from;
        int64_t weight =
            into->measure == MEASURES_LIVE_ALLOCATIONS ? counts->weight[row] : h->remaining[row];
        if (belongs && blocks->time[row] <= moment && h->remaining[row] >= 0 &&
            !add_row(into, blocks, row, weight, range.from))
            return false;
    }
    return true;
}

bool heap_snapshot(struct event *into, const struct profile *profile, struct heap_range range)
{
    SCOPED(history_free) struct history h = { 0 };
    return history_begin(&h, profile, range) && take_snapshot(into, &h);
}

bool profile_derive_heap(struct profile *profile)
{
    if (profile_fact(profile, FACT_HEAP_IS_PARTIAL))
        return true;
    vec_each(event, &profile->events)
        if (heap_can_derive(profile, event) && event->samples.rows)
            return true;
    profile->heap_is_derived = true;
    SCOPED(history_free) struct history h = { 0 };
    vec_each(event, &profile->events) {
        if (!heap_can_derive(profile, event) || heap_event(profile, event->measure) != event)
            continue;
        if (!h.profile && !history_begin(&h, profile, (struct heap_range){ INT64_MIN, INT64_MAX }))
            return false;
        if (!take_snapshot(event, &h))
            return false;
    }
    return true;
}

void profile_clear_derived_heap(struct profile *profile)
{
    vec_each(event, &profile->events)
        if (profile->heap_is_derived && heap_can_derive(profile, event))
            event->samples.rows = 0;
    profile->heap_is_derived = false;
}
