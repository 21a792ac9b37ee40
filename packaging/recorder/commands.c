/* The command table of the recorder-only build. */
#include "cli/base/program.h"
#include "cli/record/record.h"

#include <string.h>

#define WHERE_THE_REST_IS                                                                     \
    "Copy the profile to a machine with the full build of hearth, which comes from its .deb " \
    "or from `./dev build` in its source"

extern const struct command agent_command, info_command, list_command, push_command, doctor_command;

static const struct command sched_command = {
    .name = "sched",
    .summary = "Record how long threads wait for a CPU",
    .usage = "record [OPTIONS]",
    .examples = "sudo hearth sched record -- sleep 5\n",
    .subcommands = (const struct command *const[]){ &sched_record_command, NULL },
};

static const struct command timechart_command = {
    .name = "timechart",
    .summary = "Record when each thread ran and waited",
    .usage = "record [OPTIONS]",
    .examples = "hearth timechart record make -j8\n",
    .subcommands = (const struct command *const[]){ &timechart_record_command, NULL },
};

static void refuse_unknown(const char *name)
{
    if (strcmp(name, sched_command.name) == 0 || strcmp(name, timechart_command.name) == 0)
        say("this recorder-only build has only `%s record`. " WHERE_THE_REST_IS, name);
    else
        say("this recorder-only build has no command '%s'; `hearth --help` lists those it "
            "has. " WHERE_THE_REST_IS,
            name);
}

const struct program program = {
    .version = "hearth " HEARTH_VERSION " (recorder only)",
    .summary = "the recorder-only build of a sampling profiler for Linux",
    .advice = "Start with `hearth record ./your-program`. " WHERE_THE_REST_IS ".",
    .commands = (const struct command *const[]){ &record_command, &agent_command, &info_command,
                                                 &sched_command, &timechart_command, &list_command,
                                                 &push_command, &doctor_command, NULL },
    .refuse_unknown = refuse_unknown,
};
