/* An event's weight over time, in bins, split by a label. It is made from roll-ups of the form
 * SUM_TOTALS whose bins divide its own.
 *
 * A bin of a line is a gap unless one of the line's senders was recording then. Those are the
 * senders that have samples on the line anywhere in the series, or whose own labels select it. */
#pragma once

#include "core/base/json_writer.h"
#include "core/history/segment.h"

/* What they point to must outlive the series. */
struct time_series_options {
    int64_t from, step;
    size_t bins;
    const char *event; /* NULL for CPU time */
    const char *split; /* a label's key, or NULL */
    const struct label_pairs *filter;
    uint32_t max_lines; /* the lighter ones are added up */
    uint64_t memory_limit;
};

struct time_series;

struct time_series *
time_series_new(const struct time_series_options *options); /* NULL if memory runs out */
void time_series_release(struct time_series **variable);    /* for SCOPED; accepts NULL */

enum time_series_role {
    SERIES_WEIGHTS = 1,
    SERIES_SENDERS = 2, /* which tell a gap from zero */
};

/* `roles` are enum time_series_role bits. Fails with E2BIG past the memory limit. */
bool time_series_add(struct time_series *series, const struct profile *totals, unsigned roles,
                     struct error *err) MUST_CHECK;
/* Whether the event is a snapshot. Its bins then hold the sum of each sender's mean. */
bool time_series_is_level(const struct time_series *series);

/* Writes members of an open object. Returns false if memory runs out. */
bool time_series_write(struct time_series *series, struct json_writer *json) MUST_CHECK;

/* An event of a roll-up of totals, as a client names it. */
struct totals_event {
    const char *name, *unit;
    bool is_level, is_cpu_time;
};

struct totals_event totals_event_of(const struct profile *totals, const struct event *event);
void totals_event_write(const struct totals_event *event, const char *key,
                        struct json_writer *json);
