/* What the table of `report` and `top` shows, from the options that the two share. */
#pragma once

#include "cli/base/args.h"
#include "core/query/views/report/cells.h"
#include "core/query/views/report/row_graph.h"

/* The group keys come first, with the numbers of enum report_key. */
enum { COLUMN_CHILDREN = REPORT_KEYS, COLUMN_SELF, COLUMN_SAMPLES, COLUMN_PERIOD, COLUMN_KINDS };

enum graph_style { GRAPH_NONE, GRAPH_TREE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED };
enum graph_value { VALUE_PERCENT, VALUE_PERIOD, VALUE_COUNT };

struct graph_layout {
    enum graph_style style;
    enum graph_order order;
    enum graph_value value;
    double min_share;
    uint32_t max_branches; /* under one node; 0 is no limit */
    uint32_t max_depth;    /* of a printed graph */
    bool order_given, threshold_given;
};

/* It points into the args, and may be copied. */
struct report_layout {
    enum report_key keys[REPORT_KEYS]; /* in the order of their columns */
    size_t key_count;
    struct label_columns labels;
    bool children, shows_samples, shows_period, full_paths;
    struct graph_layout graph;
    double min_share;
    bool relative; /* shares are of what the filters leave */
    /* Lists with commas between, or NULL. */
    const char *comms, *dsos, *symbols;
    bool hides_kernel, hides_user, hides_unnamed;
    const char *separator; /* in place of padding; or NULL */
};

extern const struct option_spec layout_options[];

/* Fails only on wrong usage. `keys` is the default for --sort. */
bool layout_parse(struct report_layout *layout, const struct args *args, const char *keys,
                  struct error *err) MUST_CHECK;
/* The value of perf report's --call-graph. */
bool graph_layout_parse(struct graph_layout *graph, const char *text, struct error *err) MUST_CHECK;
/* Moves --dsos and --symbols from the selection to the layout. As in perf they then hide rows,
 * whose Self is that of the samples they select, while Children still counts what those rows
 * called. */
void layout_take_row_filters(struct report_layout *layout, struct selection *selection);
/* Call it last. Settles --children, which is on if there are call graphs, and their order. */
void layout_finish(struct report_layout *layout, const struct args *args, bool has_graphs);

/* Whether to show the interactive table, rather than print. */
bool wants_screen(const struct args *args);
