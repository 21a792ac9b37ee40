#include "cli/report/layout.h"

#include "cli/base/terminal.h"
#include "core/base/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

const char *const report_key_names[REPORT_KEYS] = { "comm", "pid",    "tid",    "cpu",
                                                    "dso",  "symbol", "srcline" };

const struct option_spec layout_options[] = {
    { "sort", 's', "KEYS",
      "The columns that make a row: any of comm, pid, tid, dso, symbol, cpu and srcline, or their "
      "beginnings, such as sym." },
    { "show-nr-samples", 'n', NULL, "Add a column with the count of samples." },
    { "show-total-period", 0, NULL, "Add a column with the weight, in the event's unit." },
    { "children", 0, NULL,
      "Also count what a function called, and sort by that. The default with call graphs." },
    { "no-children", 0, NULL, "Count only the samples that ran in a function." },
    { "percent-limit", 0, "PERCENT", "Leave out rows and branches under this share." },
    { "percentage", 0, "relative|absolute",
      "Whether shares are of what the filters leave, or of all samples, which is the default." },
    { "full-source-path", 0, NULL, "Show whole paths in the srcline column." },
    { "stdio", 0, NULL, "Print text, even on a terminal." },
    { "tui", 0, NULL, "Show the interactive table, which is the default on a terminal." },
    { "json", 0, NULL, "Print JSON." },
    { NULL },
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
    error_set(err, EINVAL, "hearth has no %s '%s'", what, word);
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
    enum { OVERHEAD = REPORT_KEYS, SAMPLE, PERIOD, CHOICES };
    const char *choices[CHOICES] = { [OVERHEAD] = "overhead", "sample", "period" };
    memcpy(choices, report_key_names, sizeof report_key_names);
    while (list) {
        struct word word = take_word(&list);
        int key = word.text[0] ? choose(word.text, choices, CHOICES, "sort key", err) : OVERHEAD;
        if (key < 0)
            return false;
        if (key < REPORT_KEYS)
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
            if (has_threshold && (!parse_u32(&digits, &graph->most_branches) || *digits))
                return error_set(err, EINVAL,
                                 "a call graph's second number is a count of branches, not '%s'",
                                 word.text);
            if (!has_threshold &&
                !parse_percent(word.text, "a call graph's threshold", &graph->least_share, err))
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
    const char *percentage = args_value(args, "percentage", "absolute");
    *layout = (struct report_layout){
        .shows_samples = args_has(args, "show-nr-samples"),
        .shows_period = args_has(args, "show-total-period"),
        .full_paths = args_has(args, "full-source-path"),
        .graph = { GRAPH_TREE, .least_share = 0.005 },
        .relative = strcmp(percentage, "relative") == 0,
        .comms = args_value(args, "comms", NULL),
        .dsos = args_value(args, "dsos", NULL),
        .symbols = args_value(args, "symbols", NULL),
    };
    if (!layout->relative && strcmp(percentage, "absolute") != 0)
        return error_set(err, EINVAL, "--percentage takes relative or absolute, not '%s'",
                         percentage);
    if (args_has(args, "tui") && (args_has(args, "stdio") || args_has(args, "json")))
        return error_set(err, EINVAL, "--tui cannot go with --stdio or --json; give one");
    if (!parse_percent(args_value(args, "percent-limit", "0"), "--percent-limit",
                       &layout->least_share, err) ||
        !parse_keys(layout, args_value(args, "sort", keys), err))
        return false;
    layout->graph.threshold_given = args_has(args, "percent-limit");
    if (layout->graph.threshold_given)
        layout->graph.least_share = layout->least_share;
    return layout->key_count || parse_keys(layout, keys, err);
}

void layout_settle(struct report_layout *layout, const struct args *args, bool has_graphs)
{
    layout->children = has_graphs;
    vec_each(given, &args->given) {
        if (strcmp(given->spec->name, "children") == 0)
            layout->children = true;
        else if (strcmp(given->spec->name, "no-children") == 0)
            layout->children = false;
    }
    if (!has_graphs)
        layout->graph.style = GRAPH_NONE;
    if (!layout->graph.order_given)
        layout->graph.order = layout->children ? ORDER_CALLER : ORDER_CALLEE;
}

bool wants_screen(const struct args *args)
{
    return args_has(args, "tui") ||
           (!args_has(args, "stdio") && !args_has(args, "json") && terminal_is_usable());
}
