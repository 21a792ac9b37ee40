#include "core/query/views/sched/time_slices.h"

#include "core/base/map.h"

#include <errno.h>

struct walk {
    const struct profile *profile;
    const struct selection *selection;
    time_slice_visitor *visit;
    void *context;
    struct sched_totals *totals;
    bool *allowed; /* by thread */
    struct map
        runnable_starts; /* the tids and times where a lifetime starts runnable; 1 if woken */
    uint32_t lifetimes;
};

/* What has been seen so far of one thread's lifetime. */
struct history {
    struct thread_state last; /* of kind 0 at first */
    bool last_start_is_known;
    int64_t left_at; /* the end of its last slice; NOT_MEASURED after a gap */
    uint32_t left_cpu;
};

bool schedule_has_cpus(const struct profile *profile)
{
    return profile_fact_number(profile, FACT_SWITCH_CPUS, 1);
}

bool schedule_check(const struct profile *profile, const struct selection *selection,
                    struct error *err)
{
    if (!schedule_require(profile, err))
        return false;
    if (selection->cpus.count && !schedule_has_cpus(profile))
        return error_set(err, EINVAL, "this profile's switches have no CPUs, so leave out cpu");
    return true;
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

static uint64_t start_key(const struct profile *profile, thread_id thread, int64_t time)
{
    return hash_mix(profile->threads.items[thread].tid, (uint64_t)time);
}

/* A thread that was already runnable when the recording began has waited longer than it appears to
 * have. Only a recorded wake-up proves that the wait started there. */
static bool find_runnable_starts(struct walk *walk, const struct state_sequences *threads)
{
    const struct profile *profile = walk->profile;
    vec_each(thread_rows, &threads->all) {
        const struct thread_state *last = NULL;
        for (size_t i = 0; i < thread_rows->count; i++) {
            const struct thread_state *state = &profile->thread_states.items[thread_rows->rows[i]];
            state_sequence_prefetch(thread_rows, i, profile);
            if ((!last || interval_end(last) != state->time) && state->kind == THREAD_RUNNABLE &&
                !map_put(&walk->runnable_starts, start_key(profile, state->thread, state->time), 0))
                return false;
            walk->totals->start = MIN(walk->totals->start, state->time);
            walk->totals->end = MAX(walk->totals->end, interval_end(state));
            last = state;
        }
    }
    vec_each(wakeup, &profile->wakeups) {
        uint64_t key = start_key(profile, wakeup->woken, wakeup->time);
        if (map_get(&walk->runnable_starts, key) == 0 && !map_put(&walk->runnable_starts, key, 1))
            return false;
    }
    return true;
}

static bool is_wait(uint32_t kind)
{
    return kind == THREAD_RUNNABLE || kind == THREAD_SLEEPING || kind == THREAD_IO_WAIT;
}

/* `next` is NULL at the end of the thread's lifetime. */
static bool visit_run(const struct walk *walk, const struct history *history,
                      const struct thread_state *run, const struct thread_state *next)
{
    const struct selection *selection = walk->selection;
    int64_t end = interval_end(run);
    if (!walk->allowed[run->thread] || !selection_allows_id(&selection->cpus, run->cpu) ||
        (!selection_has_time(selection, run->time) && !selected_length(selection, run->time, end)))
        return true;
    bool has_left = history->left_at != NOT_MEASURED;
    bool is_delayed = history->last.kind == THREAD_RUNNABLE && history->last_start_is_known;
    uint32_t last_kind = end < walk->totals->end ? 0 : THREAD_UNKNOWN;
    struct time_slice slice = {
        .start = run->time,
        .end = end,
        .wait = has_left ? run->time - history->left_at : NOT_MEASURED,
        .delay = is_delayed ? history->last.duration : NOT_MEASURED,
        .lifetime = walk->lifetimes,
        .thread = run->thread,
        .cpu = run->cpu,
        .next_kind = next ? next->kind : last_kind,
        .next_stack = next ? next->stack : 0,
        .is_switch = is_wait(history->last.kind),
        .is_migration = has_left && history->left_cpu != run->cpu,
    };
    return walk->visit(walk->context, &slice);
}

static void update_history(const struct walk *walk, struct history *history,
                           const struct thread_state *now)
{
    history->last_start_is_known =
        history->last.kind ? history->last.kind != THREAD_UNKNOWN
                           : map_get(&walk->runnable_starts,
                                     start_key(walk->profile, now->thread, now->time)) == 1;
    history->last = *now;
    if (now->kind == THREAD_RUNNING) {
        history->left_at = interval_end(now);
        history->left_cpu = now->cpu;
    } else if (!is_wait(now->kind)) {
        history->left_at = NOT_MEASURED;
        if (walk->allowed[now->thread])
            add_ns(&walk->totals->gap_ns,
                   selected_length(walk->selection, now->time, interval_end(now)));
    }
}

static bool visit_thread(struct walk *walk, struct state_sequence rest)
{
    static const struct history empty_history = { .left_at = NOT_MEASURED };
    struct history history = empty_history;
    struct thread_state now, next = { 0 };
    for (bool more = state_sequence_next(&rest, walk->profile, &next); more;) {
        now = next;
        more = state_sequence_next(&rest, walk->profile, &next);
        bool continues = more && next.time == interval_end(&now);
        if (now.kind == THREAD_RUNNING &&
            !visit_run(walk, &history, &now, continues ? &next : NULL))
            return false;
        update_history(walk, &history, &now);
        if (!continues) {
            history = empty_history;
            walk->lifetimes++;
        }
    }
    return true;
}

static void walk_free(struct walk *walk)
{
    free(walk->allowed);
    map_free(&walk->runnable_starts);
}

bool time_slices_visit(const struct profile *profile, const struct selection *selection,
                       time_slice_visitor *visit, void *context, struct sched_totals *totals,
                       struct error *err)
{
    if (!schedule_check(profile, selection, err))
        return false;
    *totals = (struct sched_totals){ .start = INT64_MAX };
    SCOPED(state_sequences_free) struct state_sequences threads = { 0 };
    SCOPED(walk_free)
    struct walk walk = {
        .profile = profile,
        .selection = selection,
        .visit = visit,
        .context = context,
        .totals = totals,
    };
    walk.allowed = calloc(profile->threads.count, sizeof *walk.allowed);
    if (!walk.allowed || !state_sequences_build(&threads, profile) ||
        !find_runnable_starts(&walk, &threads))
        return error_no_memory(err);
    for (size_t id = 0; id < profile->threads.count; id++)
        walk.allowed[id] = selection_allows_thread(selection, profile, &profile->threads.items[id]);
    vec_each(thread_rows, &threads.all)
        if (!visit_thread(&walk, *thread_rows))
            return error_no_memory(err);
    return true;
}
