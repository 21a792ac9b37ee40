/* Ends a launched command that outlives its recording or its count. It never gets SIGKILL. */
#pragma once

#include "cli/base/signals.h"
#include "cli/recording/launch.h"

#define INTERRUPT_GRACE_NS (2 * NS_PER_SECOND)

/* Waits until the command ends, the time is up or the user interrupts. */
struct interruption wait_for_command(struct launch *launch, const struct signals *signals,
                                     int64_t patience_ns);
/* Passes on the interruption, if any, and then sends SIGTERM. Gives the command's exit status, or 0
 * if it only ended because hearth was done. */
int end_command(struct launch *launch, const struct signals *signals,
                struct interruption interruption);
