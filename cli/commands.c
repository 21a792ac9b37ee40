/* The command table. */
#include "cli/base/program.h"

extern const struct command run_command, record_command, serve_command, info_command,
    report_command, annotate_command, diff_command, compare_command, script_command, top_command,
    stat_command, sched_command, timechart_command, list_command, export_command, import_command,
    symbolize_command, push_command, pull_command, token_command, store_command, doctor_command,
    processes_command, agent_command;

/* In the order of --help. */
static const struct command *const commands[] = {
    &run_command,      &record_command,    &serve_command,   &info_command,      &report_command,
    &annotate_command, &processes_command, &compare_command, &diff_command,      &script_command,
    &top_command,      &agent_command,     &stat_command,    &sched_command,     &timechart_command,
    &list_command,     &export_command,    &import_command,  &symbolize_command, &push_command,
    &pull_command,     &token_command,     &store_command,   &doctor_command,    NULL,
};

static void refuse_unknown(const char *name)
{
    say("'%s' is not a hearth command; `hearth --help` lists them, and `hearth run %s` profiles a "
        "program of that name",
        name, name);
}

const struct program program = {
    .version = "hearth " HEARTH_VERSION,
    .summary = "a sampling profiler for Linux",
    .advice = "Start with `hearth run ./your-program`. Each command has --help with examples.",
    .commands = commands,
    .refuse_unknown = refuse_unknown,
};
