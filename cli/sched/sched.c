#include "cli/record/record.h"
#include "cli/sched/commands.h"

#include <errno.h>

static int ask_for_subcommand(const struct args *args, struct error *err)
{
    if (args->operand_count)
        error_set(err, EINVAL,
                  "`hearth sched` has record, latency, timehist and wakers, and no '%s'",
                  args->operands[0]);
    else
        error_set(err, EINVAL, "`hearth sched` needs one of record, latency, timehist and wakers");
    return EXIT_USAGE;
}

const struct command sched_command = {
    .name = "sched",
    .summary = "Measure how long threads wait for a CPU, and who wakes them",
    .usage = "record|latency|timehist|wakers [OPTIONS]",
    .details = "Options follow the subcommand, and each subcommand has --help. All but "
               "record also read a profile from `hearth record --wall`, and a perf.data from "
               "`perf sched record`.",
    .examples = "sudo hearth sched record -- sleep 5\n"
                "hearth sched latency --sort max\n"
                "hearth sched timehist -w -p 1234\n",
    .run = ask_for_subcommand,
    .subcommands =
        (const struct command *const[]){ &sched_record_command, &sched_latency_command,
                                         &sched_timehist_command, &sched_wakers_command, NULL },
};
