/* --push, which sends a recording to a team server once it is whole. */
#pragma once

#include "cli/push/push_plan.h"
#include "cli/recording/session.h"

/* With --push, checks the server and the token. Gives 0, or the exit status of a failure. */
int then_push_plan(struct push_plan *plan, const struct args *args,
                   const struct record_settings *settings, struct error *err);
/* Pushes if that was planned and the recording is whole, and says so itself if it fails. Gives the
 * exit status. */
int then_push(const struct push_plan *plan, struct session_result result);
