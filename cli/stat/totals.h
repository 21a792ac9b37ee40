/* The counters of `stat`, and their totals over all runs or in one interval. */
#pragma once

#include "cli/stat/settings.h"
#include "cli/target/launch.h"
#include "collector/events/counters.h"
#include "core/query/counts/counts.h"
#include "core/query/counts/spread.h"

struct totals_row {
    char name[EVENT_NAME_SIZE];
    bool from_rusage; /* context switches, which any user can get from wait4 */
    struct spread value, running_ns, running_share; /* `value` omits runs without a count */
};

/* Start with a zeroed struct. The three vectors have an item for each event. */
struct totals {
    const struct stat_settings *settings;
    struct counters counters;
    VEC(struct totals_row) rows;
    VEC(struct count) means;
    struct spread elapsed_ns, user_ns, system_ns; /* the last two only for TARGET_COMMAND */
    int64_t peak_rss;   /* of the largest process in any run; 0 if unknown */
    bool peak_is_bound; /* the true one may be lower */
};

/* Fails if this user may not count anything, or may not count an event that they named. */
bool totals_plan(struct totals *totals, const struct stat_settings *settings, struct error *err)
    MUST_CHECK;
void totals_free(struct totals *totals);

/* Adds a run or an interval. `ended` is the command, if it is the target and has ended. */
void totals_add(struct totals *totals, const struct reading *readings, int64_t elapsed_ns,
                const struct launch *ended);
void totals_clear(struct totals *totals);
struct counts totals_counts(const struct totals *totals);
