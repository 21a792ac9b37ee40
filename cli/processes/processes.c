#include "core/query/views/processes/processes.h"

#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "core/profile/process_tree.h"

#include <errno.h>

static const struct option_spec process_options[] = {
    { OPT_SORT, 's', "KEY",
      "The order of each process's children: start (the default), total, self, duration, peak, "
      "command or pid." },
    { OPT_FLAT, 0, NULL, "List the processes without nesting, so that --sort ranks them all." },
    { OPT_DEPTH, 0, "LEVELS", "Show only this many levels of the tree." },
    { OPT_SEARCH, 0, "TEXT",
      "Only processes with this in their command or ID, and their ancestors." },
    { OPT_FULL, 'f', NULL, "Print whole command lines." },
    { OPT_JSON, 0, NULL, "Print JSON, as in the API's processes." },
    { 0 },
};

enum { BAR_CELLS = 16, SHORT_COMMAND = 60, DEEPEST_INDENT = 24 };

#define COLUMNS "%9s %9s %9s %9s %-16s %11s %9s  %s"

static struct short_text amount_cell(const struct process_list *list, struct amount amount)
{
    int64_t cpu_ns = process_list_cpu_ns(list, amount);
    double weight_ns = event_weight_ns(list->tree.profile, list->tree.event);
    if (cpu_ns == 0 || !amount_is_some(amount))
        return (struct short_text){ "-" };
    if (cpu_ns > 0 || weight_ns > 0)
        return duration_text(cpu_ns > 0 ? (double)cpu_ns : (double)amount.weight * weight_ns);
    return decimal_text(amount.weight, list->tree.event->decimals);
}

static struct short_text bar_cell(const struct process_list *list,
                                  const struct process_entry *entry,
                                  const struct process_node *node)
{
    struct short_text bar = { "" };
    if (list->duration <= 0)
        return bar;
    double cells_per_ns = BAR_CELLS / (double)list->duration;
    size_t first = MIN((size_t)((double)entry->start * cells_per_ns), BAR_CELLS - 1);
    size_t last = MIN((size_t)((double)entry->end * cells_per_ns), BAR_CELLS - 1);
    memset(bar.text, '.', BAR_CELLS);
    memset(bar.text + first, '=', last - first + 1);
    if (node->origin == PROCESS_FOUND)
        bar.text[first] = '<';
    if (node->origin && node->ending != PROCESS_EXITED)
        bar.text[last] = '>';
    return bar;
}

/* printf pads by bytes, and the sign takes three for one column. */
static struct short_text peak_cell(const struct process_node *node)
{
    struct short_text cell = { "-" }, size = size_text((uint64_t)node->peak_rss);
    if (node->peak_rss > 0 && node->peak_is_exact)
        return size;
    if (node->peak_rss > 0)
        snprintf(cell.text, sizeof cell.text, "%*s≥%.20s", MAX(10 - (int)strlen(size.text), 0), "",
                 size.text);
    return cell;
}

static void add_command(struct buffer *out, const struct profile *profile, process_id row,
                        bool is_full)
{
    const char *command = process_command(profile, row), *label = process_label(profile, row);
    const char *name = profile_string(profile, profile->processes.items[row].name);
    const struct process_image *image = process_image_of(profile, row);
    if (!profile_fact_text(profile, FACT_ARGUMENTS_FROM)[0] && !image->arguments && !image->title)
        command = label;
    if (!is_full && strlen(command) > SHORT_COMMAND && strcmp(label, name) != 0)
        command = label;
    add_printable(out, command, is_full ? SIZE_MAX : 2 * SHORT_COMMAND);
    if (image->is_inherited && !image->title)
        buffer_add_text(out, " [forked]");
}

static void print_row(struct sink *out, const struct process_list *list, uint32_t index,
                      bool is_full)
{
    const struct profile *profile = list->tree.profile;
    const struct process_node *node = &profile->process_tree.nodes.items[index];
    const struct process_entry *entry = &list->entries.items[index];
    SCOPED(buffer_free) struct buffer line = { 0 };
    buffer_printf(&line, COLUMNS "%*s", amount_cell(list, entry->total).text,
                  amount_cell(list, entry->self).text, duration_text((double)entry->start).text,
                  duration_text((double)(entry->end - entry->start)).text,
                  bar_cell(list, entry, node).text, peak_cell(node).text,
                  process_id_text(node->pid, node->reuse).text, "",
                  2 * (int)MIN(entry->depth, (uint32_t)DEEPEST_INDENT), "");
    add_command(&line, profile, node->last_row, is_full);
    if (!list->is_flat && !entry->is_open && entry->descendants)
        buffer_printf(&line, " [+%u]", entry->descendants);
    sink_text(out, buffer_text(&line));
    sink_char(out, '\n');
}

static void print_table(struct sink *out, const struct process_list *list, bool is_full)
{
    const struct profile *profile = list->tree.profile;
    bool is_cpu = process_list_cpu_ns(list, list->tree.total) >= 0;
    SCOPED(buffer_free) struct buffer head = { 0 };
    if (!is_cpu) {
        buffer_add_text(&head, "Total and Self are of ");
        add_printable(&head, profile_string(profile, list->tree.event->name), SIZE_MAX);
        buffer_add_text(&head, ".\n");
    }
    buffer_printf(&head, COLUMNS "\n", is_cpu ? "Total CPU" : "Total", is_cpu ? "Self CPU" : "Self",
                  "Start", "Duration", "Lifetime", "Peak RSS", "ID", "Command");
    sink_text(out, buffer_text(&head));
    vec_each(index, &list->rows)
        print_row(out, list, *index, is_full);
}

static bool print_list(const struct process_list *list, const struct args *args, struct error *err)
{
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    if (args_has(args, OPT_JSON)) {
        struct json_writer json = json_reply_begin(&out);
        if (!processes_write_members(&json, list, ALL_ROWS))
            return error_no_memory(err);
        json_reply_end(&json);
        return finish_stdout(&out, err);
    }
    print_table(&out, list, args_has(args, OPT_FULL));
    if (!finish_stdout(&out, err))
        return false;
    struct process_notes notes = process_notes_of(list);
    for (size_t i = 0; i < notes.count; i++)
        note("%s", notes.texts[i]);
    if (!list->rows.count)
        note("%s", list->tree.profile->processes.count > 1
                       ? "no process matches"
                       : "this profile does not say which processes its samples are from");
    return true;
}

static bool parse_list(struct process_list *list, const struct args *args, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    return params_add_option(&params, "sort", args, OPT_SORT, err) &&
           params_add_option(&params, "flat", args, OPT_FLAT, err) &&
           params_add_option(&params, "depth", args, OPT_DEPTH, err) &&
           params_add_option(&params, "search", args, OPT_SEARCH, err) &&
           process_list_parse(list, &params, err);
}

static int run_processes(const struct args *args, struct error *err)
{
    SCOPED(profile_release) struct profile *profile = NULL;
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(process_list_free) struct process_list list = { 0 };
    if (!input_refuse_operands(args, err) || !selection_from_flags(&selection, args, err) ||
        !parse_list(&list, args, err))
        return EXIT_USAGE;
    profile = input_load(args, NULL, err);
    if (!profile || !selection_fit(&selection, profile, err) ||
        !process_list_build(&list, profile, &selection, err) || !print_list(&list, args, err))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command processes_command = {
    .name = "processes",
    .summary = "Show the process tree, with commands, lifetimes, CPU time and memory",
    .usage = "[FILE] [-s KEY] [--flat] [OPTIONS]",
    .details = "Total includes a process's descendants. In a lifetime, < means that the process "
               "was already running, and > that it had not ended. Other commands take an ID with "
               "--process-id or --process-tree.",
    .examples = "hearth processes\n"
                "hearth processes --flat --sort self | head\n"
                "hearth processes --search parser.c --full\n",
    .options = { .tables = { input_options, process_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .names_input = operand_is_input },
    .run = run_processes,
};
