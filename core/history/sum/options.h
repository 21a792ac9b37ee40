/* What a sum makes, and the names that its results use. */
#pragma once

#include "core/history/segment.h"

#define HISTORY_NOTICE "history"

/* CPU time is one event, in nanoseconds. It has this name unless all its senders use another. */
#define CPU_TIME_NAME "cpu-clock"
bool is_cpu_time(const struct profile *profile, const struct event *event);

/* In a roll-up of totals, this is before the name of a snapshot event, whose rows have times. */
#define LEVEL_EVENT_PREFIX "@level:"

/* A merge leaves out the snapshots that were taken longer than this before its latest. */
#define SNAPSHOT_LIFE (5 * NS_PER_MINUTE)

enum sum_form {
    /* Every sample, with its time, thread and address. It is only for merges. */
    SUM_SAMPLES,
    /* A row for each stack, program and set of lasting labels. */
    SUM_STACKS,
    /* The same for snapshots alone: the latest for each sender and set of labels. It is only for
       roll-ups. */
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
    bool keeps_snapshots; /* in a roll-up of SUM_STACKS, as a merge does */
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
