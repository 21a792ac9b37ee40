#include "core/query/views/timechart/mix.h"

#include "core/base/markup.h"
#include "core/base/text.h"
#include "core/query/tree/interpreter_frames.h"

enum { MAX_LABEL_WORD = 40 };

const char *const state_names[STATE_KINDS] = { "",   "running", "runnable", "sleeping",
                                               "io", "gap",     "other" };

static int compare_times(const void *left, const void *right)
{
    const struct thread_state *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->thread, b->thread);
}

static void sort_by_time(interval_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i].time < list->items[i - 1].time) {
            vec_sort(list, compare_times);
            return;
        }
}

/* Adds the part of a piece that is after the list's end and before `until`. */
static bool append(interval_list *list, const struct sched_tracks *tracks,
                   struct thread_state piece, int64_t until)
{
    struct thread_state *last = list->count ? &vec_last(list) : NULL;
    int64_t end = MIN(interval_end(&piece), until);
    piece.time = last ? MAX(piece.time, interval_end(last)) : piece.time;
    piece.duration = end - piece.time;
    if (piece.duration <= 0)
        return true;
    if (!last || last->kind != piece.kind || interval_end(last) != piece.time ||
        sched_tracks_of_thread(tracks, last->thread) !=
            sched_tracks_of_thread(tracks, piece.thread))
        return vec_push(list, piece);
    last->duration += piece.duration;
    last->thread = piece.thread;
    return true;
}

static bool cpu_intervals(const struct sched_tracks *tracks, const u32_vec *rows,
                          interval_list *intervals)
{
    SCOPED(vec_release) interval_list runs = { 0 };
    SCOPED(vec_release) interval_list gaps = { 0 };
    vec_each(row, rows) {
        struct thread_state piece = tracks->profile->thread_states.items[*row];
        const struct sched_track *owner = sched_tracks_of_thread(tracks, piece.thread);
        interval_list *list = piece.kind == THREAD_UNKNOWN ? &gaps : &runs;
        if (list == &gaps)
            piece.thread = 0;
        else if (tracks->highlighted ? owner != tracks->highlighted : !owner->selected)
            piece.kind = CPU_OTHER;
        if (!vec_push(list, piece))
            return false;
    }
    sort_by_time(&runs);
    sort_by_time(&gaps);
    for (size_t run = 0, gap = 0; run <= runs.count; run++) {
        int64_t until = run < runs.count ? runs.items[run].time : INT64_MAX;
        for (; gap < gaps.count && gaps.items[gap].time < until; gap++) {
            if (!append(intervals, tracks, gaps.items[gap], until))
                return false;
            if (interval_end(&gaps.items[gap]) > until)
                break; /* it continues after the run */
        }
        if (run < runs.count && !append(intervals, tracks, runs.items[run], INT64_MAX))
            return false;
    }
    return true;
}

bool sched_track_intervals(const struct sched_tracks *tracks, const struct sched_track *track,
                           const u32_vec *rows, interval_list *intervals)
{
    intervals->count = 0;
    if (track->kind == SCHED_TRACK_CPU)
        return cpu_intervals(tracks, rows, intervals);
    struct state_sequence rest = { track->id, rows->items, rows->count };
    for (struct thread_state interval; state_sequence_next(&rest, tracks->profile, &interval);)
        if (!vec_push(intervals, interval))
            return false;
    return true;
}

static void spread(struct mix *mix, struct time_span window, double weight)
{
    double bins_per_ns = mix->bins / (double)(window.to - window.from);
    vec_each(interval, &mix->intervals) {
        int64_t start = MAX(interval->time, window.from);
        int64_t length = time_within(window, interval->time, interval_end(interval));
        double from = (double)(start - window.from) * bins_per_ns;
        double to = (double)(start + length - window.from) * bins_per_ns;
        mix->ns[interval->kind] += (double)length;
        for (uint32_t bin = (uint32_t)from; bin < to && bin < mix->bins; bin++) {
            double part = MIN(to, bin + 1.0) - MAX(from, (double)bin);
            /* An end on the edge of a bin must leave no rounding error in the next. */
            if (part > 1e-9 || to - from <= 2e-9)
                mix->shares.items[(size_t)bin * STATE_KINDS + interval->kind] += part * weight;
        }
    }
}

bool mix_fill(struct mix *mix, const struct sched_tracks *tracks, const struct sched_track *track,
              uint32_t bins)
{
    bool is_heading = sched_track_is_heading(track);
    uint32_t members = is_heading ? track->members : 1;
    mix->bins = bins;
    mix->shares.count = 0;
    memset(mix->ns, 0, sizeof mix->ns);
    if (!vec_resize(&mix->shares, (size_t)bins * STATE_KINDS))
        return false;
    for (uint32_t i = 0; i < members; i++) {
        const struct sched_track *member =
            is_heading ? &tracks->all.items[tracks->order.items[track->first_member + i]] : track;
        if (!sched_track_intervals(tracks, member, &member->rows, &mix->intervals))
            return false;
        spread(mix, tracks->window, 1.0 / members);
    }
    if (is_heading)
        mix->intervals.count = 0;
    return true;
}

void mix_free(struct mix *mix)
{
    vec_free(&mix->shares);
    vec_free(&mix->intervals);
}

static bool is_system_module(const struct profile *profile, const struct module *module)
{
    static const char *const prefixes[] = { "libc.so", "libc-", "libpthread", "libstdc++",
                                            "libc++",  "ld-",   "[vdso]",     NULL };
    return starts_with_any(profile_string(profile, module->name), prefixes) ||
           (module->kind != MODULE_USER && module->kind != MODULE_JIT);
}

/* Every wait ends in the scheduler, so waits are labelled by the program's own innermost function,
 * and by the function that it called. */
static void add_wait_site(const struct profile *profile, stack_id stack, struct buffer *label)
{
    const struct function *own = NULL, *callee = NULL;
    bool has_script = false;
    for (stack_id id = stack; id && !has_script; id = profile->stacks.items[id].caller)
        has_script = location_is_script(profile, profile->stacks.items[id].location);
    for (; stack; stack = profile->stacks.items[stack].caller) {
        location_id location = profile->stacks.items[stack].location;
        const struct location *at = &profile->locations.items[location];
        const struct module *module = &profile->modules.items[at->module];
        bool is_system = is_system_module(profile, module);
        const struct function *function =
            &profile->functions.items[is_system ? profile_physical_function(profile, location)
                                                : profile->frames.items[at->frame].function];
        bool is_named = !(function->flags & FUNCTION_UNNAMED);
        if (module->kind == MODULE_MARKER || module->kind == MODULE_UNKNOWN ||
            (has_script && !is_system && !location_is_script(profile, location)))
            continue;
        if (!is_system) {
            own = is_named || !callee ? function : NULL;
            break;
        }
        if (is_named)
            callee = function;
    }
    if (own)
        add_printable(label, profile_string(profile, own->name), MAX_LABEL_WORD);
    if (callee && stack) {
        buffer_add_text(label, own ? " › " : "");
        add_printable(label, profile_string(profile, callee->name), MAX_LABEL_WORD);
    }
}

void interval_label(const struct sched_tracks *tracks, const struct sched_track *track,
                    const struct thread_state *interval, struct buffer *label)
{
    const struct thread *thread = &tracks->profile->threads.items[interval->thread];
    if (interval->kind == THREAD_UNKNOWN) {
        buffer_add_text(label, "not recorded");
    } else if (track->kind == SCHED_TRACK_CPU) {
        add_printable(label, profile_string(tracks->profile, thread->name), MAX_LABEL_WORD);
        buffer_printf(label, " %u", thread->tid);
    } else if (interval->kind == THREAD_RUNNING) {
        if (sched_tracks_find_cpu(tracks, interval->cpu))
            buffer_printf(label, "CPU %u", interval->cpu);
    } else if (interval->kind != THREAD_RUNNABLE) {
        add_wait_site(tracks->profile, interval->stack, label);
    }
}
