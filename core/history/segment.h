/* A segment is an ordinary profile of a few seconds, with facts that place it in a history.
 * docs/reference/history.md describes them. Times in a history are Unix nanoseconds. */
#pragma once

#include "core/history/labels.h"

#define FACT_SEGMENT_ID "segment_id" /* 32 random hex digits, which a retry repeats */
/* The labels that hold for the whole segment, one KEY=VALUE a line. They name its sender. */
#define FACT_SEGMENT_LABELS "segment_labels"
#define FACT_SEGMENTS_DROPPED "segments_dropped" /* unsent, since the last one that said so */

#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

#define LATEST_SEGMENT_START INT64_C(4102444800000000000) /* in 2100 */
#define LONGEST_SEGMENT NS_PER_DAY
#define LONGEST_UPLOAD (10000 * NS_PER_DAY) /* so that sums of times cannot overflow */

struct segment_id {
    char text[33];
};

bool is_segment_id(const char *text);

/* From `from` up to `to`. */
struct period {
    int64_t from, to;
};

static inline bool periods_overlap(struct period a, struct period b)
{
    return a.from < b.to && b.from < a.to;
}

static inline struct period period_within(struct period period, struct period bounds)
{
    return (struct period){ MAX(period.from, bounds.from), MIN(period.to, bounds.to) };
}

/* A period that is all zero counts as none. */
static inline struct period period_around(struct period a, struct period b)
{
    return a.to ? (struct period){ MIN(a.from, b.from), MAX(a.to, b.to) } : b;
}

/* Of its duration and all of its samples, from its own start. It is never empty. */
struct period profile_extent(const struct profile *profile);

/* Zero-initialise it. */
struct segment_info {
    struct segment_id id;
    int64_t start;
    struct period extent; /* of its duration and all of its samples; never empty */
    struct label_pairs labels;
};

/* Fails with EINVAL unless the profile is a valid segment. */
bool segment_describe(struct segment_info *segment, const struct profile *profile,
                      struct error *err) MUST_CHECK;
void segment_free(struct segment_info *segment);

/* Decodes a segment or a roll-up, without display names. Returns NULL on failure, which is EBADMSG
 * unless the file is whole. */
struct profile *history_decode(const struct buffer *bytes, struct error *err);

/* Whether that or segment_describe failed because of the file, so that trying again is no use. */
bool is_damage(const struct error *err);

struct time_text {
    char text[40];
};

/* RFC 3339 in UTC, with a fraction only if there is one. */
struct time_text time_text(int64_t unix_ns);
