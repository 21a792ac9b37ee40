/* What a recording says on the terminal about the time that threads spend waiting. */
#pragma once

#include "cli/recording/settings.h"

void say_limits_on_waits(const struct record_settings *settings, const struct sampling_plan *plan);
/* Says nothing of a profile without thread states. */
void say_how_time_divided(const struct profile *profile);
void suggest_wall_if_idle(const struct profile *profile, int64_t recorded_ns);
