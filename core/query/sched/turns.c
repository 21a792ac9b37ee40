#include "core/query/sched/turns.h"

#include "core/base/map.h"

#include <errno.h>

struct walk {
    const struct profile *profile;
    const struct selection *selection;
    turn_visitor *visit;
    void *context;
    struct turn_survey *survey;
    bool *allowed;       /* by thread */
    struct map openings; /* each tid and time at which a life begins runnable; 1 if by a wake-up */
    uint32_t lives;
};

/* What has been seen of one life. */
struct history {
    struct thread_state last; /* of kind 0 at first */
    bool last_began_in_sight;
    int64_t left_at; /* the end of its last turn if no gap has followed, or NOT_MEASURED */
    uint32_t left_cpu;
};

bool schedule_has_cpus(const struct profile *profile)
{
    return profile_fact_number(profile, FACT_SWITCH_CPUS, 1);
}

int64_t selected_length(const struct selection *selection, int64_t start, int64_t end)
{
    if (!selection->timed)
        return end - start;
    start = MAX(start, selection->from);
    return end > start && selection->to > start ? MIN(end, selection->to) - start : 0;
}

bool selection_has_time(const struct selection *selection, int64_t time)
{
    return !selection->timed || (time >= selection->from && time < selection->to);
}

static uint64_t opening_key(const struct profile *profile, thread_id thread, int64_t time)
{
    return hash_mix(profile->threads.items[thread].tid, (uint64_t)time);
}

/* A thread that was already runnable when the recording began has waited for longer than it seems
 * to have. Only a wake-up tells the two apart. */
static bool find_openings(struct walk *walk, const struct state_lanes *lanes)
{
    const struct profile *profile = walk->profile;
    vec_each(lane, &lanes->all) {
        const struct thread_state *last = NULL;
        for (size_t i = 0; i < lane->count; i++) {
            const struct thread_state *state = &profile->thread_states.items[lane->rows[i]];
            if ((!last || interval_end(last) != state->time) && state->kind == THREAD_RUNNABLE &&
                !map_put(&walk->openings, opening_key(profile, state->thread, state->time), 0))
                return false;
            walk->survey->start = MIN(walk->survey->start, state->time);
            walk->survey->end = MAX(walk->survey->end, interval_end(state));
            last = state;
        }
    }
    vec_each(wakeup, &profile->wakeups) {
        uint64_t key = opening_key(profile, wakeup->woken, wakeup->time);
        if (map_get(&walk->openings, key) == 0 && !map_put(&walk->openings, key, 1))
            return false;
    }
    return true;
}

static bool is_wait(uint32_t kind)
{
    return kind == THREAD_RUNNABLE || kind == THREAD_SLEEPING || kind == THREAD_IO_WAIT;
}

/* `next` is NULL at the end of a life. */
static bool visit_run(const struct walk *walk, const struct history *history,
                      const struct thread_state *run, const struct thread_state *next)
{
    const struct selection *selection = walk->selection;
    int64_t end = interval_end(run);
    if (!walk->allowed[run->thread] || !selection_allows_id(&selection->cpus, run->cpu) ||
        (!selection_has_time(selection, run->time) && !selected_length(selection, run->time, end)))
        return true;
    bool has_left = history->left_at != NOT_MEASURED;
    bool is_delayed = history->last.kind == THREAD_RUNNABLE && history->last_began_in_sight;
    uint32_t last_kind = end < walk->survey->end ? 0 : THREAD_UNKNOWN;
    struct turn turn = {
        .start = run->time,
        .end = end,
        .wait = has_left ? run->time - history->left_at : NOT_MEASURED,
        .delay = is_delayed ? history->last.duration : NOT_MEASURED,
        .life = walk->lives,
        .thread = run->thread,
        .cpu = run->cpu,
        .next_kind = next ? next->kind : last_kind,
        .next_stack = next ? next->stack : 0,
        .is_switch = is_wait(history->last.kind),
        .is_migration = has_left && history->left_cpu != run->cpu,
    };
    return walk->visit(walk->context, &turn);
}

static void remember(const struct walk *walk, struct history *history,
                     const struct thread_state *now)
{
    history->last_began_in_sight =
        history->last.kind
            ? history->last.kind != THREAD_UNKNOWN
            : map_get(&walk->openings, opening_key(walk->profile, now->thread, now->time)) == 1;
    history->last = *now;
    if (now->kind == THREAD_RUNNING) {
        history->left_at = interval_end(now);
        history->left_cpu = now->cpu;
    } else if (!is_wait(now->kind)) {
        history->left_at = NOT_MEASURED;
        if (walk->allowed[now->thread])
            add_ns(&walk->survey->gap_ns,
                   selected_length(walk->selection, now->time, interval_end(now)));
    }
}

static bool visit_lane(struct walk *walk, struct state_lane rest)
{
    static const struct history newborn = { .left_at = NOT_MEASURED };
    struct history history = newborn;
    struct thread_state now, next = { 0 };
    for (bool more = state_lane_next(&rest, walk->profile, &next); more;) {
        now = next;
        more = state_lane_next(&rest, walk->profile, &next);
        bool lives_on = more && next.time == interval_end(&now);
        if (now.kind == THREAD_RUNNING && !visit_run(walk, &history, &now, lives_on ? &next : NULL))
            return false;
        remember(walk, &history, &now);
        if (!lives_on) {
            history = newborn;
            walk->lives++;
        }
    }
    return true;
}

static void walk_free(struct walk *walk)
{
    free(walk->allowed);
    map_free(&walk->openings);
}

bool turns_visit(const struct profile *profile, const struct selection *selection,
                 turn_visitor *visit, void *context, struct turn_survey *survey, struct error *err)
{
    if (!schedule_require(profile, err))
        return false;
    if (selection->cpus.count && !schedule_has_cpus(profile))
        return error_set(err, EINVAL, "this profile's switches have no CPUs, so leave out cpu");
    *survey = (struct turn_survey){ .start = INT64_MAX };
    SCOPED(state_lanes_free) struct state_lanes lanes = { 0 };
    SCOPED(walk_free) struct walk walk = { profile, selection, visit, context, survey };
    walk.allowed = calloc(profile->threads.count, sizeof *walk.allowed);
    if (!walk.allowed || !state_lanes_build(&lanes, profile) || !find_openings(&walk, &lanes))
        return error_no_memory(err);
    for (size_t id = 0; id < profile->threads.count; id++)
        walk.allowed[id] = selection_allows_thread(selection, profile, &profile->threads.items[id]);
    vec_each(lane, &lanes.all)
        if (!visit_lane(&walk, *lane))
            return error_no_memory(err);
    return true;
}
