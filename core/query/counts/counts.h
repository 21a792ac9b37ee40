/* Interprets the totals of counters: scales each to the whole time, computes the ratios between
 * them, and explains those ratios in words. A count is identified by its event's name. */
#pragma once

#include "core/base/json_writer.h"

enum count_state {
    COUNT_KNOWN,
    COUNT_NOT_COUNTED, /* it never got a counter */
    COUNT_NOT_SUPPORTED,
};

struct count {
    const char *name;
    enum count_state state;
    double value;         /* a clock's is in nanoseconds */
    double running_share; /* of the time; below 1, the value is an estimate */
};

struct counts {
    const struct count *items;
    size_t count;
    double elapsed_ns;
};

/* Makes a count from a kernel reading. A multiplexed event is scaled up. */
struct count count_from_reading(const char *name, uint64_t value, uint64_t enabled_ns,
                                uint64_t running_ns);
bool count_is_clock(const struct count *count);

struct metric {
    const char *unit; /* as perf words it; NULL if there is none */
    double value;
    bool is_percent;
    int decimals;
};

/* Returns the ratio to show beside a count. Both of its counts have the same modifiers and PMU. */
struct metric count_metric(const struct counts *counts, const struct count *count);

struct plain_reading {
    const char *kind; /* ipc, cache_misses or branch_misses; NULL if there is nothing to say */
    bool is_poor;
    char text[256];
};

struct plain_reading count_reading(const struct counts *counts, const struct count *count);

/* Writes `name`, `state`, `value`, `running_share` and `metric` into an open object. */
void count_write_members(struct json_writer *json, const struct counts *counts,
                         const struct count *count);
/* Writes the member `readings`. */
void counts_write_readings(struct json_writer *json, const struct counts *counts);
