/* Lists the threads that a recording covers at this moment. */
#pragma once

#include "collector/blocked/roster.h"
#include "collector/events/target.h"

/* Adds them to the roster. Descendants are found through the processes that the roster
 * already has; for a target that has none it is emptied first. */
void census_take(struct roster *roster, const struct target *target);
