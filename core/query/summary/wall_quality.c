#include "core/query/summary/wall_quality.h"

#include "core/query/idle.h"
#include "core/query/wall_events.h"

#include <math.h>

void sum_thread_states(const struct profile *profile, double by_kind[THREAD_STATE_KINDS])
{
    vec_each(state, &profile->thread_states) {
        bool is_known = state->kind >= THREAD_RUNNING && state->kind < THREAD_UNKNOWN;
        if (state->duration > 0 && !thread_is_idle_task(profile, state->thread))
            by_kind[is_known ? state->kind : THREAD_UNKNOWN] += (double)state->duration;
    }
}

/* Gives the event's whole weight. */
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
    double by_kind[THREAD_STATE_KINDS] = { 0 }, of_wall[MARKER_GAP + 1] = { 0 };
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
    result->whole = sum_by_root(wall, roots, of_wall);
    result->gaps = of_wall[MARKER_GAP];
    result->unseen_running = of_wall[MARKER_UNSEEN_RUN];
    result->unseen_waiting = of_wall[MARKER_UNSEEN_WAIT];
    result->waiting = by_kind[THREAD_RUNNABLE] + by_kind[THREAD_SLEEPING] + by_kind[THREAD_IO_WAIT];
    vec_each(event, &profile->events) {
        double of_waits[MARKER_GAP + 1] = { 0 };
        if (!event_is_off_cpu(profile, event))
            continue;
        result->waiting = sum_by_root(event, roots, of_waits);
        result->waiting -= of_waits[MARKER_GAP];
    }
    result->waiting = fmax(result->waiting, result->unseen_waiting);
    result->running = fmax(result->whole - result->waiting - result->gaps, result->unseen_running);
    return true;
}
