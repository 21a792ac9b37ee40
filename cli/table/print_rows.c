#include "cli/table/cells.h"
#include "cli/table/print.h"
#include "core/base/text.h"
#include "core/query/states/wall_events.h"

#include <inttypes.h>

enum { COUNT_WIDTH = 12, WIDEST_COLUMN = 120 };

void add_sample_count(struct buffer *out, const struct table_model *model)
{
    const struct call_tree *tree = &model->table.tree;
    int64_t samples = tree->total.samples;
    const char *unit = " KMG";
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    if (event_has_waits(model->profile, tree->event))
        buffer_printf(out, "Time: %s of event '",
                      amount_text(model->profile, tree->event, tree->total).text);
    else if (!profile_counts_samples(model->profile))
        buffer_printf(out, "Samples: not counted, in %s of event '",
                      amount_text(model->profile, tree->event, tree->total).text);
    else
        buffer_printf(out, "Samples: %" PRId64 "%c of event '", samples, *unit);
    add_printable(out, profile_string(model->profile, tree->event->name), SIZE_MAX);
    buffer_add_text(out, "'");
}

void add_event_count(struct buffer *out, const struct table_model *model)
{
    const struct call_tree *tree = &model->table.tree;
    bool is_exact = event_has_waits(model->profile, tree->event);
    buffer_printf(out, "Event count (%s): %s", is_exact ? "ns" : "approx.",
                  decimal_text(tree->total.weight, tree->event->decimals).text);
    if (tree->spans.states && event_is_wall_time(model->profile, tree->event))
        buffer_printf(
            out, ", %s waiting",
            percent_text(call_tree_share(tree, (struct amount){ tree->total.waiting })).text);
}

static void repeat(struct sink *out, char c, int count)
{
    while (count-- > 0)
        sink_char(out, c);
}

static void print_separated(struct sink *out, const char *text, const char *separator)
{
    size_t length = strlen(separator);
    for (text += strspn(text, " "); *text; text++)
        sink_char(out, strncmp(text, separator, length) == 0 ? '.' : *text);
}

static void print_cell(struct sink *out, const struct table_model *model, size_t index,
                       const char *text, int width)
{
    const char *separator = model->layout.separator;
    bool to_right = column_is_right_aligned(model->columns[index]);
    bool is_last = index + 1 == model->column_count;
    if (separator) {
        print_separated(out, text, separator);
    } else {
        repeat(out, ' ', to_right ? width - shown_width(text) : 0);
        sink_text(out, text);
        repeat(out, ' ', to_right || is_last ? 0 : width - shown_width(text));
    }
    sink_text(out, is_last ? "\n" : separator ? separator : "  ");
}

static void print_titles(struct sink *out, const struct table_model *model, const int *widths)
{
    sink_text(out, "# ");
    for (size_t i = 0; i < model->column_count; i++)
        print_cell(out, model, i, column_title(model, model->columns[i]), widths[i]);
    if (model->layout.separator)
        return;
    for (size_t i = 0; i < model->column_count; i++) {
        sink_text(out, i ? "  " : "# ");
        repeat(out, '.', widths[i]);
    }
    sink_text(out, "\n#\n");
}

bool print_rows(struct sink *out, struct table_model *model, size_t max_rows, bool titled)
{
    SCOPED(buffer_free) struct buffer cell = { 0 };
    int widths[COLUMN_KINDS] = { 0 };
    measure_columns(model, max_rows, widths);
    for (size_t i = 0; i < model->column_count; i++) {
        bool is_count = model->columns[i] == COLUMN_SAMPLES || model->columns[i] == COLUMN_PERIOD;
        widths[i] = is_count ? MAX(widths[i], COUNT_WIDTH) : MIN(widths[i], WIDEST_COLUMN);
    }
    if (titled)
        print_titles(out, model, widths);
    for (size_t rank = 0; rank < MIN(max_rows, model->table.rows.count) && !out->failure; rank++) {
        const struct report_row *row = &model->table.rows.items[rank];
        sink_text(out, model->layout.separator ? "" : "  ");
        for (size_t i = 0; i < model->column_count; i++)
            print_cell(out, model, i, cell_text(&cell, model, row, model->columns[i]), widths[i]);
        if (!print_graph(out, model, row))
            return false;
    }
    return !cell.failed;
}
