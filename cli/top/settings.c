#include "cli/top/settings.h"

#include "cli/input/selection_flags.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

enum { DEFAULT_STACKS = 20000, MIN_STACKS = 100, MAX_STACKS = 10000000 };

/* These mean the same as in `record`. */
const struct option_spec top_sampling_options[] = {
    { OPT_ALL_CPUS, 'a', NULL,
      "Sample the whole machine. This is the default; without the right to it, the default is "
      "your own processes." },
    { OPT_PID, 'p', "PIDS", "Sample these processes and their descendants." },
    { OPT_NO_INHERIT, 'i', NULL, "Leave out child processes." },
    { OPT_TID, 't', "TIDS", "Sample these threads." },
    { OPT_CPU, 'C', "CPUS", "Sample these CPUs, as in 0,2-3." },
    { OPT_CGROUP, 'G', "CGROUP", "Sample a container or service by its cgroup." },
    { OPT_EVENT, 'e', "EVENTS",
      "Sample these events (default cycles, or cpu-clock without hardware counters)." },
    { OPT_FREQ, 'F', "HZ", "Samples a second on each busy CPU (default 999), or max." },
    { OPT_COUNT, 'c', "N", "Sample every N events instead." },
    { OPT_NO_BPF, 0, NULL, "Load no BPF program, and copy at most 64 KB of each stack." },
    { OPT_DURATION, 0, "SECONDS", "Stop sampling after this long." },
    { 0 },
};

const struct option_spec top_options[] = {
    { OPT_STACKS, 'g', NULL, "Show Children, and print call graphs." },
    { OPT_CALL_GRAPH, 0, "SETTINGS",
      "The same, with record's fp or dwarf[,SIZE] and then any of report's settings." },
    { OPT_DELAY, 'd', "SECONDS", "The time between refreshes (default 2; at least 0.5)." },
    { OPT_ENTRIES, 'E', "N", "Print this many rows (default 20, or what fits the terminal)." },
    { OPT_ZERO, 'z', NULL, "Show only the samples since the last refresh." },
    { OPT_HIDE_KERNEL_SYMBOLS, 'K', NULL, "Hide the kernel's rows." },
    { OPT_HIDE_USER_SYMBOLS, 'U', NULL, "Hide all other rows." },
    { OPT_MAX_STACKS, 0, "N",
      "Keep about this many distinct stacks (default 20000), which bounds memory." },
    { OPT_WEB, 0, NULL, "Serve the live flamegraph, in place of the table." },
    { 0 },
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

static bool parse_recording(struct top_settings *settings, const struct args *args,
                            struct error *err)
{
    struct recorder_options *recorder = &settings->recording.recorder;
    recorder->sampling.only_sampled_processes = true;
    recorder->sampling.without_fields = recorder->sampling.without_counters = true;
    if (!target_options_parse(&recorder->target, args, err))
        return false;
    settings->has_target = recorder->target.kind != TARGET_COMMAND;
    if (!settings->has_target) {
        recorder->target.kind = TARGET_CPUS;
        recorder->target.no_inherit = false;
    }
    const char *method = settings->stack_method[0] ? settings->stack_method : "dwarf";
    return record_settings_parse_sampling(&settings->recording, args, method, err);
}

bool top_settings_parse(struct top_settings *settings, const struct args *args, struct error *err)
{
    struct report_layout *layout = &settings->layout;
    settings->delay_ns = 2 * NS_PER_SECOND;
    settings->max_stacks = DEFAULT_STACKS;
    if (args_has(args, OPT_WEB) &&
        (args_has(args, OPT_STDIO) || args_has(args, OPT_JSON) || args_has(args, OPT_TUI)))
        return error_set(err, EINVAL,
                         "--web shows no table, so leave out --stdio, --json and --tui");
    if (!args_has(args, OPT_WEB) && (args_has(args, OPT_LISTEN) || args_has(args, OPT_NO_OPEN)))
        return error_set(err, EINVAL, "--listen and --no-open go with --web");
    if (!args_refuse_operands(
            args, "top samples what is running, and `hearth run` starts a command", err) ||
        !layout_parse(layout, args, "dso,symbol", err) ||
        !parse_call_graph(settings, args_value(args, OPT_CALL_GRAPH, ""), err) ||
        !args_duration(args, OPT_DELAY, &settings->delay_ns, err) ||
        !args_integer(args, OPT_ENTRIES, 1, UINT32_MAX, &settings->entries, err) ||
        !args_integer(args, OPT_MAX_STACKS, MIN_STACKS, MAX_STACKS, &settings->max_stacks, err))
        return false;
    layout->hides_kernel = args_has(args, OPT_HIDE_KERNEL_SYMBOLS);
    layout->hides_user = args_has(args, OPT_HIDE_USER_SYMBOLS);
    layout_finish(layout, args, args_has(args, OPT_STACKS) || args_has(args, OPT_CALL_GRAPH));
    if (!selection_from_flags(&settings->selection, args, err))
        return false;
    /* What they name may not have been sampled yet. */
    vec_each(transform, &settings->selection.transforms)
        transform->is_optional = true;
    if (!args_has(args, OPT_WEB))
        layout_take_row_filters(layout, &settings->selection);
    return parse_recording(settings, args, err);
}

void top_settings_free(struct top_settings *settings)
{
    record_settings_free(&settings->recording);
    selection_free(&settings->selection);
}
