#include "cli/sched/history.h"

enum { MAX_FRAMES = 256 };

struct chain_names {
    const char *items[MAX_FRAMES];
    size_t count;
};

static bool add_slice(void *context, const struct time_slice *slice)
{
    struct history *history = context;
    return vec_push(&history->slices, *slice);
}

static int compare_slices(const void *left, const void *right)
{
    const struct time_slice *a = left, *b = right;
    if (a->end != b->end)
        return COMPARE(a->end, b->end);
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->lifetime, b->lifetime);
}

static int compare_wakeups(const void *left, const void *right)
{
    const struct wakeup *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->woken, b->woken);
}

static bool is_selected(const struct history *history, thread_id id)
{
    return id && selection_allows_thread(history->selection, history->profile,
                                         &history->profile->threads.items[id]);
}

bool history_gather(struct history *history, struct error *err)
{
    struct sched_totals totals;
    if (!history->shows_interpreter && !shown_stacks_build(&history->shown, history->profile))
        return error_no_memory(err);
    if (!time_slices_visit(history->profile, history->selection, add_slice, history, &totals, err))
        return false;
    vec_each(wakeup, &history->profile->wakeups)
        if (history->shows_wakeups && selection_has_time(history->selection, wakeup->time) &&
            (is_selected(history, wakeup->waker) || is_selected(history, wakeup->woken)) &&
            !vec_push(&history->wakeups, *wakeup))
            return error_no_memory(err);
    vec_sort(&history->slices, compare_slices);
    vec_sort(&history->wakeups, compare_wakeups);
    return true;
}

void history_free(struct history *history)
{
    vec_free(&history->slices);
    vec_free(&history->wakeups);
    shown_stacks_free(&history->shown);
}

/* Every wait ends in these, so they say nothing. */
static bool is_scheduler(const char *name)
{
    static const char *const names[] = { "perf_trace_sched_switch", "__traceiter_sched_switch",
                                         "__schedule", "schedule", "preempt_schedule" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* From the innermost. */
static void name_chain(const struct history *history, stack_id stack, struct chain_names *chain)
{
    const struct profile *profile = history->profile;
    size_t most = (size_t)MIN(history->max_stack, (uint64_t)MAX_FRAMES);
    chain->count = 0;
    for (stack = shown_leaf(&history->shown, stack); stack && chain->count < most;
         stack = shown_caller(&history->shown, profile, stack)) {
        frame_id id = profile->locations.items[profile->stacks.items[stack].location].frame;
        do {
            const struct frame *frame = &profile->frames.items[id];
            const struct function *function = &profile->functions.items[frame->function];
            const char *name = profile_string(profile, function->name);
            if (chain->count || !is_scheduler(profile_string(profile, function->plain_name)) ||
                profile->modules.items[function->module].kind != MODULE_KERNEL)
                chain->items[chain->count++] = name[0] ? name : "[unknown]";
            id = frame->inlined_into;
        } while (id && chain->count < most);
    }
}

static const struct state_name {
    const char *letter, *word;
} state_names[] = {
    [0] = { "X", "exited" },
    [THREAD_RUNNING] = { "R", "runnable" }, /* it went straight to another CPU */
    [THREAD_RUNNABLE] = { "R", "runnable" },
    [THREAD_SLEEPING] = { "S", "sleeping" },
    [THREAD_IO_WAIT] = { "D", "io_wait" },
    [THREAD_UNKNOWN] = { "?", "unknown" },
};

static const struct state_name *state_after(const struct time_slice *slice)
{
    return &state_names[MIN(slice->next_kind, (uint32_t)THREAD_UNKNOWN)];
}

static bool is_whole(const struct time_slice *slice)
{
    return slice->is_switch && slice->next_kind < THREAD_UNKNOWN;
}

#define COLUMNS "%15s %-6s  %-31s %9s  %9s  %9s"

static void print_slice(const struct history *history, const struct time_slice *slice,
                        struct buffer *tail)
{
    const struct profile *profile = history->profile;
    struct chain_names chain;
    name_chain(history, slice->next_stack, &chain);
    tail->size = 0;
    if (!is_whole(slice) || history->shows_state || chain.count)
        buffer_add_text(tail, is_whole(slice) ? " " : "+");
    if (history->shows_state)
        buffer_printf(tail, "%6s", state_after(slice)->letter);
    for (size_t i = 0; i < chain.count; i++)
        buffer_printf(tail, "%s%s", i ? " <- " : "  ", chain.items[i]);
    char cpu[16] = "";
    if (schedule_has_cpus(profile))
        snprintf(cpu, sizeof cpu, "[%04u]", slice->cpu);
    print_line(stdout, COLUMNS "%s", timestamp_text(profile, slice->end).text, cpu,
               task_text(profile, slice->thread).text, milliseconds_text(slice->wait).text,
               milliseconds_text(slice->delay).text,
               milliseconds_text(slice->end - slice->start).text, buffer_text(tail));
}

static void print_wakeup(const struct history *history, const struct wakeup *wakeup)
{
    const struct profile *profile = history->profile;
    const char *nobody =
        profile_fact_number(profile, FACT_ALL_SWITCHES, 0) ? "<interrupt>" : "<not recorded>";
    print_line(stdout, COLUMNS "%*s   awakened: %s", timestamp_text(profile, wakeup->time).text, "",
               wakeup->waker ? task_text(profile, wakeup->waker).text : nobody, "", "", "",
               history->shows_state ? 6 : 0, "", task_text(profile, wakeup->woken).text);
}

void history_print(const struct history *history)
{
    SCOPED(buffer_free) struct buffer tail = { 0 };
    print_line(stdout, COLUMNS "%s", "time", "   cpu", "task name", "wait time", "sch delay",
               "run time", history->shows_state ? "  state" : "");
    print_line(stdout, COLUMNS, "", "", "[tid/pid]", "(msec)", "(msec)", "(msec)");
    print_line(stdout, COLUMNS "%s", "---------------", "------", "------------------------------",
               "---------", "---------", "---------", history->shows_state ? "  -----" : "");
    size_t told = 0;
    vec_each(slice, &history->slices) {
        while (told < history->wakeups.count && history->wakeups.items[told].time < slice->end)
            print_wakeup(history, &history->wakeups.items[told++]);
        print_slice(history, slice, &tail);
    }
    while (told < history->wakeups.count)
        print_wakeup(history, &history->wakeups.items[told++]);
}

static void write_slice(const struct history *history, const struct time_slice *slice,
                        struct json_writer *json)
{
    struct chain_names chain;
    name_chain(history, slice->next_stack, &chain);
    jw_object(json, NULL);
    task_write_identity(json, history->profile, slice->thread);
    write_measured(json, "cpu", schedule_has_cpus(history->profile) ? slice->cpu : NOT_MEASURED);
    jw_int(json, "end_ns", slice->end);
    write_measured(json, "wait_ns", slice->wait);
    write_measured(json, "delay_ns", slice->delay);
    jw_int(json, "run_ns", slice->end - slice->start);
    jw_bool(json, "whole", is_whole(slice));
    jw_string(json, "state", state_after(slice)->word);
    jw_array(json, "stack");
    for (size_t i = 0; i < chain.count; i++)
        jw_string(json, NULL, chain.items[i]);
    jw_end_array(json);
    jw_end_object(json);
}

static void write_task(const struct profile *profile, const char *key, thread_id id,
                       struct json_writer *json)
{
    if (!id) {
        jw_literal(json, key, "null");
        return;
    }
    jw_object(json, key);
    task_write_identity(json, profile, id);
    jw_end_object(json);
}

void history_write_members(const struct history *history, struct json_writer *json)
{
    jw_array(json, "turns");
    vec_each(slice, &history->slices)
        write_slice(history, slice, json);
    jw_end_array(json);
    if (!history->shows_wakeups)
        return;
    jw_array(json, "wakeups");
    vec_each(wakeup, &history->wakeups) {
        jw_object(json, NULL);
        jw_int(json, "time_ns", wakeup->time);
        write_task(history->profile, "waker", wakeup->waker, json);
        write_task(history->profile, "woken", wakeup->woken, json);
        jw_end_object(json);
    }
    jw_end_array(json);
}
