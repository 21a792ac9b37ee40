#include "core/query/views/timechart/pick.h"

#include "core/base/markup.h"
#include "core/base/text.h"
#include "core/query/states/idle.h"
#include "core/query/tree/reshape.h"

#include <errno.h>
#include <math.h>

enum { MAX_FRAMES = 256, MAX_FUNCTION_NAME = 160 };

static bool parse_seconds(struct params *params, const char *key, int64_t *ns, bool *given,
                          struct error *err)
{
    const char *text = params_text(params, key, NULL);
    char *end;
    double seconds = text ? strtod(text, &end) : 0;
    *given = text != NULL;
    if (text && (*end || !(seconds >= 0 && seconds <= (double)LATEST_TIME / 1e9)))
        return error_set(err, EINVAL, "%s takes seconds, as in 1.5, not '%.100s'", key, text);
    *ns = llround(seconds * 1e9);
    return true;
}

bool pick_parse(struct pick *pick, struct params *params, struct error *err)
{
    const char *text = params_text(params, "lane", NULL);
    bool reaches;
    if (text) {
        pick->requested = true;
        pick->is_cpu = strncmp(text, "cpu", 3) == 0;
        const char *digits = text + (pick->is_cpu ? 3 : 0);
        if (!parse_u32(&digits, &pick->id) || *digits)
            return error_set(err, EINVAL, "lane takes a tid, or a CPU as in cpu3, not '%.100s'",
                             text);
    }
    return parse_seconds(params, "moment", &pick->moment, &pick->timed, err) &&
           parse_seconds(params, "reach", &pick->reach, &reaches, err);
}

void pick_free(struct pick *pick)
{
    stack_tree_free(&pick->stack);
}

/* Returns the index of the longest interval that is entirely within reach, because the pointer
 * cannot select it any other way. Otherwise returns the first interval that ends after the moment,
 * or the count if there is none. */
static size_t choose(struct pick *pick, const interval_list *list)
{
    struct time_span near = { pick->moment - pick->reach, pick->moment + pick->reach };
    size_t next = list->count, longest = list->count;
    for (size_t i = 0; i < list->count; i++) {
        const struct thread_state *interval = &list->items[i];
        int64_t within = time_within(near, interval->time, interval_end(interval));
        pick->near_ns[interval->kind] = MIN(pick->near_ns[interval->kind] + within, LATEST_TIME);
        pick->near_count += within > 0;
        if (next == list->count && interval_end(interval) > pick->moment)
            next = i;
        if (within == interval->duration &&
            (longest == list->count || within > list->items[longest].duration))
            longest = i;
    }
    if (longest < list->count)
        pick->moment = list->items[longest].time;
    return longest < list->count ? longest : next;
}

static bool follows(const interval_list *list, size_t i, uint32_t kind)
{
    return i && list->items[i - 1].kind == kind &&
           interval_end(&list->items[i - 1]) == list->items[i].time;
}

/* Returns the wake-up that ended this sleep, or that preceded this delay or run. */
static const struct wakeup *find_wakeup(const struct sched_tracks *tracks,
                                        const struct sched_track *track, const interval_list *list,
                                        size_t i)
{
    if (list->items[i].kind == THREAD_RUNNING && follows(list, i, THREAD_RUNNABLE))
        i--;
    if (list->items[i].kind < THREAD_SLEEPING &&
        (follows(list, i, THREAD_SLEEPING) || follows(list, i, THREAD_IO_WAIT)))
        i--;
    const struct thread_state *wait = &list->items[i];
    bool is_sleep = wait->kind == THREAD_SLEEPING || wait->kind == THREAD_IO_WAIT;
    int64_t latest = is_sleep ? interval_end(wait) : wait->time;
    const struct wakeup *found = NULL;
    vec_each(wakeup, &tracks->profile->wakeups)
        if (wakeup->time >= wait->time && wakeup->time <= latest &&
            sched_tracks_of_thread(tracks, wakeup->woken) == track &&
            (!found || wakeup->time > found->time))
            found = wakeup;
    return wait->kind == THREAD_UNKNOWN ? NULL : found;
}

/* Through the same steps as a sample's, so that it reads as it does in the flamegraph. */
static bool shape_stack(struct pick *pick, const struct profile *profile,
                        const transform_list *transforms, struct error *err)
{
    SCOPED(vec_release) u32_vec rows = { 0 };
    struct samples one = { 1, .stack = &pick->interval.stack, .thread = &pick->interval.thread };
    pick->stack = (struct stack_tree){ profile, CALLS_BY_LINE };
    if (!vec_push(&rows, 0))
        return error_no_memory(err);
    if (!reshape_rows(&pick->stack, &one, &rows, transforms, err))
        return false;
    pick->leaf = rows.count ? pick->stack.node_of_stack.items[pick->interval.stack] : 0;
    return true;
}

bool pick_find(struct pick *pick, const struct sched_tracks *tracks,
               const transform_list *transforms, struct error *err)
{
    SCOPED(vec_release) u32_vec rows = { 0 };
    SCOPED(vec_release) interval_list list = { 0 };
    if (pick->requested)
        pick->track = pick->is_cpu ? sched_tracks_find_cpu(tracks, pick->id)
                                   : sched_tracks_find_tid(tracks, pick->id, pick->moment);
    if (!pick->track || !pick->timed || pick->moment >= tracks->whole.to)
        return true;
    if (!sched_track_all_rows(tracks, pick->track, &rows) ||
        !sched_track_intervals(tracks, pick->track, &rows, &list))
        return error_no_memory(err);
    size_t i = choose(pick, &list);
    if (i < list.count && list.items[i].time <= pick->moment) {
        pick->interval = list.items[i];
        pick->wakeup = pick->is_cpu ? NULL : find_wakeup(tracks, pick->track, &list, i);
    } else if (pick->is_cpu) {
        int64_t from = i ? interval_end(&list.items[i - 1]) : 0;
        int64_t to = i < list.count ? list.items[i].time : tracks->whole.to;
        pick->interval = (struct thread_state){ from, to - from, .cpu = pick->id };
    }
    return !pick->interval.stack || shape_stack(pick, tracks->profile, transforms, err);
}

void write_short_name(struct json_writer *json, const char *key, const char *name, size_t max_bytes)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    add_printable(&text, name, max_bytes);
    jw_string(json, key, buffer_text(&text));
    if (text.failed)
        json->sink->failure = ENOMEM;
}

static void write_task(struct json_writer *json, const char *key, const struct sched_tracks *tracks,
                       thread_id id)
{
    const struct thread *thread = &tracks->profile->threads.items[id];
    const struct sched_track *track = sched_tracks_of_thread(tracks, id);
    jw_object(json, key);
    jw_int(json, "tid", thread->tid);
    write_short_name(json, "name", profile_string(tracks->profile, thread->name), MAX_TASK_NAME);
    jw_bool(json, "has_lane", track != NULL);
    if (track && track->index_in_list != NOT_LISTED)
        jw_int(json, "row", track->index_in_list);
    jw_end_object(json);
}

static bool is_installed_path(const char *path)
{
    static const char *const starts[] = { "/lib",
                                          "/usr/lib",
                                          "/usr/include/",
                                          "/usr/share/",
                                          "/usr/local/lib",
                                          "/usr/local/go/",
                                          "/rustc/",
                                          "<",
                                          NULL };
    return starts_with_any(path, starts) || strstr(path, "-packages/") || strstr(path, "_modules/");
}

/* A guess at what the user did not write, by which the viewer decides which frames to show first.
 */
static bool is_library(const struct profile *profile, const struct module *module,
                       const struct frame *frame)
{
    return module->kind == MODULE_MARKER ||
           starts_with(profile_string(profile, module->name), "libc.") ||
           is_installed_path(profile_string(profile, module->path)) ||
           is_installed_path(profile_string(profile, frame->file));
}

static void write_stack(const struct pick *pick, const struct profile *profile,
                        struct json_writer *json)
{
    uint32_t depth = 0;
    jw_array(json, "stack");
    for (uint32_t node = pick->leaf; node; node = pick->stack.nodes.items[node].parent) {
        const struct call_node *call = &pick->stack.nodes.items[node];
        const struct function *function = &profile->functions.items[call->function];
        if (depth++ >= MAX_FRAMES)
            continue;
        jw_object(json, NULL);
        write_short_name(json, "name", profile_string(profile, function->name), MAX_FUNCTION_NAME);
        const struct module *module = &profile->modules.items[function->module];
        const struct frame *frame = &profile->frames.items[call->frame];
        if (module->kind == MODULE_KERNEL)
            jw_bool(json, "kernel", true);
        else if (is_library(profile, module, frame))
            jw_bool(json, "library", true);
        if (frame->line) {
            const char *path = profile_string(profile, frame->file), *slash = strrchr(path, '/');
            write_short_name(json, "file", slash ? slash + 1 : path, MAX_TASK_NAME);
            jw_int(json, "line", frame->line);
        }
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_int(json, "depth", depth);
}

static void write_interval(const struct pick *pick, const struct sched_tracks *tracks,
                           struct json_writer *json)
{
    const struct thread_state *interval = &pick->interval;
    jw_object(json, "interval");
    jw_string(json, "state", interval->kind ? state_names[interval->kind] : "idle");
    write_span(json, "span_ns", (struct time_span){ interval->time, interval_end(interval) });
    if (sched_tracks_find_cpu(tracks, interval->cpu))
        jw_int(json, "cpu", interval->cpu);
    if (interval->thread)
        write_task(json, "thread", tracks, interval->thread);
    write_stack(pick, tracks->profile, json);
    if (pick->wakeup) {
        jw_int(json, "woken_ns", pick->wakeup->time);
        if (pick->wakeup->waker && !thread_is_idle_task(tracks->profile, pick->wakeup->waker))
            write_task(json, "waker", tracks, pick->wakeup->waker);
    }
    jw_end_object(json);
}

void pick_write_members(const struct pick *pick, const struct sched_tracks *tracks,
                        struct json_writer *json)
{
    if (pick->interval.duration)
        write_interval(pick, tracks, json);
    if (!pick->near_count)
        return;
    jw_object(json, "near");
    jw_int(json, "intervals", pick->near_count);
    jw_object(json, "ns");
    for (uint32_t kind = 1; kind < STATE_KINDS; kind++)
        if (pick->near_ns[kind])
            jw_int(json, state_names[kind], pick->near_ns[kind]);
    jw_end_object(json);
    jw_end_object(json);
}
