#include "cli/screen/table_view.h"

#include "cli/table/cells.h"
#include "cli/table/print.h"

enum { MEASURED_ROWS = 500, NARROWEST_NAME = 14 };

static int heading_rows(const struct table_view *view)
{
    return view->screen.source->add_heading ? 3 : 2;
}

int table_view_height(const struct table_view *view)
{
    return MAX(terminal_rows() - heading_rows(view) - 1, 1);
}

static void add_cell(struct buffer *line, const struct table_model *model, size_t index,
                     const char *text, int width)
{
    int spare = width - shown_width(text);
    if (column_is_right_aligned(model->columns[index])) {
        buffer_printf(line, "%*s%s  ", MAX(spare, 0), "", text);
    } else if (index + 1 == model->column_count) {
        buffer_add_text(line, text);
    } else {
        size_t start = line->size;
        buffer_add_text(line, text);
        while (!line->failed && shown_width(buffer_text(line) + start) > width - (spare < 0))
            while ((line->data[--line->size] & 0xc0) == 0x80)
                continue;
        buffer_add_text(line, spare < 0 ? "~" : "");
        if (!line->failed)
            buffer_printf(line, "%*s", width + 2 - shown_width(buffer_text(line) + start), "");
    }
}

static void add_line(struct buffer *text, const struct table_model *model,
                     const struct outline_line *line, const int *widths)
{
    SCOPED(buffer_free) struct buffer cell = { 0 };
    buffer_printf(text, "%*s%c", 3 * (int)line->indent, "",
                  !line->can_open ? ' '
                  : line->is_open ? '-'
                                  : '+');
    for (size_t i = 0; !line->indent && i < model->column_count; i++)
        add_cell(text, model, i, cell_text(&cell, model, line->row, model->columns[i]), widths[i]);
    if (!line->indent)
        return;
    buffer_add_text(text, " ");
    if (line->has_share) {
        add_branch_value(text, model, line->amount, line->share);
        buffer_add_text(text, " ");
    }
    add_function_name(text, model->profile, line->function, line->inlined);
}

static void draw_heading(const struct table_view *view, struct buffer *text, const int *widths)
{
    const struct screen_source *source = view->screen.source;
    const struct table_model *model = &view->model;
    if (source->add_heading) {
        source->add_heading(source->context, model, text);
    } else {
        add_sample_count(text, model);
        buffer_add_text(text, ", ");
        add_event_count(text, model);
    }
    char *rest = text->failed ? NULL : (char *)buffer_text(text);
    for (int y = 0; y < heading_rows(view) - 1; y++)
        terminal_put(y, rest ? strsep(&rest, "\n") : "", 0, INK_BAR);
    text->size = 0;
    buffer_add_text(text, " ");
    for (size_t i = 0; i < model->column_count; i++)
        add_cell(text, model, i, column_title(model, model->columns[i]), widths[i]);
    terminal_put(heading_rows(view) - 1, buffer_text(text), view->scroll.sideways, INK_TITLE);
}

static void add_state(struct buffer *text, const struct table_view *view)
{
    const struct screen_source *source = view->screen.source;
    const char *const named[][2] = {
        { "search", view->search.text[0] ? view->search.text : NULL },
        { "dso", view->model.layout.dsos },
        { "comm", view->model.layout.comms },
        { "symbol", view->model.layout.symbols },
    };
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (named[i][1])
            buffer_printf(text, "[%s: %s] ", named[i][0], named[i][1]);
    if (view->zoom.by_task)
        buffer_printf(text, "[%s: %u] ", report_key_names[view->zoom.task_key],
                      view->zoom.task.first);
    buffer_printf(text, "%s%s%s%s%s", view->layout.hides_kernel ? "[no kernel] " : "",
                  view->layout.hides_user ? "[no user code] " : "",
                  source->frozen ? "[frozen] " : "", source->zeroing ? "[zeroing] " : "",
                  view->warnings && view->warnings[0] ? "[w: warnings] " : "");
}

void table_view_draw(struct table_view *view)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    const struct table_model *model = &view->model;
    int widths[COLUMN_KINDS] = { 0 }, height = table_view_height(view);
    measure_columns(model, MAX(MEASURED_ROWS, view->scroll.first + (size_t)height), widths);
    /* Leaves room for the last column, until the user scrolls to the right. */
    for (size_t i = 0; !view->scroll.sideways && i < model->column_count; i++)
        if (model->columns[i] == KEY_COMM || model->columns[i] == KEY_DSO)
            widths[i] = MIN(widths[i], MAX(terminal_columns() * 2 / 9, NARROWEST_NAME));
    draw_heading(view, &text, widths);
    for (int y = 0; y < height; y++) {
        size_t index = view->scroll.first + (size_t)y;
        enum ink ink = INK_PLAIN;
        text.size = 0;
        if (index < view->outline.lines.count) {
            const struct outline_line *line = &view->outline.lines.items[index];
            add_line(&text, model, line, widths);
            ink = index == view->scroll.cursor ? INK_CURSOR
                  : line->indent               ? INK_PLAIN
                                               : ink_for_share(line->share);
        } else if (index == 0) {
            buffer_add_text(&text, model->table.tree.event->samples.rows ? " No row matches."
                                                                         : " No samples.");
        }
        terminal_put(heading_rows(view) + y, buffer_text(&text), view->scroll.sideways, ink);
    }
    text.size = 0;
    add_state(&text, view);
    buffer_printf(&text,
                  "? help  q quit  %sEnter expand  a annotate  s source  d t filter  / search",
                  model->profile->events.count > 1 ? "Tab next event  " : "");
    screen_put_footer(&view->screen, buffer_text(&text));
}
