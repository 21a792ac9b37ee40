#include "core/query/views/timechart/timechart.h"

#include "core/profile/process_tree.h"
#include "core/query/select/selection_params.h"
#include "core/query/views/reply/paging.h"
#include "core/query/views/timechart/pick.h"

#include <math.h>

enum { DEFAULT_WIDTH = 1000, MAX_WIDTH = 8192, DEFAULT_TRACKS = 50, MAX_TRACKS = 200 };

/* A reply's size is bounded by its parts: the three below, at most 600 bytes for each track's names
 * and sums, and 30 KB for the picked interval with its stack. */
enum { PICTURE_BYTES = 300000, LABEL_BYTES = 20000, MAX_WAKEUPS = 400 };

/* In a binned track, an interval of at least LONG_BINS bins is also sent exactly. */
enum { LONG_BINS = 32, LABELLED_PIXELS = 32 };

/* Encodes a share in one character: the first means none, the second a trace, and the last all. */
static const char LEVELS[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";

struct page {
    struct sched_tracks tracks;
    struct pick pick;
    struct paging paging;
    uint32_t width, bins;
    size_t end;
    bool exact[MAX_TRACKS]; /* whether a track has all its intervals, and so needs no bins */
    struct interner labels;
    size_t label_bytes;
    bool out_of_memory;
};

static void page_free(struct page *page)
{
    sched_tracks_free(&page->tracks);
    pick_free(&page->pick);
    interner_free(&page->labels);
}

static int64_t window_length(const struct page *page)
{
    return page->tracks.window.to - page->tracks.window.from;
}

/* Two times, a kind and a label, each with a comma. */
static size_t interval_bytes(const struct page *page)
{
    return 2 * ((size_t)log10((double)window_length(page)) + 2) + 2 + 5;
}

/* On a CPU, each run may split a gap. */
static size_t max_intervals(const struct sched_track *track)
{
    return track->kind == SCHED_TRACK_CPU ? 2 * track->rows.count : track->rows.count;
}

static size_t exact_bytes(const struct page *page, const struct sched_track *track)
{
    return sched_track_is_heading(track) ? PICTURE_BYTES + 1
                                         : max_intervals(track) * interval_bytes(page);
}

static size_t mixed_bytes(const struct page *page, const struct sched_track *track)
{
    size_t kinds = track->kind == SCHED_TRACK_PROCESS  ? THREAD_UNKNOWN
                   : track->kind == SCHED_TRACK_THREAD ? 0
                                                       : 3;
    for (uint32_t kind = 1; kind < STATE_KINDS; kind++)
        kinds += track->ns[kind] > 0;
    return kinds * page->bins + page->bins / LONG_BINS * interval_bytes(page);
}

static size_t min_bytes(struct page *page)
{
    size_t sum = 0;
    for (size_t index_in_list = page->paging.offset; index_in_list < page->end; index_in_list++) {
        const struct sched_track *track = sched_tracks_at(&page->tracks, index_in_list);
        page->exact[index_in_list - page->paging.offset] =
            exact_bytes(page, track) <= mixed_bytes(page, track);
        sum += MIN(exact_bytes(page, track), mixed_bytes(page, track));
    }
    return sum;
}

/* A bin is one pixel wide if the tracks then fit the budget. Any bytes that are left go to exact
 * intervals, which stay sharp while the viewer zooms. */
static void plan(struct page *page)
{
    size_t bytes;
    for (page->bins = page->width; (bytes = min_bytes(page)) > PICTURE_BYTES;)
        page->bins = page->bins * 15 / 16;
    for (size_t index_in_list = page->paging.offset; index_in_list < page->end; index_in_list++) {
        const struct sched_track *track = sched_tracks_at(&page->tracks, index_in_list);
        size_t then = bytes + exact_bytes(page, track) - mixed_bytes(page, track);
        if (page->exact[index_in_list - page->paging.offset] || sched_track_is_heading(track) ||
            track->rows.count > page->width || then > PICTURE_BYTES)
            continue;
        page->exact[index_in_list - page->paging.offset] = true;
        bytes = then;
    }
}

/* Returns 0, the empty label, if there is none or the labels' budget is used up. */
static uint32_t label_of(struct page *page, const struct sched_track *track,
                         const struct thread_state *interval)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    interval_label(&page->tracks, track, interval, &text);
    size_t known = page->labels.entries.count, bytes = 2 * text.size + 3;
    bool fits = text.size && !text.failed && page->label_bytes + bytes <= LABEL_BYTES;
    uint32_t id = fits ? interner_add(&page->labels, text.data, text.size) : MAP_ABSENT;
    page->out_of_memory |= text.failed || (fits && id == MAP_ABSENT);
    if (id == MAP_ABSENT)
        return 0;
    page->label_bytes += id >= known ? bytes : 0;
    return id + 1;
}

static void write_intervals(struct page *page, const struct sched_track *track,
                            const struct mix *mix, bool exact, struct json_writer *json)
{
    struct time_span window = page->tracks.window;
    double shortest = exact ? 0 : (double)window_length(page) * LONG_BINS / page->bins;
    size_t available = exact ? max_intervals(track) : page->bins / LONG_BINS;
    jw_array(json, "intervals");
    vec_each(interval, &mix->intervals) {
        int64_t length = time_within(window, interval->time, interval_end(interval));
        if (!length || (double)length < shortest || !available)
            continue;
        available--;
        bool is_wide =
            (double)length * page->width >= (double)window_length(page) * LABELLED_PIXELS;
        jw_int(json, NULL, MAX(interval->time - window.from, 0));
        jw_int(json, NULL, length);
        jw_int(json, NULL, interval->kind);
        jw_int(json, NULL, is_wide ? label_of(page, track, interval) : 0);
    }
    jw_end_array(json);
}

static void write_mix(const struct mix *mix, struct json_writer *json)
{
    const long full = sizeof LEVELS - 2;
    char text[MAX_WIDTH + 1] = "";
    jw_object(json, "mix");
    for (uint32_t kind = 1; kind < STATE_KINDS; kind++) {
        for (uint32_t bin = 0; bin < mix->bins; bin++) {
            double share = MIN(mix_share(mix, bin, kind), 1);
            text[bin] = LEVELS[share > 0 ? MAX(lround(share * (double)full), 1) : 0];
        }
        if (mix->ns[kind] > 0)
            jw_string(json, state_names[kind], text);
    }
    jw_end_object(json);
}

static void write_track_members(const struct sched_tracks *tracks, const struct sched_track *track,
                                struct json_writer *json)
{
    static const char *const kinds[] = { "cpus", "cpu", "process", "thread" };
    const struct process *process = &tracks->profile->processes.items[track->process];
    jw_string(json, "kind", kinds[track->kind]);
    jw_int(json, "id", track->id);
    write_short_name(json, "name", sched_track_name(tracks, track), MAX_TASK_NAME);
    if (track->index_in_list != NOT_LISTED)
        jw_int(json, "row", track->index_in_list);
    if (track->nested)
        jw_bool(json, "nested", true);
    if (sched_track_is_heading(track))
        jw_int(json, "members", track->members);
    if (track->kind != SCHED_TRACK_THREAD)
        return;
    if (track->reused)
        jw_bool(json, "reused", true);
    jw_int(json, "pid", process->pid);
    write_short_name(json, "process", process_label(tracks->profile, track->process),
                     MAX_TASK_NAME);
    write_span(json, "life_ns", track->lifetime);
}

static bool write_tracks(struct page *page, struct json_writer *json)
{
    SCOPED(mix_free) struct mix mix = { 0 };
    jw_array(json, "lanes");
    for (size_t index_in_list = page->paging.offset; index_in_list < page->end; index_in_list++) {
        const struct sched_track *track = sched_tracks_at(&page->tracks, index_in_list);
        bool exact = page->exact[index_in_list - page->paging.offset];
        if (!mix_fill(&mix, &page->tracks, track, exact ? 1 : page->bins))
            return false;
        jw_object(json, NULL);
        write_track_members(&page->tracks, track, json);
        jw_object(json, "ns");
        for (uint32_t kind = 1; kind < STATE_KINDS; kind++)
            if (mix.ns[kind] > 0)
                jw_int(json, state_names[kind], (int64_t)MIN(mix.ns[kind], (double)LATEST_TIME));
        jw_end_object(json);
        write_intervals(page, track, &mix, exact, json);
        if (!exact)
            write_mix(&mix, json);
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_array(json, "labels");
    jw_string(json, NULL, "");
    vec_each(label, &page->labels.entries)
        jw_string(json, NULL, label->bytes);
    jw_end_array(json);
    return true;
}

/* Whether the wake-up has an arrow that touches the page. If so, sets the list indexes of its two
 * ends. */
static bool has_arrow(const struct page *page, const struct wakeup *wakeup,
                      uint32_t list_indexes[2])
{
    if (wakeup->time < page->tracks.window.from || wakeup->time >= page->tracks.window.to)
        return false;
    const struct sched_track *waker = sched_tracks_of_thread(&page->tracks, wakeup->waker);
    const struct sched_track *woken = sched_tracks_of_thread(&page->tracks, wakeup->woken);
    if (!wakeup->waker || !waker || !woken || waker == woken)
        return false;
    list_indexes[0] = waker->index_in_list;
    list_indexes[1] = woken->index_in_list;
    return list_indexes[0] != NOT_LISTED && list_indexes[1] != NOT_LISTED &&
           (paging_contains(page->paging, list_indexes[0]) ||
            paging_contains(page->paging, list_indexes[1]));
}

/* Writes all wake-ups or none, because a subset would look complete. */
static void write_wakeups(const struct page *page, struct json_writer *json)
{
    uint32_t list_indexes[2], count = 0;
    vec_each(wakeup, &page->tracks.profile->wakeups)
        count += page->end > page->paging.offset && has_arrow(page, wakeup, list_indexes);
    jw_int(json, "wakeup_count", count);
    jw_array(json, "wakeups");
    vec_each(wakeup, &page->tracks.profile->wakeups) {
        if (!count || count > MAX_WAKEUPS)
            break;
        if (!has_arrow(page, wakeup, list_indexes))
            continue;
        jw_int(json, NULL, wakeup->time - page->tracks.window.from);
        jw_int(json, NULL, list_indexes[0]);
        jw_int(json, NULL, list_indexes[1]);
    }
    jw_end_array(json);
}

static bool write_page(struct page *page, struct sink *out)
{
    const struct sched_tracks *tracks = &page->tracks;
    struct json_writer json = json_reply_begin(out);
    jw_int(&json, "duration_ns", tracks->whole.to);
    write_span(&json, "window_ns", tracks->window);
    jw_bool(&json, "all_switches", profile_fact_number(tracks->profile, FACT_ALL_SWITCHES, 0));
    jw_bool(&json, "has_wakeups", profile_fact_number(tracks->profile, FACT_WAKEUPS, 0));
    jw_bool(&json, "cpus_open", tracks->cpus_open);
    jw_int(&json, "threads", tracks->threads);
    jw_int(&json, "listed_threads", tracks->listed_threads);
    jw_int(&json, "rows", (int64_t)tracks->listed.count);
    jw_int(&json, "bins", page->bins);
    if (!write_tracks(page, &json))
        return false;
    write_wakeups(page, &json);
    if (page->pick.track) {
        jw_object(&json, "picked");
        write_track_members(tracks, page->pick.track, &json);
        pick_write_members(&page->pick, tracks, &json);
        jw_end_object(&json);
    }
    json_reply_end(&json);
    return true;
}

bool timechart_reply(const struct profile *profile, struct params *params, struct sink *out,
                     struct error *err)
{
    SCOPED(track_request_free) struct track_request request = { 0 };
    SCOPED(page_free) struct page page = { .width = DEFAULT_WIDTH };
    if (!track_request_parse(&request, params, err) || !pick_parse(&page.pick, params, err) ||
        !paging_parse(&page.paging, params, DEFAULT_TRACKS, MAX_TRACKS, err) ||
        !params_integer(params, "width", 1, MAX_WIDTH, &page.width, err) ||
        !params_refuse_rest(params, err) || !selection_resolve(&request.selection, profile, err) ||
        !sched_tracks_build(&page.tracks, profile, &request, err) ||
        !pick_find(&page.pick, &page.tracks, &request.selection.transforms, err))
        return false;
    page.end = paging_end(page.paging, page.tracks.listed.count);
    page.tracks.highlighted = page.pick.is_cpu ? NULL : page.pick.track;
    plan(&page);
    if (!write_page(&page, out) || page.out_of_memory)
        return error_no_memory(err);
    return true;
}
