#include "cli/base/command.h"
#include "cli/recording/session.h"

static int record(const struct args *args, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { 0 };
    return record_as_asked(&settings, args, err);
}

const struct command record_command = {
    .name = "record",
    .summary = "Record a command, running processes or the whole machine to a file",
    .usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
    .details = "A command is recorded with its threads and children. With -p, -t, -a or -C the "
               "command is only the timer. The exit status is the command's, or 125 if the "
               "recording failed, 126 if the command could not run and 127 if it was not found. "
               "With --push, a failed push makes a status of 0 into 125, and the file stays.",
    .examples = "hearth record ./server --threads 4\n"
                "hearth record -p 1234 --duration 30\n"
                "hearth record --wall ./server\n"
                "hearth record --push --label env=prod -p 1234 --duration 30\n"
                "sudo hearth record -a -F 99 -- sleep 30\n"
                "hearth record --delay 2000 -e cpu-clock,page-faults ./server\n"
                "sudo hearth record -e sched:sched_switch -a -- sleep 1\n"
                "hearth record -o - ./bench | hearth export -i - --format folded -o -\n",
    .options = RECORD_OPTION_SET,
    .run = record,
};
