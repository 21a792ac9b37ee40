#include "core/query/states/intervals.h"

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

/* Several rows of the table of threads may share a tid, and so a sequence. */
static uint32_t find_sequence(struct state_sequences *sequences, struct map *sequence_by_tid,
                              uint32_t tid)
{
    uint32_t sequence = map_get(sequence_by_tid, tid);
    if (sequence != MAP_ABSENT)
        return sequence;
    sequence = (uint32_t)sequences->all.count;
    return vec_push(&sequences->all, (struct state_sequence){ tid }) &&
                   map_put(sequence_by_tid, tid, sequence)
               ? sequence
               : MAP_ABSENT;
}

bool state_sequences_build(struct state_sequences *sequences, const struct profile *profile)
{
    SCOPED(map_free) struct map sequence_by_tid = { 0 };
    SCOPED(vec_release) u32_vec sequence_of = { 0 }; /* by thread: its sequence + 1 */
    if (!vec_resize(&sequence_of, profile->threads.count) ||
        !vec_resize(&sequences->rows, profile->thread_states.count))
        return false;
    vec_each(state, &profile->thread_states) {
        uint32_t *sequence = &sequence_of.items[state->thread];
        if (!*sequence)
            *sequence = find_sequence(sequences, &sequence_by_tid,
                                      profile->threads.items[state->thread].tid) +
                        1;
        if (!*sequence)
            return false;
        sequences->all.items[*sequence - 1].count++;
    }
    const uint32_t *place = sequences->rows.items;
    vec_each(sequence, &sequences->all) {
        sequence->rows = place;
        place += sequence->count;
        sequence->count = 0;
    }
    for (uint32_t row = 0; row < profile->thread_states.count; row++) {
        struct state_sequence *sequence =
            &sequences->all.items[sequence_of.items[profile->thread_states.items[row].thread] - 1];
        sequences->rows
            .items[(size_t)(sequence->rows - sequences->rows.items) + sequence->count++] = row;
    }
    return true;
}

void state_sequences_free(struct state_sequences *sequences)
{
    vec_free(&sequences->all);
    vec_free(&sequences->rows);
}

static bool continues(const struct thread_state *interval, const struct thread_state *piece)
{
    return piece->kind == interval->kind && piece->time == interval_end(interval) &&
           (piece->kind != THREAD_RUNNING || piece->cpu == interval->cpu);
}

bool state_sequence_next(struct state_sequence *rest, const struct profile *profile,
                         struct thread_state *interval)
{
    if (!rest->count)
        return false;
    state_sequence_prefetch(rest, 0, profile);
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
