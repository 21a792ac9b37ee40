#include "core/query/views/summary/wall_time.h"

#include "core/base/text.h"
#include "core/query/states/idle.h"
#include "core/query/states/wall_events.h"

#include <math.h>

void sum_thread_states(const struct profile *profile, double by_kind[THREAD_STATE_KINDS])
{
    vec_each(state, &profile->thread_states) {
        bool is_known = state->kind >= THREAD_RUNNING && state->kind < THREAD_UNKNOWN;
        if (state->duration > 0 && !thread_is_idle_task(profile, state->thread))
            by_kind[is_known ? state->kind : THREAD_UNKNOWN] += (double)state->duration;
    }
}

/* Returns the event's total weight. */
static double sum_by_root(const struct event *event, const uint8_t *root_of_stack,
                          double by_root[MARKER_GAP + 1])
{
    double whole = 0;
    for (size_t row = 0; row < event->samples.rows; row++) {
        double weight = fmax((double)event->samples.weight[row], 0);
        by_root[root_of_stack[event->samples.stack[row]]] += weight;
        whole += weight;
    }
    return whole;
}

static uint8_t *find_roots(const struct profile *profile)
{
    uint8_t *roots = calloc(profile->stacks.count, sizeof *roots);
    for (stack_id id = 1; roots && id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        roots[id] = stack.caller ? roots[stack.caller]
                                 : (uint8_t)wall_marker_of(
                                       profile, profile_physical_function(profile, stack.location));
    }
    return roots;
}

bool unseen_time_measure(struct unseen_time *result, const struct profile *profile)
{
    const struct event *wall = wall_time_of(profile);
    double by_kind[THREAD_STATE_KINDS] = { 0 }, wall_by_root[MARKER_GAP + 1] = { 0 };
    *result = (struct unseen_time){ 0 };
    sum_thread_states(profile, by_kind);
    if (!wall) {
        for (size_t kind = 0; kind < THREAD_STATE_KINDS; kind++)
            result->whole += by_kind[kind];
        result->gaps = by_kind[THREAD_UNKNOWN];
        return true;
    }
    SCOPED(free_pointer) uint8_t *roots = find_roots(profile);
    if (!roots)
        return false;
    result->whole = sum_by_root(wall, roots, wall_by_root);
    result->gaps = wall_by_root[MARKER_GAP];
    result->unseen_running = wall_by_root[MARKER_UNSEEN_RUN];
    result->unseen_waiting = wall_by_root[MARKER_UNSEEN_WAIT];
    result->waiting = by_kind[THREAD_RUNNABLE] + by_kind[THREAD_SLEEPING] + by_kind[THREAD_IO_WAIT];
    vec_each(event, &profile->events) {
        double off_cpu_by_root[MARKER_GAP + 1] = { 0 };
        if (!event_is_off_cpu(profile, event))
            continue;
        result->waiting = sum_by_root(event, roots, off_cpu_by_root);
        result->waiting -= off_cpu_by_root[MARKER_GAP];
    }
    result->waiting = fmax(result->waiting, result->unseen_waiting);
    result->running = fmax(result->whole - result->waiting - result->gaps, result->unseen_running);
    return true;
}

/* A large share of a small amount of time is harmless, so the part is also compared with the
 * total. */
static struct finding *add_unseen(struct assessment *a, const char *kind, double part, double of,
                                  double whole)
{
    struct finding *f = add_finding(a, kind, part / fmax(of, 1));
    f->significant = f->share >= SIGNIFICANT_UNSAMPLED_SHARE && part >= SIGNIFICANT_SHARE * whole;
    return f;
}

static void assess_unseen_waits(struct assessment *a, const struct unseen_time *t)
{
    struct finding *f = add_unseen(a, "unseen_waits", t->unseen_waiting, t->waiting, t->whole);
    if (f->share == 0) {
        APPEND(f->text, "Every wait has a stack.");
        return;
    }
    APPEND(f->text, "%s of the waiting (%s of %s) has no stack; it is under " UNSEEN_WAIT_NAME ".",
           percent_text(f->share).text, duration_text(t->unseen_waiting).text,
           duration_text(t->waiting).text);
    if (profile_fact_number(a->profile, FACT_WAKEUPS, 0) ||
        profile_fact_number(a->profile, FACT_KERNEL_SAMPLED, 0))
        APPEND(f->remedy, "If threads switch very often, `hearth record --wall --wait-freq max` "
                          "captures more stacks. A wait that began before the recording may have "
                          "no stack; to avoid that, let hearth start the program.");
    else
        APPEND(f->remedy,
               "Each stack was read while its thread waited, which misses short waits. To get them "
               "all, %s.",
               privilege_advice(a->profile));
}

static void assess_unseen_running(struct assessment *a, const struct unseen_time *t)
{
    struct finding *f = add_unseen(a, "unseen_runs", t->unseen_running, t->running, t->whole);
    if (f->share == 0) {
        APPEND(f->text, "All running time has a stack.");
        return;
    }
    APPEND(f->text,
           "%s of the running time (%s of %s) has no sample; it is under " UNSEEN_RUN_NAME ".",
           percent_text(f->share).text, duration_text(t->unseen_running).text,
           duration_text(t->running).text);
    if (profile_fact_number(a->profile, FACT_KERNEL_SAMPLED, 1))
        APPEND(f->remedy, "Sample more often with -F, which catches shorter runs.");
    else
        APPEND(f->remedy, "Sample more often with -F. To sample the kernel too, %s.",
               privilege_advice(a->profile));
}

static void assess_gaps(struct assessment *a, const struct unseen_time *t)
{
    struct finding *f = add_finding(a, "gaps", t->gaps / t->whole);
    if (f->share == 0) {
        APPEND(f->text, "The state of each thread is known throughout.");
        return;
    }
    /* A pause is a gap in the thread states, but is not part of the wall-time event. */
    bool was_paused = !a->has_waits && profile_fact_number(a->profile, FACT_PAUSED_NS, 0) > 0;
    APPEND(f->text, "%s of the threads' time (%s) is a gap, marked " GAP_NAME ": %s.",
           percent_text(f->share).text, duration_text(t->gaps).text,
           was_paused ? "recording was paused, or switch records were lost"
                      : "switch records were lost, or are from only some CPUs");
    APPEND(f->remedy, "%s fewer threads, or allow more locked memory with `ulimit -l`.",
           was_paused ? "Select a time range without the pause. To avoid losses, record"
                      : "Record");
}

bool assess_wall_time(struct assessment *a)
{
    struct unseen_time t;
    if (!unseen_time_measure(&t, a->profile))
        return false;
    /* A wall-time event that was exported to another format and imported again has no markers. */
    const char *format = profile_fact_text(a->profile, FACT_IMPORTED_FROM);
    if (t.whole <= 0 || (format[0] && !a->profile->thread_states.count))
        return true;
    if (t.running + t.waiting > 0) {
        assess_unseen_waits(a, &t);
        assess_unseen_running(a, &t);
    }
    assess_gaps(a, &t);
    return true;
}
