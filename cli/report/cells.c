#include "cli/report/cells.h"

#include "core/base/io.h"
#include "core/query/wall_events.h"

#include <inttypes.h>
#include <wchar.h>

const char *count_title(const struct profile *profile, const struct event *event)
{
    static const char *const stand_ins[][2] = { { "line", "Lines" }, { "interval", "Intervals" } };
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (strcmp(profile_fact_text(profile, FACT_SAMPLE_IS), stand_ins[i][0]) == 0)
            return stand_ins[i][1];
    if (!profile_counts_samples(profile))
        return "Records";
    return event_is_off_cpu(profile, event)     ? "Waits"
           : event_is_wall_time(profile, event) ? "Count"
                                                : "Samples";
}

struct short_text amount_text(const struct profile *profile, const struct event *event,
                              struct amount amount)
{
    struct short_text text, time = duration_text((double)amount.weight);
    if (event_is_wall_time(profile, event))
        return time;
    if (event_is_off_cpu(profile, event))
        snprintf(text.text, sizeof text.text, "%.14s in %" PRId64 " %.8s%s", time.text,
                 amount.samples, event_count_noun(profile, event), amount.samples == 1 ? "" : "s");
    else
        snprintf(text.text, sizeof text.text, "%" PRId64 " %.20s%s", amount.samples,
                 event_count_noun(profile, event), amount.samples == 1 ? "" : "s");
    return text;
}

const char *column_title(const struct sheet *sheet, unsigned column)
{
    static const char *const titles[COLUMN_KINDS] = {
        [KEY_COMM] = "Command",        [KEY_PID] = "    Pid:Command",
        [KEY_TID] = "    Tid:Command", [KEY_CPU] = "CPU",
        [KEY_DSO] = "Shared Object",   [KEY_SYMBOL] = "Symbol",
        [KEY_SRCLINE] = "Source:Line", [COLUMN_CHILDREN] = "Children",
        [COLUMN_SELF] = "Overhead",    [COLUMN_PERIOD] = "Period",
    };
    if (column == COLUMN_SAMPLES)
        return count_title(sheet->profile, sheet->table.tree.event);
    return column == COLUMN_SELF && sheet->layout.children ? "Self" : titles[column];
}

bool column_is_right_aligned(unsigned column)
{
    return column >= REPORT_KEYS;
}

void add_shown(struct buffer *out, const char *text)
{
    while (*text) {
        const char *run = text;
        for (size_t length; (length = printable_length(text));)
            text += length;
        buffer_add(out, run, (size_t)(text - run));
        if (*text) {
            buffer_add_text(out, "?");
            text++;
        }
    }
}

int shown_width(const char *text)
{
    int width = 0;
    for (size_t length; *text; text += length) {
        wchar_t wide;
        length = (unsigned char)*text < 0x80 ? 1 : MAX(utf8_length(text), (size_t)1);
        bool is_known = length > 1 && mbtowc(&wide, text, length) == (int)length;
        width += is_known && wcwidth(wide) >= 0 ? wcwidth(wide) : 1;
    }
    return width;
}

static void add_name(struct buffer *out, const struct profile *profile, string_id name)
{
    add_shown(out, name ? profile_string(profile, name) : "[unknown]");
}

/* A marker such as [waiting for a CPU] is in no module, which is not the same as an unknown one. */
static void add_module_name(struct buffer *out, const struct profile *profile,
                            const struct module *module)
{
    if (module->kind == MODULE_MARKER && !module->name)
        buffer_add_text(out, "[no code]");
    else
        add_name(out, profile, module->name);
}

void add_function_name(struct buffer *out, const struct profile *profile, function_id function,
                       bool inlined)
{
    add_name(out, profile, profile->functions.items[function].name);
    if (inlined)
        buffer_add_text(out, " (inlined)");
}

void add_branch_value(struct buffer *out, const struct sheet *sheet, struct amount amount,
                      double share)
{
    if (sheet->layout.graph.value == VALUE_PERCENT)
        buffer_printf(out, "%.2f%%", 100 * share);
    else if (sheet->layout.graph.value == VALUE_PERIOD)
        buffer_add_text(out, decimal_text(amount.weight, sheet->table.tree.event->decimals).text);
    else
        buffer_add_text(out, decimal_text(amount.samples, 0).text);
}

static char privilege_mark(const struct profile *profile, module_id id)
{
    const struct module *module = &profile->modules.items[id];
    const char *name = profile_string(profile, module->name);
    if (module->kind != MODULE_MARKER)
        return module->kind == MODULE_KERNEL ? 'k' : '.';
    return strcmp(name, "[guest kernel]") == 0 ? 'g'
           : strcmp(name, "[guest user]") == 0 ? 'u'
           : strcmp(name, "[hypervisor]") == 0 ? 'H'
                                               : '.';
}

static void add_source_line(struct buffer *out, const struct sheet *sheet,
                            const struct code_key *code)
{
    const char *path = profile_string(sheet->profile, code->file);
    add_shown(out, !code->file ? "??" : sheet->layout.full_paths ? path : path_basename(path));
    buffer_printf(out, ":%u", code->line);
}

const char *cell_text(struct buffer *out, const struct sheet *sheet, const struct report_row *row,
                      unsigned column)
{
    const struct profile *p = sheet->profile;
    const struct thread *thread = &p->threads.items[report_row_group(row)->latest_thread];
    out->size = 0;
    switch (column) {
    case KEY_COMM:
        add_name(out, p, row->task->comm);
        break;
    case KEY_PID:
    case KEY_TID:
        buffer_printf(out, "%7d:", (int)(column == KEY_PID ? row->task->pid : row->task->tid));
        add_name(out, p,
                 column == KEY_PID ? p->processes.items[thread->process].name : thread->name);
        break;
    case KEY_CPU:
        buffer_printf(out, "%03u", row->task->cpu);
        break;
    case KEY_DSO:
        add_module_name(out, p, &p->modules.items[row->code->module]);
        break;
    case KEY_SYMBOL:
        buffer_printf(out, "[%c] ", privilege_mark(p, row->code->module));
        add_function_name(out, p, row->code->function,
                          !sheet->functions.items[row->code->function].called);
        break;
    case KEY_SRCLINE:
        add_source_line(out, sheet, row->code);
        break;
    case COLUMN_SAMPLES:
        buffer_add_text(out, decimal_text(row->self.samples, 0).text);
        break;
    case COLUMN_PERIOD:
        buffer_add_text(out,
                        decimal_text(row->self.weight, sheet->table.tree.event->decimals).text);
        break;
    default:
        buffer_printf(out, "%.2f%%",
                      100 * sheet_share(sheet, column == COLUMN_SELF ? row->self : row->total));
    }
    return buffer_text(out);
}

void measure_columns(const struct sheet *sheet, size_t rows, int widths[COLUMN_KINDS])
{
    enum { SHARE_WIDTH = 8 };
    SCOPED(buffer_free) struct buffer cell = { 0 };
    for (size_t i = 0; i < sheet->column_count; i++) {
        unsigned column = sheet->columns[i];
        bool is_share = column == COLUMN_CHILDREN || column == COLUMN_SELF;
        widths[i] = is_share ? SHARE_WIDTH : shown_width(column_title(sheet, column));
        for (size_t row = 0; !is_share && row < MIN(rows, sheet->table.rows.count); row++) {
            int width = shown_width(cell_text(&cell, sheet, &sheet->table.rows.items[row], column));
            widths[i] = MAX(widths[i], width);
        }
    }
}
