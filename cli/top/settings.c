#include "cli/top/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

enum { USUAL_STACKS = 20000, FEWEST_STACKS = 100, MOST_STACKS = 10000000 };

/* These go to record's parser, under the same names. */
const struct option_spec top_sampling_options[] = {
    { "all-cpus", 'a', NULL,
      "Sample the whole machine. This is the default; without the right to it, the default is "
      "your own processes." },
    { "pid", 'p', "PIDS", "Sample these processes and their descendants." },
    { "no-inherit", 'i', NULL, "Leave out child processes." },
    { "tid", 't', "TIDS", "Sample these threads." },
    { "cpu", 'C', "CPUS", "Sample these CPUs, as in 0,2-3." },
    { "cgroup", 'G', "CGROUP", "Sample a container or service by its cgroup." },
    { "event", 'e', "EVENTS",
      "Sample these events (default cycles, or cpu-clock without hardware counters)." },
    { "freq", 'F', "HZ", "Samples a second on each busy CPU (default 999), or max." },
    { "count", 'c', "N", "Sample every N events instead." },
    { "duration", 0, "SECONDS", "Stop sampling after this long." },
    { NULL },
};

const struct option_spec top_options[] = {
    { "stacks", 'g', NULL, "Show Children, and print call graphs." },
    { "call-graph", 0, "SETTINGS",
      "The same, with record's fp or dwarf[,SIZE] and then any of report's settings." },
    { "delay", 'd', "SECONDS", "The time between refreshes (default 2; at least 0.5)." },
    { "entries", 'E', "N", "Print this many rows (default 20, or what fits the terminal)." },
    { "zero", 'z', NULL, "Show only the samples since the last refresh." },
    { "hide_kernel_symbols", 'K', NULL, "Hide the kernel's rows." },
    { "hide_user_symbols", 'U', NULL, "Hide all other rows." },
    { "comms", 0, "NAMES", "Only the rows of these commands." },
    { "dsos", 0, "NAMES", "Only the rows of these programs and libraries." },
    { "symbols", 0, "NAMES", "Only the rows of these functions." },
    { "no-inline", 0, NULL, "Give an inlined function's samples to the function that holds it." },
    { "max-stacks", 0, "N",
      "Keep about this many distinct stacks (default 20000), which bounds memory." },
    { "web", 0, NULL, "Serve the live flamegraph, in place of the table." },
    { NULL },
};

/* Cuts record's part off the front, and leaves the rest to report's parser. */
static bool parse_call_graph(struct top_settings *settings, const char *text, struct error *err)
{
    size_t length = strcspn(text, ",");
    bool has_method = (length == 2 && strncmp(text, "fp", length) == 0) ||
                      (length == 3 && strncmp(text, "lbr", length) == 0) ||
                      (length == 5 && strncmp(text, "dwarf", length) == 0);
    if (has_method && text[0] == 'd' && text[length] && isdigit((unsigned char)text[length + 1]))
        length += 1 + strcspn(text + length + 1, ",");
    if (has_method)
        snprintf(settings->stack_method, sizeof settings->stack_method, "%.*s", (int)length, text);
    return graph_layout_parse(&settings->layout.graph, text + (has_method ? length : 0), err);
}

static bool is_in_table(const struct option_spec *spec, const struct option_spec *table)
{
    for (; table->name; table++)
        if (table == spec)
            return true;
    return false;
}

/* Some of top's other options, such as --delay, mean something else to record. */
static bool parse_recording(struct top_settings *settings, const struct args *args,
                            struct error *err)
{
    static const char *const targets[] = { "all-cpus", "pid", "tid", "cpu", "cgroup" };
    static const struct option_spec all_cpus = { "all-cpus" }, call_graph = { "call-graph" };
    SCOPED(args_free) struct args passed = { 0 };
    bool listed = true;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        settings->has_target |= args_has(args, targets[i]);
    vec_each(given, &args->given)
        if (is_in_table(given->spec, top_sampling_options) ||
            is_in_table(given->spec, search_options))
            listed &= vec_push(&passed.given, *given);
    if (!settings->has_target)
        listed &= vec_push(&passed.given, (struct given_option){ &all_cpus });
    if (settings->stack_method[0])
        listed &=
            vec_push(&passed.given, (struct given_option){ &call_graph, settings->stack_method });
    if (!listed)
        return error_no_memory(err);
    if (!record_settings_parse(&settings->recording, &passed, err))
        return false;
    settings->recording.recorder.sampling.without_fields = true;
    settings->recording.recorder.sampling.without_counters = true;
    return true;
}

bool top_settings_parse(struct top_settings *settings, const struct args *args, struct error *err)
{
    struct report_layout *layout = &settings->layout;
    settings->delay_ns = 2 * NS_PER_SECOND;
    settings->most_stacks = USUAL_STACKS;
    if (args_has(args, "web") &&
        (args_has(args, "stdio") || args_has(args, "json") || args_has(args, "tui")))
        return error_set(err, EINVAL,
                         "--web shows no table, so leave out --stdio, --json and --tui");
    if (!args_has(args, "web") && (args_has(args, "listen") || args_has(args, "no-open")))
        return error_set(err, EINVAL, "--listen and --no-open go with --web");
    if (!args_refuse_operands(
            args, "top samples what is running, and `hearth run` starts a command", err) ||
        !layout_parse(layout, args, "dso,symbol", err) ||
        !parse_call_graph(settings, args_value(args, "call-graph", ""), err) ||
        !args_duration(args, "delay", &settings->delay_ns, err) ||
        !args_integer(args, "entries", 1, UINT32_MAX, &settings->entries, err) ||
        !args_integer(args, "max-stacks", FEWEST_STACKS, MOST_STACKS, &settings->most_stacks, err))
        return false;
    layout->hides_kernel = args_has(args, "hide_kernel_symbols");
    layout->hides_user = args_has(args, "hide_user_symbols");
    layout_settle(layout, args, args_has(args, "stacks") || args_has(args, "call-graph"));
    if (!params_add(&settings->params, "comm", layout->comms ? layout->comms : "") ||
        !params_add(&settings->params, "no-inline", args_has(args, "no-inline") ? "1" : ""))
        return error_no_memory(err);
    return selection_parse(&settings->selection, &settings->params, err) &&
           parse_recording(settings, args, err);
}

void top_settings_free(struct top_settings *settings)
{
    record_settings_free(&settings->recording);
    selection_free(&settings->selection);
    params_free(&settings->params);
}
