/* Which samples a query is about. Every view and export starts from one. */
#pragma once

#include "core/profile/profile.h"
#include "core/query/transform.h"

struct id_range {
    uint32_t first, last;
};

typedef VEC(struct id_range) id_ranges;

/* Zero-initialised means every sample of the default event. An empty list allows
 * anything. */
struct selection {
    const char *event;
    bool timed;
    int64_t from, to; /* if timed: from <= time < to */
    id_ranges pids, tids, cpus;
    VEC(const char *) comms; /* each a thread's name, or several with commas between */
    transform_list transforms;
    bool no_inline; /* whether that is among them */
};

/* Takes event, time, pid, tid, comm, cpu and the transforms. */
bool selection_parse(struct selection *selection, struct params *params, struct error *err)
    MUST_CHECK;
void selection_free(struct selection *selection);

struct amount {
    int64_t weight, samples;
    int64_t waiting; /* the part of the weight spent off a CPU, where that is known: see spans.h */
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
    sum->waiting += more.waiting;
}

/* A part of a span has weight but may count nothing, so neither number tells alone. */
static inline bool amount_is_some(struct amount amount)
{
    return amount.samples || amount.weight;
}

/* Fails with ERANGE unless the sum of any of the event's rows fits, so that no later sum needs
 * a check. */
bool event_total(const struct profile *profile, const struct event *event, struct amount *total,
                 struct error *err) MUST_CHECK;

/* The chosen event, or NULL. Fails with EINVAL for an unknown event, for a filter on something
 * that the event's samples do not record, and for a transform of something unknown. */
const struct event *selection_event(const struct selection *selection,
                                    const struct profile *profile, struct error *err);
/* Fills an empty list with the numbers of the event's selected rows, less those that a transform
 * drops. The event is that of a struct spans. False when memory runs out. */
bool selection_rows(const struct selection *selection, const struct profile *profile,
                    const struct event *event, u32_vec *rows) MUST_CHECK;
/* The same, as if there were no transforms. */
bool selection_rows_untransformed(const struct selection *selection, const struct profile *profile,
                                  const struct event *event, u32_vec *rows) MUST_CHECK;

/* An empty list allows any. */
bool selection_allows_id(const id_ranges *ranges, uint32_t id);
/* By pid, tid and comm. */
bool selection_allows_thread(const struct selection *selection, const struct profile *profile,
                             const struct thread *thread);

static inline bool selection_allows_time(const struct selection *selection, int64_t time)
{
    return !selection->timed || (time >= selection->from && time < selection->to);
}

/* Fails with EINVAL, naming `purpose`, if the event lacks the column. */
bool event_require(const struct event *event, enum sample_column column, const char *purpose,
                   struct error *err) MUST_CHECK;
