#include "cli/sched/history.h"

enum { MOST_FRAMES = 256 };

struct chain_names {
    const char *items[MOST_FRAMES];
    size_t count;
};

static bool add_turn(void *context, const struct turn *turn)
{
    struct history *history = context;
    return vec_push(&history->turns, *turn);
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    if (a->end != b->end)
        return COMPARE(a->end, b->end);
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->life, b->life);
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
    struct turn_survey survey;
    if (!turns_visit(history->profile, history->selection, add_turn, history, &survey, err))
        return false;
    vec_each(wakeup, &history->profile->wakeups)
        if (history->shows_wakeups && selection_has_time(history->selection, wakeup->time) &&
            (is_selected(history, wakeup->waker) || is_selected(history, wakeup->woken)) &&
            !vec_push(&history->wakeups, *wakeup))
            return error_no_memory(err);
    vec_sort(&history->turns, compare_turns);
    vec_sort(&history->wakeups, compare_wakeups);
    return true;
}

void history_free(struct history *history)
{
    vec_free(&history->turns);
    vec_free(&history->wakeups);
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
    size_t most = (size_t)MIN(history->max_stack, (uint64_t)MOST_FRAMES);
    chain->count = 0;
    for (; stack && chain->count < most; stack = profile->stacks.items[stack].caller) {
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

static const struct state_name *state_after(const struct turn *turn)
{
    return &state_names[MIN(turn->next_kind, (uint32_t)THREAD_UNKNOWN)];
}

static bool is_whole(const struct turn *turn)
{
    return turn->is_switch && turn->next_kind < THREAD_UNKNOWN;
}

#define COLUMNS "%15s %-6s  %-31s %9s  %9s  %9s"

static void print_turn(const struct history *history, const struct turn *turn, struct buffer *tail)
{
    const struct profile *profile = history->profile;
    struct chain_names chain;
    name_chain(history, turn->next_stack, &chain);
    tail->size = 0;
    if (!is_whole(turn) || history->shows_state || chain.count)
        buffer_add_text(tail, is_whole(turn) ? " " : "+");
    if (history->shows_state)
        buffer_printf(tail, "%6s", state_after(turn)->letter);
    for (size_t i = 0; i < chain.count; i++)
        buffer_printf(tail, "%s%s", i ? " <- " : "  ", chain.items[i]);
    char cpu[16] = "";
    if (schedule_has_cpus(profile))
        snprintf(cpu, sizeof cpu, "[%04u]", turn->cpu);
    print_line(stdout, COLUMNS "%s", timestamp_text(profile, turn->end).text, cpu,
               task_text(profile, turn->thread).text, milliseconds_text(turn->wait).text,
               milliseconds_text(turn->delay).text, milliseconds_text(turn->end - turn->start).text,
               buffer_text(tail));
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
    vec_each(turn, &history->turns) {
        while (told < history->wakeups.count && history->wakeups.items[told].time < turn->end)
            print_wakeup(history, &history->wakeups.items[told++]);
        print_turn(history, turn, &tail);
    }
    while (told < history->wakeups.count)
        print_wakeup(history, &history->wakeups.items[told++]);
}

static void write_turn(const struct history *history, const struct turn *turn,
                       struct json_writer *json)
{
    struct chain_names chain;
    name_chain(history, turn->next_stack, &chain);
    jw_object(json, NULL);
    task_write_identity(json, history->profile, turn->thread);
    write_measured(json, "cpu", schedule_has_cpus(history->profile) ? turn->cpu : NOT_MEASURED);
    jw_int(json, "end_ns", turn->end);
    write_measured(json, "wait_ns", turn->wait);
    write_measured(json, "delay_ns", turn->delay);
    jw_int(json, "run_ns", turn->end - turn->start);
    jw_bool(json, "whole", is_whole(turn));
    jw_string(json, "state", state_after(turn)->word);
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
    vec_each(turn, &history->turns)
        write_turn(history, turn, json);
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
