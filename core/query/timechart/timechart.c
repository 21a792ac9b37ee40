#include "core/query/timechart/timechart.h"

#include "core/query/timechart/pick.h"

#include <math.h>

enum { USUAL_WIDTH = 1000, MOST_WIDTH = 8192, USUAL_LANES = 50, MOST_LANES = 200 };

/* A reply's size is bounded by its parts: the three below, at most 600 bytes for each lane's names
 * and sums, and 30 KB for the picked interval with its stack. */
enum { PICTURE_BYTES = 300000, LABEL_BYTES = 20000, MOST_WAKEUPS = 400 };

/* Among mixed bins, an interval as long as this many is sent as itself too. */
enum { LONG_BINS = 32, LABELLED_PIXELS = 32 };

/* A share in one character: the first is none, the second a trace and the last all. */
static const char LEVELS[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";

struct page {
    struct lanes lanes;
    struct pick pick;
    uint32_t offset, limit, width, bins;
    size_t end;
    bool exact[MOST_LANES]; /* whether a lane has all its intervals, and so needs no bins */
    struct interner labels;
    size_t label_bytes;
    bool lacked_memory;
};

static void page_free(struct page *page)
{
    lanes_free(&page->lanes);
    pick_free(&page->pick);
    interner_free(&page->labels);
}

static int64_t window_length(const struct page *page)
{
    return page->lanes.window.to - page->lanes.window.from;
}

/* Two times, a kind and a label, each with a comma. */
static size_t interval_bytes(const struct page *page)
{
    return 2 * ((size_t)log10((double)window_length(page)) + 2) + 2 + 5;
}

/* On a CPU, each run may split a gap. */
static size_t most_intervals(const struct lane *lane)
{
    return lane->kind == LANE_CPU ? 2 * lane->rows.count : lane->rows.count;
}

static size_t exact_bytes(const struct page *page, const struct lane *lane)
{
    return lane_is_heading(lane) ? PICTURE_BYTES + 1 : most_intervals(lane) * interval_bytes(page);
}

static size_t mixed_bytes(const struct page *page, const struct lane *lane)
{
    size_t kinds = lane->kind == LANE_PROCESS ? THREAD_UNKNOWN : lane->kind == LANE_THREAD ? 0 : 3;
    for (uint32_t kind = 1; kind < STATE_KINDS; kind++)
        kinds += lane->ns[kind] > 0;
    return kinds * page->bins + page->bins / LONG_BINS * interval_bytes(page);
}

static size_t least_bytes(struct page *page)
{
    size_t sum = 0;
    for (size_t place = page->offset; place < page->end; place++) {
        const struct lane *lane = lanes_at(&page->lanes, place);
        page->exact[place - page->offset] = exact_bytes(page, lane) <= mixed_bytes(page, lane);
        sum += MIN(exact_bytes(page, lane), mixed_bytes(page, lane));
    }
    return sum;
}

/* A bin is a pixel if the lanes then fit. Bytes that are left buy exact intervals, which stay sharp
 * while the viewer zooms. */
static void plan(struct page *page)
{
    size_t bytes;
    for (page->bins = page->width; (bytes = least_bytes(page)) > PICTURE_BYTES;)
        page->bins = page->bins * 15 / 16;
    for (size_t place = page->offset; place < page->end; place++) {
        const struct lane *lane = lanes_at(&page->lanes, place);
        size_t then = bytes + exact_bytes(page, lane) - mixed_bytes(page, lane);
        if (page->exact[place - page->offset] || lane_is_heading(lane) ||
            lane->rows.count > page->width || then > PICTURE_BYTES)
            continue;
        page->exact[place - page->offset] = true;
        bytes = then;
    }
}

/* Label 0 is none, which is all that is left when the bytes have run out. */
static uint32_t label_of(struct page *page, const struct lane *lane,
                         const struct thread_state *interval)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    interval_label(&page->lanes, lane, interval, &text);
    size_t known = page->labels.entries.count, bytes = 2 * text.size + 3;
    bool fits = text.size && !text.failed && page->label_bytes + bytes <= LABEL_BYTES;
    uint32_t id = fits ? interner_add(&page->labels, text.data, text.size) : MAP_ABSENT;
    page->lacked_memory |= text.failed || (fits && id == MAP_ABSENT);
    if (id == MAP_ABSENT)
        return 0;
    page->label_bytes += id >= known ? bytes : 0;
    return id + 1;
}

static void write_intervals(struct page *page, const struct lane *lane, const struct mix *mix,
                            bool exact, struct json_writer *json)
{
    struct time_span window = page->lanes.window;
    double shortest = exact ? 0 : (double)window_length(page) * LONG_BINS / page->bins;
    size_t room = exact ? most_intervals(lane) : page->bins / LONG_BINS;
    jw_array(json, "intervals");
    vec_each(interval, &mix->intervals) {
        int64_t length = time_within(window, interval->time, interval_end(interval));
        if (!length || (double)length < shortest || !room)
            continue;
        room--;
        bool is_wide =
            (double)length * page->width >= (double)window_length(page) * LABELLED_PIXELS;
        jw_int(json, NULL, MAX(interval->time - window.from, 0));
        jw_int(json, NULL, length);
        jw_int(json, NULL, interval->kind);
        jw_int(json, NULL, is_wide ? label_of(page, lane, interval) : 0);
    }
    jw_end_array(json);
}

static void write_mix(const struct mix *mix, struct json_writer *json)
{
    const long full = sizeof LEVELS - 2;
    char text[MOST_WIDTH + 1] = "";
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

static void write_lane_members(const struct lanes *lanes, const struct lane *lane,
                               struct json_writer *json)
{
    static const char *const kinds[] = { "cpus", "cpu", "process", "thread" };
    const struct process *process = &lanes->profile->processes.items[lane->process];
    jw_string(json, "kind", kinds[lane->kind]);
    jw_int(json, "id", lane->id);
    write_short_name(json, "name", lane_name(lanes, lane), LONGEST_TASK_NAME);
    if (lane->place != NO_LANE)
        jw_int(json, "row", lane->place);
    if (lane->nested)
        jw_bool(json, "nested", true);
    if (lane_is_heading(lane))
        jw_int(json, "members", lane->members);
    if (lane->kind != LANE_THREAD)
        return;
    if (lane->reused)
        jw_bool(json, "reused", true);
    jw_int(json, "pid", process->pid);
    write_short_name(json, "process", profile_string(lanes->profile, process->name),
                     LONGEST_TASK_NAME);
    write_span(json, "life_ns", lane->life);
}

static bool write_lanes(struct page *page, struct json_writer *json)
{
    SCOPED(mix_free) struct mix mix = { 0 };
    jw_array(json, "lanes");
    for (size_t place = page->offset; place < page->end; place++) {
        const struct lane *lane = lanes_at(&page->lanes, place);
        bool exact = page->exact[place - page->offset];
        if (!mix_fill(&mix, &page->lanes, lane, exact ? 1 : page->bins))
            return false;
        jw_object(json, NULL);
        write_lane_members(&page->lanes, lane, json);
        jw_object(json, "ns");
        for (uint32_t kind = 1; kind < STATE_KINDS; kind++)
            if (mix.ns[kind] > 0)
                jw_int(json, state_names[kind], (int64_t)MIN(mix.ns[kind], (double)LATEST_TIME));
        jw_end_object(json);
        write_intervals(page, lane, &mix, exact, json);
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

/* Whether it has an arrow that touches the page. If so, the places of its ends are set. */
static bool has_arrow(const struct page *page, const struct wakeup *wakeup, uint32_t places[2])
{
    if (wakeup->time < page->lanes.window.from || wakeup->time >= page->lanes.window.to)
        return false;
    const struct lane *waker = lanes_of_thread(&page->lanes, wakeup->waker);
    const struct lane *woken = lanes_of_thread(&page->lanes, wakeup->woken);
    if (!wakeup->waker || !waker || !woken || waker == woken)
        return false;
    places[0] = waker->place;
    places[1] = woken->place;
    return places[0] != NO_LANE && places[1] != NO_LANE &&
           ((places[0] >= page->offset && places[0] < page->end) ||
            (places[1] >= page->offset && places[1] < page->end));
}

/* All of them or none, since a part would pass for the whole. */
static void write_wakeups(const struct page *page, struct json_writer *json)
{
    uint32_t places[2], count = 0;
    vec_each(wakeup, &page->lanes.profile->wakeups)
        count += page->end > page->offset && has_arrow(page, wakeup, places);
    jw_int(json, "wakeup_count", count);
    jw_array(json, "wakeups");
    vec_each(wakeup, &page->lanes.profile->wakeups) {
        if (!count || count > MOST_WAKEUPS)
            break;
        if (!has_arrow(page, wakeup, places))
            continue;
        jw_int(json, NULL, wakeup->time - page->lanes.window.from);
        jw_int(json, NULL, places[0]);
        jw_int(json, NULL, places[1]);
    }
    jw_end_array(json);
}

static bool write_page(struct page *page, struct sink *out)
{
    const struct lanes *lanes = &page->lanes;
    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    jw_int(&json, "duration_ns", lanes->whole.to);
    write_span(&json, "window_ns", lanes->window);
    jw_bool(&json, "all_switches", profile_fact_number(lanes->profile, FACT_ALL_SWITCHES, 0));
    jw_bool(&json, "has_wakeups", profile_fact_number(lanes->profile, FACT_WAKEUPS, 0));
    jw_bool(&json, "cpus_open", lanes->cpus_open);
    jw_int(&json, "threads", lanes->threads);
    jw_int(&json, "listed_threads", lanes->listed_threads);
    jw_int(&json, "rows", (int64_t)lanes->listed.count);
    jw_int(&json, "bins", page->bins);
    if (!write_lanes(page, &json))
        return false;
    write_wakeups(page, &json);
    if (page->pick.lane) {
        jw_object(&json, "picked");
        write_lane_members(lanes, page->pick.lane, &json);
        pick_write_members(&page->pick, lanes, &json);
        jw_end_object(&json);
    }
    jw_end_object(&json);
    sink_char(out, '\n');
    return true;
}

bool timechart_answer(const struct profile *profile, struct params *params, struct sink *out,
                      struct error *err)
{
    SCOPED(lane_request_free) struct lane_request request = { 0 };
    SCOPED(page_free) struct page page = { .limit = USUAL_LANES, .width = USUAL_WIDTH };
    if (!lane_request_parse(&request, params, err) || !pick_parse(&page.pick, params, err) ||
        !params_integer(params, "offset", 0, INT32_MAX, &page.offset, err) ||
        !params_integer(params, "limit", 0, MOST_LANES, &page.limit, err) ||
        !params_integer(params, "width", 1, MOST_WIDTH, &page.width, err) ||
        !params_refuse_rest(params, err) || !lanes_build(&page.lanes, profile, &request, err) ||
        !pick_find(&page.pick, &page.lanes, &request.selection.transforms, err))
        return false;
    page.end = MIN((size_t)page.offset + page.limit, page.lanes.listed.count);
    page.lanes.spotlit = page.pick.is_cpu ? NULL : page.pick.lane;
    plan(&page);
    return (write_page(&page, out) && !page.lacked_memory) || error_no_memory(err);
}
