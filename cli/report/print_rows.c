#include "cli/report/cells.h"
#include "cli/report/print.h"
#include "core/base/text.h"
#include "core/query/wall_events.h"

#include <inttypes.h>

enum { COUNT_WIDTH = 12, WIDEST_COLUMN = 120 };

void add_sample_count(struct buffer *out, const struct sheet *sheet)
{
    const struct call_tree *tree = &sheet->table.tree;
    int64_t samples = tree->total.samples;
    const char *unit = " KMG";
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    if (event_has_waits(sheet->profile, tree->event))
        buffer_printf(out, "Time: %s of event '",
                      amount_text(sheet->profile, tree->event, tree->total).text);
    else if (!profile_counts_samples(sheet->profile))
        buffer_printf(out, "Samples: not counted, in %s of event '",
                      amount_text(sheet->profile, tree->event, tree->total).text);
    else
        buffer_printf(out, "Samples: %" PRId64 "%c of event '", samples, *unit);
    add_shown(out, profile_string(sheet->profile, tree->event->name));
    buffer_add_text(out, "'");
}

void add_event_count(struct buffer *out, const struct sheet *sheet)
{
    const struct call_tree *tree = &sheet->table.tree;
    bool is_exact = event_has_waits(sheet->profile, tree->event);
    buffer_printf(out, "Event count (%s): %s", is_exact ? "ns" : "approx.",
                  decimal_text(tree->total.weight, tree->event->decimals).text);
    if (tree->spans.states && event_is_wall_time(sheet->profile, tree->event))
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

static void print_cell(struct sink *out, const struct sheet *sheet, size_t index, const char *text,
                       int width)
{
    const char *separator = sheet->layout.separator;
    bool to_right = column_is_right_aligned(sheet->columns[index]);
    bool is_last = index + 1 == sheet->column_count;
    if (separator) {
        print_separated(out, text, separator);
    } else {
        repeat(out, ' ', to_right ? width - shown_width(text) : 0);
        sink_text(out, text);
        repeat(out, ' ', to_right || is_last ? 0 : width - shown_width(text));
    }
    sink_text(out, is_last ? "\n" : separator ? separator : "  ");
}

static void print_titles(struct sink *out, const struct sheet *sheet, const int *widths)
{
    sink_text(out, "# ");
    for (size_t i = 0; i < sheet->column_count; i++)
        print_cell(out, sheet, i, column_title(sheet, sheet->columns[i]), widths[i]);
    if (sheet->layout.separator)
        return;
    for (size_t i = 0; i < sheet->column_count; i++) {
        sink_text(out, i ? "  " : "# ");
        repeat(out, '.', widths[i]);
    }
    sink_text(out, "\n#\n");
}

bool print_rows(struct sink *out, struct sheet *sheet, size_t most_rows, bool titled)
{
    SCOPED(buffer_free) struct buffer cell = { 0 };
    int widths[COLUMN_KINDS] = { 0 };
    measure_columns(sheet, most_rows, widths);
    for (size_t i = 0; i < sheet->column_count; i++) {
        bool is_count = sheet->columns[i] == COLUMN_SAMPLES || sheet->columns[i] == COLUMN_PERIOD;
        widths[i] = is_count ? MAX(widths[i], COUNT_WIDTH) : MIN(widths[i], WIDEST_COLUMN);
    }
    if (titled)
        print_titles(out, sheet, widths);
    for (size_t rank = 0; rank < MIN(most_rows, sheet->table.rows.count) && !out->failure; rank++) {
        const struct report_row *row = &sheet->table.rows.items[rank];
        sink_text(out, sheet->layout.separator ? "" : "  ");
        for (size_t i = 0; i < sheet->column_count; i++)
            print_cell(out, sheet, i, cell_text(&cell, sheet, row, sheet->columns[i]), widths[i]);
        if (!print_graph(out, sheet, row))
            return false;
    }
    return !cell.failed;
}
