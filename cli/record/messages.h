/* What a recording tells the user. */
#pragma once

#include "cli/record/destination.h"
#include "cli/record/settings.h"
#include "cli/target/launch.h"
#include "collector/sources/heap/preload_setup.h"

void say_recording_began(const struct record_settings *settings, const struct sampling_plan *plan);
void say_pause_changed(bool paused);
/* The recorder must be finished. `ended` is the command if it exited by itself, or else NULL. */
void say_recording_ended(struct recorder *recorder, const struct destination *destination,
                         const struct launch *ended);
void say_heap_totals(const struct heap_setup *heap, const char *file);
