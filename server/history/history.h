/* What a fleet was doing, for any range of time and any labels: segments, their roll-ups, and the
 * uploads that have labels. docs/internals/history.md explains how they are kept. Any thread may
 * call these, and any number of replicas may share a store.
 *
 * A query fails with ERANGE if it needs too much memory. */
#pragma once

#include "core/base/json_writer.h"
#include "core/history/segment.h"
#include "server/store/store.h"

struct history;

enum { KEEP_SEGMENTS, KEEP_MINUTES, KEEP_HOURS, KEEP_DAYS, KEEP_COUNT };

struct history_options {
    int64_t keep[KEEP_COUNT];  /* in nanoseconds; each is at least the one before */
    int64_t keep_merges;       /* that have no share link */
    uint64_t max_label_values; /* of one key in a day */
    uint64_t merge_memory;
};

extern const struct history_options default_history_options;

/* With an open folder of an agent's, which it then owns, segments are read from there and not from
 * the store; otherwise pass -1. The store must outlive it. Returns NULL on failure. */
struct history *history_open(struct store *store, int folder, const struct history_options *options,
                             struct error *err);
/* Starts rolling up and deleting in the background. Call it after blocking signals. */
bool history_start(struct history *history, struct error *err) MUST_CHECK;
void history_close(struct history *history); /* accepts NULL */

/* Adding. A segment is durable once the call succeeds, and *existed says that it was stored before.
 * They fail with EINVAL or ERANGE for one that can never be accepted. */

/* Fails with EPERM unless it has somewhere to keep segments. */
bool history_check_writable(const struct history *history, struct error *err) MUST_CHECK;
/* Takes a .hearth file that has been through the converter. */
bool history_add_segment(struct history *history, const struct buffer *bytes, struct segment_id *id,
                         bool *existed, struct error *err) MUST_CHECK;
/* Makes a segment of any converted profile, to which it adds facts. The labels replace the samples'
 * own of the same keys. The ID is a digest of all three, so a retry is not counted twice. */
bool history_add_profile(struct history *history, struct profile *profile,
                         const struct label_pairs *labels, struct period period, bool *existed,
                         struct error *err) MUST_CHECK;

/* Querying */

struct history_query {
    struct period period; /* a bound of 0 is that of the data */
    struct label_pairs filter;
};

enum merge_detail {
    DETAIL_ANY,     /* the most that is cheap */
    DETAIL_SAMPLES, /* with their times, threads and addresses */
    DETAIL_HOSTS,   /* totals of stacks, with all lasting labels */
    DETAIL_STACKS,  /* the same without the labels that is_instance_key names */
};

struct history_merge {
    struct profile *profile; /* for the caller to free */
    struct period period;    /* which is wider than the query's if a roll-up could not be cut */
    bool is_exact;           /* it holds the query's samples, and no others */
    enum merge_detail detail;
};

bool history_merge(struct history *history, const struct history_query *query,
                   enum merge_detail detail, struct history_merge *merge, struct error *err)
    MUST_CHECK;

struct chart_options {
    const char *event, *split, *function; /* each may be NULL */
    bool only_self;
    uint32_t max_bins, max_lines;
};

/* These three write members of an open object, as docs/reference/history.md lists them. */
bool history_write_series(struct history *history, const struct history_query *query,
                          const struct chart_options *options, struct json_writer *json,
                          struct error *err) MUST_CHECK;

struct label_search {
    const char *key, *text; /* each may be NULL */
    uint32_t max_values;
};

bool history_write_labels(struct history *history, const struct history_query *query,
                          const struct label_search *search, struct json_writer *json,
                          struct error *err) MUST_CHECK;
bool history_write_extent(struct history *history, struct json_writer *json, struct error *err)
    MUST_CHECK;

/* Upkeep */

/* Rolls up everything without waiting for late segments, and deletes what is past its time. What
 * another replica is working on is left to it. */
bool history_catch_up(struct history *history, struct error *err) MUST_CHECK;
/* Writes the member `levels`. It reads the whole catalogue of the history. */
bool history_write_sizes(struct history *history, struct json_writer *json, struct error *err)
    MUST_CHECK;
/* Deletes the merges without a link that are too old or too many. */
bool history_expire_merges(struct history *history, struct error *err) MUST_CHECK;

struct history_counts {
    uint64_t stored, duplicates; /* by this process */
    uint64_t dropped;            /* by agents, as their segments to this process say */
    uint64_t pending;            /* segments of the store that are not rolled up yet */
};

struct history_counts history_count(struct history *history);
