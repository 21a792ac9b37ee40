/* What a recording tells the user. */
#pragma once

#include "cli/recording/destination.h"
#include "cli/recording/launch.h"
#include "cli/recording/settings.h"

void say_recording_began(const struct record_settings *settings, const struct sampling_plan *plan);
void say_pause_changed(bool paused);
/* The recorder must be finished. `ended` is the command if it ended by itself, else NULL. */
void say_recording_ended(struct recorder *recorder, const struct destination *destination,
                         const struct launch *ended);
/* Adds, to an error from the recorder, what was saved and what to do. */
void explain_write_failure(const struct destination *destination, bool had_begun,
                           struct error *err);
