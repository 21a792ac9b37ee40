/* The counters of a `stat`, and what they have read over its runs or in one interval. */
#pragma once

#include "cli/counting/settings.h"
#include "cli/recording/launch.h"
#include "collector/events/counters.h"
#include "core/query/counts.h"
#include "core/query/spread.h"

struct tally_row {
    char name[EVENT_NAME_SIZE];
    bool from_rusage; /* the kernel tells any user a command's context switches when it ends */
    struct spread value, running_ns, running_share; /* the first of the runs that counted it */
};

/* Zero-initialise it. The three vectors have an item for each event. */
struct tally {
    const struct stat_settings *settings;
    struct counters counters;
    VEC(struct tally_row) rows;
    VEC(struct count) means;
    struct spread elapsed_ns, user_ns, system_ns; /* the last two of a command that is the target */
};

/* Fails if this user may count nothing, or not an event that was asked for by name. */
bool tally_plan(struct tally *tally, const struct stat_settings *settings, struct error *err)
    MUST_CHECK;
void tally_free(struct tally *tally);

/* Adds a run or an interval. `ended` is the command, if it is the target and has ended. */
void tally_add(struct tally *tally, const struct reading *readings, int64_t elapsed_ns,
               const struct launch *ended);
void tally_clear(struct tally *tally);
struct counts tally_counts(const struct tally *tally);
