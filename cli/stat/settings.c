#include "cli/stat/settings.h"

#include "collector/events/names/event_parser.h"
#include "core/commands/credentials.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>

const struct option_spec stat_options[] = {
    { OPT_EVENT, 'e', "EVENTS", "Count these events, which `hearth list` shows" },
    { OPT_DETAILED, 'd', NULL,
      "Add the data caches; twice, the TLBs too; three times, prefetches" },
    { OPT_NULL, 'n', NULL, "Count nothing, and only measure the time" },
    { OPT_PID, 'p', "PIDS", "Count running processes, separated by commas, and their descendants" },
    { OPT_TID, 't', "TIDS", "Count only these threads" },
    { OPT_ALL_CPUS, 'a', NULL, "Count the whole machine (needs root)" },
    { OPT_CPU, 'C', "CPUS", "Count these CPUs, as in 0,2-3 (needs root, unless with -p or -t)" },
    { OPT_CGROUP, 'G', "CGROUP", "Count a container or service by its cgroup (needs root)" },
    { OPT_NO_INHERIT, 'i', NULL, "Leave out child processes" },
    { OPT_REPEAT, 'r', "N",
      "Run N times (0: until Ctrl-C), and print the mean and its standard error" },
    { OPT_INTERVAL_PRINT, 'I', "MS",
      "Print the counts of each interval of this many milliseconds" },
    { OPT_INTERVAL_COUNT, 0, "N", "Stop after N intervals" },
    { OPT_TIMEOUT, 0, "MS", "Stop after this many milliseconds, and end the command" },
    { OPT_DELAY, 'D', "MS", "Start counting after this many milliseconds, or with -1 at SIGUSR2" },
    { OPT_NO_SCALE, 0, NULL, "Do not scale up the events that had to share a counter" },
    { OPT_FIELD_SEPARATOR, 'x', "TEXT", "Print fields with this between them, as in -x," },
    { OPT_JSON, 0, NULL, "Print JSON; with -I, one object a line" },
    { OPT_BIG_NUM, 'B', NULL, "Group digits in thousands (the default where the locale does)" },
    { OPT_NO_BIG_NUM, 0, NULL, "Never group digits" },
    { OPT_OUTPUT, 'o', "FILE",
      "Print to this file instead of standard error; - is standard output" },
    { OPT_APPEND, 0, NULL, "Append to that file" },
    { OPT_VERBOSE, 'v', NULL, "Print each event's attributes, and any error from the kernel" },
    { 0 },
};

#define DEFAULT_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

static bool parse_events(struct stat_settings *settings, const struct args *args, struct error *err)
{
    static const char *const details[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
         "iTLB-load-misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    if (args_has(args, OPT_NULL))
        return true;
    bool on_cpus = settings->target.kind == TARGET_CPUS;
    if (!event_options_parse(&settings->events, args,
                             on_cpus ? "cpu-clock," DEFAULT_EVENTS : "task-clock," DEFAULT_EVENTS,
                             err))
        return false;
    SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
    size_t level = 0;
    vec_each(given, &args->given)
        if (given->spec->id == OPT_DETAILED && level < COUNT_OF(details) &&
            !event_list_parse(&settings->events, details[level++], &catalog, err))
            return false;
    return true;
}

static bool parse_milliseconds(const struct args *args, enum option_id id, int64_t *ns,
                               struct error *err)
{
    uint64_t ms = 0;
    bool is_good = args_integer(args, id, 1, INT32_MAX, &ms, err);
    *ns = (int64_t)ms * NS_PER_MS;
    return is_good;
}

static bool locale_groups_digits(void)
{
    locale_t locale = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
    bool groups = locale && nl_langinfo_l(THOUSEP, locale)[0];
    if (locale)
        freelocale(locale);
    return groups;
}

static void make_title(struct stat_settings *settings, const struct args *args)
{
    const struct target *target = &settings->target;
    struct buffer *out = &settings->title;
    buffer_add_text(out, target->kind == TARGET_PROCESSES ? "process id '"
                         : target->kind == TARGET_THREADS ? "thread id '"
                                                          : "'");
    vec_each(id, &target->ids)
        buffer_printf(out, "%s%u", id == target->ids.items ? "" : ",", *id);
    if (target->kind == TARGET_COMMAND)
        add_masked_arguments(out, (const char *const *)args->operands, args->operand_count, ' ');
    if (target->cgroup)
        buffer_printf(out, "cgroup %s", target->cgroup);
    else if (target->kind == TARGET_CPUS)
        buffer_printf(out, "%s%s", target->cpus.count ? "CPU(s) " : "system wide",
                      args_value(args, OPT_CPU, ""));
    buffer_add_text(out, "'");
}

static bool check_combination(struct stat_settings *settings, struct error *err)
{
    if (settings->json && settings->separator)
        return error_set(err, EINVAL, "--json and -x each choose the format; give one");
    if (settings->runs != 1 && settings->interval_ns)
        return error_set(err, EINVAL,
                         "-r repeats the run and -I splits it into intervals; give one");
    if (settings->runs != 1 && !settings->command && !settings->timeout_ns)
        return error_set(err, EINVAL, "-r needs a command to repeat, such as `sleep 1`");
    if (settings->max_intervals && !settings->interval_ns)
        return error_set(err, EINVAL, "--interval-count needs the interval, as in -I 1000");
    vec_each(spec, &settings->events)
        if (spec->whole_cpus_only && settings->target.kind != TARGET_CPUS)
            return error_set(err, EINVAL, "%s counts for a whole chip, not for a task; add -a",
                             spec->name);
    return true;
}

bool stat_settings_parse(struct stat_settings *settings, const struct args *args, struct error *err)
{
    settings->command = args->operand_count ? args->operands : NULL;
    settings->runs = 1;
    settings->output = args_value(args, OPT_OUTPUT, NULL);
    settings->separator = args_value(args, OPT_FIELD_SEPARATOR, NULL);
    if (settings->separator && strcmp(settings->separator, "\\t") == 0)
        settings->separator = "\t";
    settings->append = args_has(args, OPT_APPEND);
    settings->json = args_has(args, OPT_JSON);
    settings->no_scale = args_has(args, OPT_NO_SCALE);
    settings->verbose = args_has(args, OPT_VERBOSE);
    settings->groups_digits = !args_has(args, OPT_NO_BIG_NUM) && !settings->separator &&
                              (args_has(args, OPT_BIG_NUM) || locale_groups_digits());
    if (!target_options_parse(&settings->target, args, err))
        return false;
    if (settings->target.kind == TARGET_COMMAND && !settings->command)
        settings->target.kind = TARGET_CPUS;
    make_title(settings, args);
    return args_integer(args, OPT_REPEAT, 0, INT32_MAX, &settings->runs, err) &&
           args_integer(args, OPT_INTERVAL_COUNT, 1, INT32_MAX, &settings->max_intervals, err) &&
           parse_milliseconds(args, OPT_INTERVAL_PRINT, &settings->interval_ns, err) &&
           parse_milliseconds(args, OPT_TIMEOUT, &settings->timeout_ns, err) &&
           delay_option_parse(&settings->delay_ns, args, err) &&
           parse_events(settings, args, err) && check_combination(settings, err);
}

void stat_settings_free(struct stat_settings *settings)
{
    event_list_free(&settings->events);
    target_free(&settings->target);
    buffer_free(&settings->title);
}
