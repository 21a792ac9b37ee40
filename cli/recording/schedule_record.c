#include "cli/recording/schedule_record.h"

#include "cli/recording/session.h"

static int record_schedule(const struct args *args, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { .of_scheduler = true };
    return record_as_asked(&settings, args, err);
}

const struct command sched_record_command = {
    .name = "sched record",
    .summary = "Record when each thread runs, waits and is woken",
    .usage = "[OPTIONS] [--] [COMMAND...]",
    .details = "It records as `hearth record --wall` does. With root, and unless a target is "
               "given, that covers the whole machine and who woke whom. Without root it covers "
               "the command's own threads, and has no wake-ups.",
    .examples = "sudo hearth sched record -- sleep 5\n"
                "sudo hearth sched record -p 1234 --duration 10\n"
                "hearth sched record ./server --requests 1000\n",
    .options = RECORD_OPTION_SET,
    .run = record_schedule,
};

const struct command timechart_record_command = {
    .name = "timechart record",
    .summary = "Record what a timechart shows",
    .usage = "[OPTIONS] [--] [COMMAND...]",
    .details = "It is `hearth sched record` by another name. With root, and unless a target is "
               "given, it covers the whole machine and who woke whom. Without root it covers the "
               "command's own threads.",
    .examples = "hearth timechart record make -j8\n"
                "sudo hearth timechart record -p 1234 --duration 10\n",
    .options = RECORD_OPTION_SET,
    .run = record_schedule,
};
