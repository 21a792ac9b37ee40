#include "core/profile/runs.h"

#include "core/profile/labels.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNALLED = 128, LAST_SIGNAL = 64 };

size_t profile_run_count(const struct profile *profile)
{
    return profile->runs.count ? profile->runs.count
                               : profile_fact(profile, FACT_EXIT_STATUS) != NULL;
}

struct run profile_run(const struct profile *profile, size_t index)
{
    if (profile->runs.count)
        return profile->runs.items[index];
    /* A file without the table has only facts about its run. */
    bool is_partial = profile_fact_number(profile, FACT_PAUSED_NS, 0) ||
                      profile_has_notice(profile, SELECTION_NOTICE);
    return (struct run){ .number = 1,
                         .status = (uint32_t)profile_fact_number(profile, FACT_EXIT_STATUS, 0),
                         .flags = is_partial ? RUN_PARTLY_RECORDED : 0,
                         .cpu_ns = profile_fact_number(profile, FACT_CPU_TIME_NS, 0) };
}

uint32_t run_of_labels(const struct profile *profile, label_set_id set)
{
    labels_each(label, profile, set)
        if (strcmp(profile_string(profile, label->key), RUN_LABEL) == 0)
            return (uint32_t)strtoul(label_value(profile, label), NULL, 10);
    return 0;
}

int run_signal(struct run run)
{
    return run.status > SIGNALLED && run.status <= SIGNALLED + LAST_SIGNAL
               ? (int)run.status - SIGNALLED
               : 0;
}

enum run_ending run_ending(struct run run)
{
    int signal = run_signal(run);
    if ((run.flags & RUN_WAS_STOPPED) || signal == SIGINT || signal == SIGTERM || signal == SIGHUP)
        return RUN_INTERRUPTED;
    return signal ? RUN_CRASHED : RUN_EXITED;
}
