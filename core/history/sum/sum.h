/* Adds profiles up one at a time, in memory that follows the result and not the inputs. The result
 * is either a merge, for people, or a roll-up, which is only ever added to other sums. Adding
 * roll-ups gives the same totals as adding what they were made from.
 *
 * docs/reference/history.md says how events, builds and snapshots are combined. */
#pragma once

#include "core/history/segment.h"
#include "core/profile/builder.h"

#define HISTORY_NOTICE "history"

/* In a roll-up of totals, this is before the name of a snapshot event, whose rows have times. */
#define LEVEL_EVENT_PREFIX "@level:"

/* A merge leaves out the snapshots that were taken longer than this before its latest. */
#define SNAPSHOT_LIFE (5 * NS_PER_MINUTE)

enum sum_form {
    /* Every sample, with its time, thread and address. It is only for merges. */
    SUM_SAMPLES,
    /* A row for each stack, program and set of lasting labels. A roll-up has no snapshots. */
    SUM_STACKS,
    /* The same for each sender's latest snapshots alone. It is only for roll-ups. */
    SUM_SNAPSHOTS,
    /* A row for each bin of time and set of lasting labels, without stacks, and rows that have
     * COVERAGE_LABEL. The weight of those is the nanoseconds for which their sender recorded the
     * event, or the number of its snapshots. It is only for roll-ups. */
    SUM_TOTALS,
};

/* What they point to must outlive the sum. */
struct sum_options {
    enum sum_form form;
    bool is_rollup;
    bool drops_instances; /* the labels that is_instance_key names */
    struct period period; /* its start is the result's time 0 */
    const struct label_pairs *filter;
    uint32_t service_shard; /* unless 0, only the rows whose service it holds are kept */
    uint64_t memory_limit;  /* 0 for none */

    /* These are for SUM_TOTALS. With a function, only the stacks that have it count. */
    int64_t bin;
    const char *function;
    bool only_self;
};

struct sum_input {
    const struct profile *profile;
    int64_t start;                    /* its time 0 */
    const struct label_pairs *sender; /* the labels of all its samples; NULL for a roll-up */
    /* The part to add, within the sum's own period. What has no times counts if `start` is in it.
     */
    struct period period;
};

struct sum;

struct sum *sum_new(const struct sum_options *options); /* returns NULL if memory runs out */
void sum_release(struct sum **sum);                     /* for SCOPED; accepts NULL */

/* Add a host's samples in the order of time. Fails with E2BIG past the memory limit, with a text to
 * which the caller adds the fix. After a failure the sum can only be released. */
bool sum_add(struct sum *sum, const struct sum_input *input, struct error *err) MUST_CHECK;

size_t sum_memory(const struct sum *sum); /* about how many bytes it takes */
size_t sum_rows(const struct sum *sum);

/* For the caller's own facts and notices. */
struct builder *sum_builder(struct sum *sum);

/* Returns the result, which borrows nothing, or NULL. Call it once. */
struct profile *sum_finish(struct sum *sum, struct error *err);
