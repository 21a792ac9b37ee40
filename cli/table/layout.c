#include "cli/table/layout.h"

#include "cli/base/terminal.h"
#include "core/base/suggest.h"
#include "core/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

enum { DEFAULT_GRAPH_DEPTH = 256 };

const struct option_spec layout_options[] = {
    { OPT_SORT, 's', "KEYS",
      "The columns that make a row: any of comm, pid, tid, dso, symbol, cpu, srcline and cmdline, "
      "or their beginnings, such as sym. label:KEY is the value of that sample label." },
    { OPT_SHOW_NR_SAMPLES, 'n', NULL, "Add a column with the count of samples." },
    { OPT_SHOW_TOTAL_PERIOD, 0, NULL, "Add a column with the weight, in the event's unit." },
    { OPT_CHILDREN, 0, NULL,
      "Also count what a function called, and sort by that. The default with call graphs." },
    { OPT_NO_CHILDREN, 0, NULL, "Count only the samples that ran in a function." },
    { OPT_PERCENT_LIMIT, 0, "PERCENT", "Leave out rows and branches under this share." },
    { OPT_MAX_STACK, 0, "N", "Print call graphs to this depth (default 256)." },
    { OPT_PERCENTAGE, 0, "relative|absolute",
      "Whether shares are of what the filters leave, or of all samples, which is the default." },
    { OPT_FULL_SOURCE_PATH, 0, NULL, "Show whole paths in the srcline column." },
    { OPT_STDIO, 0, NULL, "Print text, even on a terminal." },
    { OPT_TUI, 0, NULL, "Show the interactive table, which is the default on a terminal." },
    { OPT_JSON, 0, NULL, "Print JSON." },
    { 0 },
};

struct word {
    char text[64];
};

/* Moves *list to the next word, or to NULL after the last. */
static struct word take_word(const char **list)
{
    struct word word;
    size_t length = strcspn(*list, ", ");
    snprintf(word.text, sizeof word.text, "%.*s", (int)MIN(length, sizeof word.text), *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return word;
}

/* The first of the choices that begins with the word; or -1, with the nearest ones in the error. */
static int choose(const char *word, const char *const *choices, size_t count, const char *what,
                  struct error *err)
{
    struct nearest_names nearest = { word };
    for (size_t i = 0; i < count; i++) {
        if (strncasecmp(choices[i], word, strlen(word)) == 0)
            return (int)i;
        nearest_names_offer(&nearest, choices[i]);
    }
    error_set(err, EINVAL, "there is no %s '%s'", what, word);
    if (!nearest_names_append(&nearest, "", err))
        for (size_t i = 0; i < count; i++)
            error_append(err, "%s %s", i ? "," : "; choose from", choices[i]);
    return -1;
}

static void add_key(struct report_layout *layout, enum report_key key)
{
    for (size_t i = 0; i < layout->key_count; i++)
        if (layout->keys[i] == key)
            return;
    layout->keys[layout->key_count++] = key;
}

static bool parse_keys(struct report_layout *layout, const char *list, struct error *err)
{
    enum { OVERHEAD = KEY_LABEL, SAMPLE, PERIOD, CHOICES };
    const char *choices[CHOICES] = { [OVERHEAD] = "overhead", "sample", "period" };
    memcpy(choices, report_key_names, sizeof report_key_names);
    while (list) {
        if (starts_with(list, LABEL_COLUMN_PREFIX)) { /* A label's key may contain spaces. */
            size_t length = strcspn(list, ","), index;
            if (!label_columns_add(&layout->labels, list, length, &index, err))
                return false;
            add_key(layout, (enum report_key)(KEY_LABEL + index));
            list = list[length] ? list + length + 1 : NULL;
            continue;
        }
        struct word word = take_word(&list);
        if (strcmp(word.text, "label") == 0)
            return error_set(err, EINVAL, "to sort by a label, name its key, as in label:route");
        int key = word.text[0] ? choose(word.text, choices, CHOICES, "sort key", err) : OVERHEAD;
        if (key < 0)
            return false;
        if (key < KEY_LABEL)
            add_key(layout, (enum report_key)key);
        layout->shows_samples |= key == SAMPLE;
        layout->shows_period |= key == PERIOD;
    }
    return true;
}

static bool parse_percent(const char *text, const char *what, double *share, struct error *err)
{
    char *end;
    *share = strtod(text, &end) / 100;
    return (end > text && (!*end || strcmp(end, "%") == 0) && *share >= 0 && *share <= 1) ||
           error_set(err, EINVAL, "%s is a percentage from 0 to 100, not '%s'", what, text);
}

bool graph_layout_parse(struct graph_layout *graph, const char *text, struct error *err)
{
    enum {
        FIRST_ORDER = GRAPH_FOLDED + 1,
        FIRST_VALUE = FIRST_ORDER + 2,
        FUNCTION = FIRST_VALUE + 3
    };
    static const char *const choices[] = { "none",   "graph",  "fractal", "flat",
                                           "folded", "caller", "callee",  "percent",
                                           "period", "count",  "function" };
    bool has_threshold = false;
    while (text) {
        struct word word = take_word(&text);
        const char *digits = word.text;
        if (!word.text[0])
            continue;
        if (isdigit((unsigned char)word.text[0]) || word.text[0] == '.') {
            if (has_threshold && (!parse_u32(&digits, &graph->max_branches) || *digits))
                return error_set(err, EINVAL,
                                 "a call graph's second number is a count of branches, not '%s'",
                                 word.text);
            if (!has_threshold &&
                !parse_percent(word.text, "a call graph's threshold", &graph->min_share, err))
                return false;
            has_threshold = graph->threshold_given = true;
            continue;
        }
        int choice = choose(word.text, choices, COUNT_OF(choices), "call graph setting", err);
        if (choice < 0)
            return false;
        if (choice < FIRST_ORDER) {
            graph->style = (enum graph_style)choice;
        } else if (choice < FIRST_VALUE) {
            graph->order = (enum graph_order)(choice - FIRST_ORDER);
            graph->order_given = true;
        } else if (choice < FUNCTION) {
            graph->value = (enum graph_value)(choice - FIRST_VALUE);
        }
    }
    return true;
}

bool layout_parse(struct report_layout *layout, const struct args *args, const char *keys,
                  struct error *err)
{
    const char *percentage = args_value(args, OPT_PERCENTAGE, "absolute");
    *layout = (struct report_layout){
        .shows_samples = args_has(args, OPT_SHOW_NR_SAMPLES),
        .shows_period = args_has(args, OPT_SHOW_TOTAL_PERIOD),
        .full_paths = args_has(args, OPT_FULL_SOURCE_PATH),
        .graph = { GRAPH_TREE, .min_share = 0.005 },
        .relative = strcmp(percentage, "relative") == 0,
    };
    if (!layout->relative && strcmp(percentage, "absolute") != 0)
        return error_set(err, EINVAL, "--percentage takes relative or absolute, not '%s'",
                         percentage);
    if (args_has(args, OPT_TUI) && (args_has(args, OPT_STDIO) || args_has(args, OPT_JSON)))
        return error_set(err, EINVAL, "--tui cannot go with --stdio or --json; give one");
    if (!parse_percent(args_value(args, OPT_PERCENT_LIMIT, "0"), "--percent-limit",
                       &layout->min_share, err) ||
        !parse_keys(layout, args_value(args, OPT_SORT, keys), err))
        return false;
    uint64_t depth = DEFAULT_GRAPH_DEPTH;
    if (!args_integer(args, OPT_MAX_STACK, 1, UINT32_MAX, &depth, err))
        return false;
    layout->graph.max_depth = (uint32_t)depth;
    layout->graph.threshold_given = args_has(args, OPT_PERCENT_LIMIT);
    if (layout->graph.threshold_given)
        layout->graph.min_share = layout->min_share;
    return layout->key_count || parse_keys(layout, keys, err);
}

void layout_take_row_filters(struct report_layout *layout, struct selection *selection)
{
    transform_list *transforms = &selection->transforms;
    while (transforms->count && selectors[vec_last(transforms).kind].class == FILTERS_LEAVES) {
        struct transform filter = transforms->items[--transforms->count];
        if (filter.kind == SELECT_DSOS)
            layout->dsos = filter.operand;
        else
            layout->symbols = filter.operand;
    }
    layout->comms = selection->comms.count == 1 ? selection->comms.items[0] : NULL;
}

void layout_finish(struct report_layout *layout, const struct args *args, bool has_graphs)
{
    layout->children = has_graphs;
    vec_each(given, &args->given) {
        if (given->spec->id == OPT_CHILDREN)
            layout->children = true;
        else if (given->spec->id == OPT_NO_CHILDREN)
            layout->children = false;
    }
    if (!has_graphs)
        layout->graph.style = GRAPH_NONE;
    if (!layout->graph.order_given)
        layout->graph.order = layout->children ? ORDER_CALLER : ORDER_CALLEE;
}

bool wants_screen(const struct args *args)
{
    return args_has(args, OPT_TUI) ||
           (!args_has(args, OPT_STDIO) && !args_has(args, OPT_JSON) && terminal_is_usable());
}
