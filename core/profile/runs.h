/* The runs of a launched command that a profile holds. A recording has one, and a merge of
 * recordings has one for each. With several, every sample has the label RUN_LABEL. */
#pragma once

#include "core/profile/profile.h"

#define RUN_LABEL "run"

/* 0 for an import, or a recording of something that was already running. */
size_t profile_run_count(const struct profile *profile);
struct run profile_run(const struct profile *profile, size_t index);

/* Returns the number of the run that a sample with these labels belongs to, or 0. */
uint32_t run_of_labels(const struct profile *profile, label_set_id set);

enum run_ending {
    RUN_EXITED,
    RUN_CRASHED,
    RUN_INTERRUPTED, /* it was stopped from outside, as a server is, or outlived the recording */
};

enum run_ending run_ending(struct run run);
/* Returns the signal that ended the run, or 0. */
int run_signal(struct run run);
