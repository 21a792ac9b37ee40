#include "core/query/intervals.h"

#include "core/base/map.h"

#include <errno.h>

bool schedule_require(const struct profile *profile, struct error *err)
{
    return profile->thread_states.count ||
           error_set(err, EINVAL,
                     "this profile does not say when its threads ran and waited; record with "
                     "`hearth sched record` or `hearth record --wall`, or open a perf.data from "
                     "`perf sched record`");
}

/* Several rows of the table of threads share a tid, and so a lane. */
static uint32_t find_lane(struct state_lanes *lanes, struct map *lane_by_tid, uint32_t tid)
{
    uint32_t lane = map_get(lane_by_tid, tid);
    if (lane != MAP_ABSENT)
        return lane;
    lane = (uint32_t)lanes->all.count;
    return vec_push(&lanes->all, (struct state_lane){ tid }) && map_put(lane_by_tid, tid, lane)
               ? lane
               : MAP_ABSENT;
}

bool state_lanes_build(struct state_lanes *lanes, const struct profile *profile)
{
    SCOPED(map_free) struct map lane_by_tid = { 0 };
    SCOPED(vec_release) u32_vec lane_of = { 0 }; /* by thread: its lane + 1 */
    if (!vec_resize(&lane_of, profile->threads.count) ||
        !vec_resize(&lanes->rows, profile->thread_states.count))
        return false;
    vec_each(state, &profile->thread_states) {
        uint32_t *lane = &lane_of.items[state->thread];
        if (!*lane)
            *lane = find_lane(lanes, &lane_by_tid, profile->threads.items[state->thread].tid) + 1;
        if (!*lane)
            return false;
        lanes->all.items[*lane - 1].count++;
    }
    const uint32_t *place = lanes->rows.items;
    vec_each(lane, &lanes->all) {
        lane->rows = place;
        place += lane->count;
        lane->count = 0;
    }
    for (uint32_t row = 0; row < profile->thread_states.count; row++) {
        struct state_lane *lane =
            &lanes->all.items[lane_of.items[profile->thread_states.items[row].thread] - 1];
        lanes->rows.items[(size_t)(lane->rows - lanes->rows.items) + lane->count++] = row;
    }
    return true;
}

void state_lanes_free(struct state_lanes *lanes)
{
    vec_free(&lanes->all);
    vec_free(&lanes->rows);
}

static bool continues(const struct thread_state *interval, const struct thread_state *piece)
{
    return piece->kind == interval->kind && piece->time == interval_end(interval) &&
           (piece->kind != THREAD_RUNNING || piece->cpu == interval->cpu);
}

bool state_lane_next(struct state_lane *rest, const struct profile *profile,
                     struct thread_state *interval)
{
    if (!rest->count)
        return false;
    *interval = profile->thread_states.items[*rest->rows];
    for (rest->rows++; --rest->count; rest->rows++) {
        const struct thread_state *piece = &profile->thread_states.items[*rest->rows];
        if (!continues(interval, piece))
            break;
        interval->duration += piece->duration;
        interval->thread = piece->thread;
        interval->stack = interval->stack ? interval->stack : piece->stack;
    }
    return true;
}
