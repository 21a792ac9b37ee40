#include "cli/target/options.h"

#include "cli/base/command.h"
#include "cli/target/launch.h"
#include "collector/events/names/event_parser.h"
#include "collector/proc/id_list.h"

#include <errno.h>
#include <string.h>

bool event_options_parse(struct event_list *events, const struct args *args, const char *defaults,
                         struct error *err)
{
    SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
    vec_each(given, &args->given)
        if (given->spec->id == OPT_EVENT && !event_list_parse(events, given->value, &catalog, err))
            return false;
    return args_has(args, OPT_EVENT) || event_list_parse(events, defaults, &catalog, err);
}

/* The option may be repeated. */
static bool parse_ids(u32_vec *ids, const struct args *args, enum option_id id, struct error *err)
{
    bool is_cpus = id == OPT_CPU;
    vec_each(given, &args->given)
        if (given->spec->id == id && !id_list_parse(ids, given->value, is_cpus))
            return error_set(err, EINVAL, "-%c takes numbers such as %s, not '%s'",
                             given->spec->letter, is_cpus ? "0,2-3" : "1234,1240", given->value);
    return true;
}

bool target_options_parse(struct target *target, const struct args *args, struct error *err)
{
    bool pids = args_has(args, OPT_PID), tids = args_has(args, OPT_TID);
    target->cgroup = args_value(args, OPT_CGROUP, NULL);
    target->per_task = args_has(args, OPT_PER_TASK);
    bool all = args_has(args, OPT_ALL_CPUS) || target->cgroup;
    if (pids + tids + all > 1)
        return error_set(err, EINVAL, "-p, -t and -a or -G each choose what to record; give one");
    target->kind = pids                             ? TARGET_PROCESSES
                   : tids                           ? TARGET_THREADS
                   : all || args_has(args, OPT_CPU) ? TARGET_CPUS
                                                    : TARGET_COMMAND;
    target->no_inherit = args_has(args, OPT_NO_INHERIT) && target->kind != TARGET_CPUS;
    return parse_ids(&target->ids, args, tids ? OPT_TID : OPT_PID, err) &&
           parse_ids(&target->cpus, args, OPT_CPU, err);
}

bool delay_option_parse(int64_t *delay_ns, const struct args *args, struct error *err)
{
    const char *text = args_value(args, OPT_DELAY, "0");
    uint64_t ms = 0;
    if (strcmp(text, "-1") == 0) {
        *delay_ns = -1;
        return true;
    }
    /* A number without a unit is milliseconds. */
    bool has_unit = strpbrk(text, "smh") != NULL;
    if (has_unit ? !args_duration(args, OPT_DELAY, delay_ns, err)
                 : !args_integer(args, OPT_DELAY, 0, INT32_MAX, &ms, err))
        return error_set(
            err, EINVAL,
            "--delay takes milliseconds, a time such as 2s, or -1 to wait for SIGUSR2, "
            "not '%s'",
            text);
    if (!has_unit)
        *delay_ns = (int64_t)ms * NS_PER_MS;
    return true;
}

int status_of_bad_options(const struct error *err)
{
    return err->code == EACCES || err->code == ENODEV ? EXIT_CANNOT_RECORD : EXIT_USAGE;
}
