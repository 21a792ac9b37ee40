/* --push, which sends a recording to a team server once it is complete. */
#pragma once

#include "cli/record/session.h"
#include "cli/team/push_plan.h"

/* With --push, checks the server and the token. Returns 0, or the exit status of a failure. */
int push_after_plan(struct push_plan *plan, const struct args *args,
                    const struct record_settings *settings, struct error *err);
/* Pushes the recording if that was planned and it is complete, and prints any failure itself.
 * Returns the exit status. */
int push_after(const struct push_plan *plan, struct session_result result);
