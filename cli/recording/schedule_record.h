/* The `record` subcommand of `sched` and of `timechart`. */
#pragma once

#include "cli/base/command.h"

/* Both record as `hearth record --wall` does. Without a target they record the whole machine where
 * that is allowed, and else the command's own threads. */
extern const struct command sched_record_command, timechart_record_command;
