#include "cli/record/record.h"

#include "cli/record/push_after.h"
#include "cli/record/session.h"

static int parse_and_record(struct record_settings *settings, const struct args *args,
                            struct error *err)
{
    if (!record_settings_parse(settings, args, err))
        return status_of_bad_options(err);
    SCOPED(push_plan_free) struct push_plan plan = { 0 };
    int status = push_after_plan(&plan, args, settings, err);
    if (status)
        return status;
    SCOPED(signals_restore) struct signals signals = { 0 };
    signals_block(&signals);
    return push_after(&plan, record_session(settings, &signals, NULL, err));
}

static int record(const struct args *args, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { 0 };
    return parse_and_record(&settings, args, err);
}

static int record_sched(const struct args *args, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { .for_sched = true };
    return parse_and_record(&settings, args, err);
}

const struct command record_command = {
    .name = "record",
    .summary = "Record a command, running processes or the whole machine to a file",
    .usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
    .details =
        "A command is recorded with its threads and children. With -p, -t, -a or -C the command "
        "only sets how long to record. The exit status is the command's, or 125 if the "
        "recording failed, 126 if the command could not run and 127 if it was not found. "
        "With --push, a failed push changes a status of 0 to 125, and the file is kept.",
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
    .run = record_sched,
};

const struct command timechart_record_command = {
    .name = "timechart record",
    .summary = "Record what a timechart shows",
    .usage = "[OPTIONS] [--] [COMMAND...]",
    .details = "It is the same as `hearth sched record`. With root, and unless a target is "
               "given, it covers the whole machine and who woke whom. Without root it covers the "
               "command's own threads.",
    .examples = "hearth timechart record make -j8\n"
                "sudo hearth timechart record -p 1234 --duration 10\n",
    .options = RECORD_OPTION_SET,
    .run = record_sched,
};
