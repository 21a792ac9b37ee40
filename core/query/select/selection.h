/* Which samples a query is about. Every view and export starts from one, and
 * selection_params.h makes one from flags or from a URL. */
#pragma once

#include "core/base/buffer.h"
#include "core/profile/profile.h"
#include "core/query/select/params.h"
#include "core/query/select/selectors.h"

struct id_range {
    uint32_t first, last;
};

typedef VEC(struct id_range) id_ranges;

/* A node of the process tree. */
struct process_filter {
    uint32_t pid, reuse;
    bool with_descendants;
};

struct label_filter {
    char *key;         /* owned */
    const char *value; /* "" matches a sample that lacks the key */
};

/* One box of a split flamegraph: a struct group_key, by the kept bits of its hash. */
struct box_filter {
    unsigned grouping;   /* of processes or threads, or 0 */
    char label_key[256]; /* or "" */
    uint64_t hash;
};

/* The CPU of time that was spent on none. No filter on CPUs keeps it. */
#define NO_CPU UINT32_MAX

/* Zero-initialised means every sample of the default event. An empty list allows
 * anything. */
struct selection {
    const char *event;
    const char *time; /* as it was typed; selection_resolve sets the next three from it */
    bool timed;
    int64_t from, to; /* if timed: from <= time < to */
    id_ranges pids, tids, cpus;
    VEC(struct process_filter) processes;
    VEC(const char *) comms;         /* each a thread's name, or several with commas between */
    VEC(struct label_filter) labels; /* a sample must match one filter for each of their keys */
    struct box_filter group;
    transform_list transforms;
    bool no_inline;              /* whether that is among them */
    struct buffer dsos, symbols; /* the operands of those transforms */
    struct buffer spelling;      /* the parameters that it was parsed from, as a key for the memo */
};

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

/* A clipped interval has weight but may count no sample, so both numbers must be checked. */
static inline bool amount_is_some(struct amount amount)
{
    return amount.samples || amount.weight;
}

/* Fails with ERANGE unless the sum of any of the event's rows fits, so that no later sum needs
 * a check. */
bool event_total(const struct profile *profile, const struct event *event, struct amount *total,
                 struct error *err) MUST_CHECK;

/* Returns the chosen event, or NULL. Fails with EINVAL for an unknown event, label or operand, and
 * for a filter on something that the event's samples do not record. */
const struct event *selection_event(const struct selection *selection,
                                    const struct profile *profile, struct error *err);
/* Fills an empty list with the numbers of the rows that pass the filters. The event is that of a
 * struct spans. Returns false if memory runs out. */
bool selection_rows_untransformed(const struct selection *selection, const struct profile *profile,
                                  const struct event *event, u32_vec *rows) MUST_CHECK;

/* Returns whether it filters by something that only samples have. A thread's states then belong to
 * the selection only if some of its samples do. */
bool selection_judges_samples(const struct selection *selection);
/* An empty list allows any ID. */
bool selection_allows_id(const id_ranges *ranges, uint32_t id);
/* Applies the filters on the label RUN_LABEL. */
bool selection_allows_run(const struct selection *selection, uint32_t number);
/* Whether there is a filter on processes, tids or names. */
bool selection_filters_threads(const struct selection *selection);
bool selection_filters_labels(const struct selection *selection);
/* Whether it judges only by time and process, which a process without samples has too. */
bool selection_keeps_unsampled_processes(const struct selection *selection);
/* Applies the filters on processes. */
bool selection_allows_process(const struct selection *selection, const struct profile *profile,
                              process_id row);
/* Applies those, and the filters on tids and names. */
bool selection_allows_thread(const struct selection *selection, const struct profile *profile,
                             const struct thread *thread);

static inline bool selection_allows_time(const struct selection *selection, int64_t time)
{
    return !selection->timed || (time >= selection->from && time < selection->to);
}

/* Fails with EINVAL, naming `purpose`, if the event lacks the column. */
bool event_require(const struct event *event, enum sample_column column, const char *purpose,
                   struct error *err) MUST_CHECK;
/* Fails with EINVAL, and suggests similar keys, if no label of the profile has this key. */
bool require_label_key(const struct profile *profile, const char *key, struct error *err)
    MUST_CHECK;
/* Returns whether any sample of the event has a caller. */
bool event_has_callers(const struct profile *profile, const struct event *event);
