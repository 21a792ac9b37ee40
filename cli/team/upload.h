/* Sends a profile to a team server. */
#pragma once

#include "cli/team/push_plan.h"

/* Prints its link on standard output, as JSON if the args have --json. */
bool push_file(const struct push_plan *plan, const char *path, struct error *err) MUST_CHECK;
/* Sends both, and appends the link to their comparison. */
bool push_comparison(const struct push_plan *plan, const char *base_path, const char *new_path,
                     struct buffer *url, struct error *err) MUST_CHECK;
