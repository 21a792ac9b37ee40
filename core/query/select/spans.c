#include "core/query/select/spans.h"

#include "core/query/select/heap_selection.h"
#include "core/query/states/intervals.h"
#include "core/query/states/wall_events.h"

#include <string.h>

bool event_has_spans(const struct profile *profile, const struct event *event)
{
    return event->samples.time && event->samples.duration && event_weight_ns(profile, event) > 0;
}

/* Returns the part of the row's weight that falls before a time. */
static int64_t weight_before(const struct samples *s, size_t row, int64_t time)
{
    if (time <= s->time[row])
        return 0;
    if (time >= span_end(s->time[row], s->duration[row]))
        return s->weight[row];
    return (int64_t)(__extension__(__int128) s->weight[row] * (time - s->time[row]) /
                     s->duration[row]);
}

struct amount spans_amount_within(const struct spans *spans, size_t row, int64_t from, int64_t to)
{
    const struct samples *s = &spans->event->samples;
    bool waits = spans->states && is_waiting(spans->states[row]);
    int64_t time = s->time[row];
    struct amount part = { weight_before(s, row, to) - weight_before(s, row, from) };
    if (time >= from && time < to)
        part.samples = samples_count_at(s, row);
    if (waits && time <= from && from < span_end(time, s->duration[row]))
        part.samples = MAX(part.samples, 1);
    part.waiting = waits ? part.weight : 0;
    return part;
}

bool state_clip(struct thread_state *state, const struct selection *selection)
{
    if (!selection->timed)
        return true;
    int64_t end = MIN(span_end(state->time, state->duration), selection->to);
    bool is_instant = state->duration <= 0 && selection_allows_time(selection, state->time);
    state->time = MAX(state->time, selection->from);
    state->duration = end > state->time ? end - state->time : 0;
    return state->duration > 0 || is_instant;
}

static bool holds_time(const struct thread_state *state, int64_t time)
{
    return state->time <= time && time < span_end(state->time, state->duration);
}

/* A thread's rows mostly come in order, so `hint` is tried first, and then updated. */
static uint8_t state_at(const struct thread_state *states, const struct state_sequence *sequence,
                        size_t *hint, int64_t time)
{
    size_t at = *hint;
    if (!holds_time(&states[sequence->rows[at]], time))
        at = MIN(at + 1, sequence->count - 1);
    if (!holds_time(&states[sequence->rows[at]], time)) {
        at = 0;
        for (size_t step, left = sequence->count; (step = left / 2); left -= step)
            at += states[sequence->rows[at + step]].time <= time ? step : 0;
    }
    *hint = at;
    const struct thread_state *state = &states[sequence->rows[at]];
    bool is_known = holds_time(state, time) && state->kind && state->kind < THREAD_UNKNOWN;
    return is_known ? (uint8_t)state->kind : THREAD_UNKNOWN;
}

static bool find_states(struct spans *spans, const struct profile *profile)
{
    const struct samples *s = &spans->whole->samples;
    SCOPED(state_sequences_free) struct state_sequences sequences = { 0 };
    SCOPED(free_pointer) struct {
        const struct state_sequence *sequence;
        size_t hint;
    } *by_thread = calloc(profile->threads.count, sizeof *by_thread);
    spans->states = calloc(s->rows + 1, 1);
    if (!by_thread || !spans->states || !state_sequences_build(&sequences, profile))
        return false;
    vec_each(sequence, &sequences.all)
        for (size_t i = 0; i < sequence->count; i++)
            by_thread[profile->thread_states.items[sequence->rows[i]].thread].sequence = sequence;
    for (size_t row = 0; row < s->rows; row++) {
        __auto_type own = &by_thread[s->thread[row]];
        spans->states[row] = own->sequence ? state_at(profile->thread_states.items, own->sequence,
                                                      &own->hint, s->time[row])
                                           : THREAD_UNKNOWN;
    }
    return true;
}

static bool clip_rows(struct spans *spans, int64_t from, int64_t to)
{
    const struct samples *old = &spans->whole->samples;
    spans->is_clipped = true;
    spans->cut->columns |= SAMPLE_COUNT;
    struct samples *s = &spans->cut->samples;
    s->weight = calloc(s->rows, sizeof *s->weight);
    s->count = calloc(s->rows, sizeof *s->count);
    s->time = calloc(s->rows, sizeof *s->time);
    s->duration = calloc(s->rows, sizeof *s->duration);
    if (!s->weight || !s->count || !s->time || !s->duration)
        return false;
    for (size_t row = 0; row < s->rows; row++) {
        int64_t time = old->time[row], end = span_end(time, old->duration[row]);
        /* A row that is outside keeps its time, by which the filter then drops it. */
        s->time[row] = end > from ? MAX(time, from) : time;
        if (s->time[row] < from || time >= to)
            continue;
        struct amount part = spans_amount_within(spans, row, from, to);
        s->weight[row] = part.weight;
        s->count[row] = (uint32_t)part.samples;
        s->duration[row] = MIN(end, to) - s->time[row];
    }
    return true;
}

static bool replace_cpus(struct spans *spans)
{
    struct samples *s = &spans->cut->samples;
    s->cpu = spans->cpus = calloc(s->rows, sizeof *s->cpu);
    for (size_t row = 0; s->cpu && row < s->rows; row++)
        s->cpu[row] = spans_cpu(spans, row);
    return s->cpu;
}

bool spans_clip(struct spans *spans, const struct profile *profile, const struct event *event,
                const struct selection *selection)
{
    spans->event = spans->whole = event;
    if (!heap_select(&spans->derived, profile, event, selection))
        return false;
    if (spans->derived) {
        spans->event = spans->derived;
        return true;
    }
    if (!event->samples.rows || !event_has_spans(profile, event))
        return true;
    bool has_states =
        profile->thread_states.count && event->samples.thread && event_has_waits(profile, event);
    if (has_states && !find_states(spans, profile))
        return false;
    spans->is_wall_time = event_is_wall_time(profile, event);
    bool replaces_cpus = spans->is_wall_time && selection->cpus.count;
    if (!selection->timed && !replaces_cpus)
        return true;
    spans->cut = malloc(sizeof *spans->cut);
    if (!spans->cut)
        return false;
    *spans->cut = *event;
    if (selection->timed && !clip_rows(spans, selection->from, selection->to))
        return false;
    spans->event = spans->cut;
    return !replaces_cpus || replace_cpus(spans);
}

bool spans_select(struct spans *spans, const struct profile *profile,
                  const struct selection *selection, struct amount *whole, struct error *err)
{
    const struct event *event = selection_event(selection, profile, err);
    return event && event_total(profile, event, whole, err) &&
           (spans_clip(spans, profile, event, selection) || error_no_memory(err));
}

void spans_free(struct spans *spans)
{
    if (spans->is_clipped) {
        free(spans->cut->samples.weight);
        free(spans->cut->samples.count);
        free(spans->cut->samples.time);
        free(spans->cut->samples.duration);
    }
    free(spans->cpus);
    free(spans->cut);
    free(spans->states);
    heap_selection_free(spans->derived);
}
