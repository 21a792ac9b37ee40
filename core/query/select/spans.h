/* An event, clipped to a selection's time range. Where rows are spans of time, the range keeps only
 * the part of each that is inside it. That is done here, on a copy of the columns, so code that
 * reads the rows afterwards need not know about it. Under a filter on CPUs, the copy's CPUs are
 * those of spans_cpu. */
#pragma once

#include "core/query/select/selection.h"

/* Zero-initialise it. It borrows from the profile, and may be moved. */
struct spans {
    /* The one to read. Unless it is `derived`, its rows are numbered as the profile's. */
    const struct event *event;
    const struct event *whole; /* the profile's own */
    /* For the events of --wall, each row's enum thread_state_kind. NULL for other events, and where
     * the profile has no thread states. */
    uint8_t *states;
    bool is_wall_time;
    struct event *cut;     /* owned, with the changed columns; NULL if there are none */
    bool is_clipped;       /* `cut` owns its weights, counts, times and durations */
    uint32_t *cpus;        /* owned; NULL unless they replace the event's */
    struct event *derived; /* owned; see heap_selection.h */
};

/* The event must have the columns that the selection filters by. Returns false if memory runs
 * out. */
bool spans_clip(struct spans *spans, const struct profile *profile, const struct event *event,
                const struct selection *selection) MUST_CHECK;
/* Does the same for the selection's own event, and sets *whole to that event's total. */
bool spans_select(struct spans *spans, const struct profile *profile,
                  const struct selection *selection, struct amount *whole, struct error *err)
    MUST_CHECK;
void spans_free(struct spans *spans);

/* Returns whether each row's weight is spread evenly over its duration. */
bool event_has_spans(const struct profile *profile, const struct event *event);

static inline bool is_waiting(uint32_t state)
{
    return state == THREAD_RUNNABLE || state == THREAD_SLEEPING || state == THREAD_IO_WAIT;
}

/* Returns whether the row is wall time in which its thread was not seen to run. */
static inline bool spans_is_wall_wait(const struct spans *spans, size_t row)
{
    return spans->is_wall_time && spans->states && spans->states[row] != THREAD_RUNNING;
}

/* Returns NO_CPU for such a row, whose stored CPU only says where the thread last ran. */
static inline uint32_t spans_cpu(const struct spans *spans, size_t row)
{
    const struct event *event = spans->derived ? spans->derived : spans->whole;
    return spans_is_wall_wait(spans, row) ? NO_CPU : event->samples.cpu[row];
}

static inline struct amount spans_amount(const struct spans *spans, size_t row)
{
    const struct samples *samples = &spans->event->samples;
    int64_t weight = samples->weight[row];
    return (struct amount){ weight, samples_count_at(samples, row),
                            spans->states && is_waiting(spans->states[row]) ? weight : 0 };
}

/* Returns the part of a row from one time up to another, for an event that has spans. The weights
 * of adjacent ranges add up exactly. A sample counts where its row begins; a wait also counts in a
 * range that begins during it. */
struct amount spans_amount_within(const struct spans *spans, size_t row, int64_t from, int64_t to);

/* Clips a thread's state to the selection's range. Returns false if nothing is left. */
bool state_clip(struct thread_state *state, const struct selection *selection);

/* Saturates, since the numbers come from a file. */
static inline int64_t span_end(int64_t time, int64_t duration)
{
    int64_t end;
    return __builtin_add_overflow(time, MAX(duration, 0), &end) ? INT64_MAX : end;
}
