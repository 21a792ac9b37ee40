/* The `record` command, and the `record` subcommands of `sched` and `timechart`. Each parses its
 * settings (settings.h), runs one session (session.h), and pushes the result if asked. */
#pragma once

#include "cli/base/command.h"

extern const struct command record_command, sched_record_command, timechart_record_command;
