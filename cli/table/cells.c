#include "cli/table/cells.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "core/profile/process_tree.h"
#include "core/query/states/wall_events.h"

#include <inttypes.h>
#include <wchar.h>

const char *count_title(const struct profile *profile, const struct event *event)
{
    static const char *const substitutes[][2] = { { "line", "Lines" },
                                                  { "interval", "Intervals" } };
    for (size_t i = 0; i < COUNT_OF(substitutes); i++)
        if (strcmp(profile_fact_text(profile, FACT_SAMPLE_IS), substitutes[i][0]) == 0)
            return substitutes[i][1];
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

const char *column_title(const struct table_model *model, unsigned column)
{
    static const char *const titles[COLUMN_KINDS] = {
        [KEY_COMM] = "Command",         [KEY_PID] = "    Pid:Command",
        [KEY_TID] = "    Tid:Command",  [KEY_CPU] = "CPU",
        [KEY_DSO] = "Shared Object",    [KEY_SYMBOL] = "Symbol",
        [KEY_SRCLINE] = "Source:Line",  [COLUMN_CHILDREN] = "Children",
        [COLUMN_SELF] = "Overhead",     [COLUMN_PERIOD] = "Period",
        [KEY_CMDLINE] = "Command Line",
    };
    if (is_label_key(column))
        return label_column_key(&model->layout.labels, column - KEY_LABEL);
    if (column == COLUMN_SAMPLES)
        return count_title(model->profile, model->table.tree.event);
    return column == COLUMN_SELF && model->layout.children ? "Self" : titles[column];
}

bool column_is_right_aligned(unsigned column)
{
    return column >= REPORT_KEYS;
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
    add_printable(out, name ? profile_string(profile, name) : "[unknown]", SIZE_MAX);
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

void add_branch_value(struct buffer *out, const struct table_model *model, struct amount amount,
                      double share)
{
    if (model->layout.graph.value == VALUE_PERCENT)
        buffer_printf(out, "%.2f%%", 100 * share);
    else if (model->layout.graph.value == VALUE_PERIOD)
        buffer_add_text(out, decimal_text(amount.weight, model->table.tree.event->decimals).text);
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

static void add_source_line(struct buffer *out, const struct table_model *model,
                            const struct code_key *code)
{
    const char *path = profile_string(model->profile, code->file);
    add_printable(out,
                  !code->file                ? "??"
                  : model->layout.full_paths ? path
                                             : path_basename(path),
                  SIZE_MAX);
    buffer_printf(out, ":%u", code->line);
}

const char *cell_text(struct buffer *out, const struct table_model *model,
                      const struct report_row *row, unsigned column)
{
    const struct profile *p = model->profile;
    thread_id thread = report_row_group(row)->latest_thread;
    process_id process = p->threads.items[thread].process;
    out->size = 0;
    if (is_label_key(column)) {
        const char *value = report_row_text(&model->table, row, column, NULL);
        add_printable(out, value[0] ? value : NO_LABEL_NAME, SIZE_MAX);
        return buffer_text(out);
    }
    switch (column) {
    case KEY_COMM:
        add_name(out, p, row->task->comm);
        break;
    case KEY_PID:
    case KEY_TID:
        buffer_printf(out, "%7d:", (int)(column == KEY_PID ? row->task->pid : row->task->tid));
        add_printable(
            out, column == KEY_PID ? process_label(p, process) : labelled_thread_name(p, thread),
            SIZE_MAX);
        break;
    case KEY_CMDLINE:
        add_printable(out, process_command(p, process), SIZE_MAX);
        break;
    case KEY_CPU:
        buffer_printf(out, row->task->cpu == NO_CPU ? "off" : "%03u", row->task->cpu);
        break;
    case KEY_DSO:
        add_module_name(out, p, &p->modules.items[row->code->module]);
        break;
    case KEY_SYMBOL:
        buffer_printf(out, "[%c] ", privilege_mark(p, row->code->module));
        add_function_name(out, p, row->code->function,
                          !model->functions.items[row->code->function].called);
        break;
    case KEY_SRCLINE:
        add_source_line(out, model, row->code);
        break;
    case COLUMN_SAMPLES:
        buffer_add_text(out, decimal_text(row->self.samples, 0).text);
        break;
    case COLUMN_PERIOD:
        buffer_add_text(out,
                        decimal_text(row->self.weight, model->table.tree.event->decimals).text);
        break;
    default:
        buffer_printf(out, "%.2f%%",
                      100 *
                          table_model_share(model, column == COLUMN_SELF ? row->self : row->total));
    }
    return buffer_text(out);
}

void measure_columns(const struct table_model *model, size_t rows, int widths[COLUMN_KINDS])
{
    enum { SHARE_WIDTH = 8 };
    SCOPED(buffer_free) struct buffer cell = { 0 };
    for (size_t i = 0; i < model->column_count; i++) {
        unsigned column = model->columns[i];
        bool is_share = column == COLUMN_CHILDREN || column == COLUMN_SELF;
        widths[i] = is_share ? SHARE_WIDTH : shown_width(column_title(model, column));
        for (size_t row = 0; !is_share && row < MIN(rows, model->table.rows.count); row++) {
            int width = shown_width(cell_text(&cell, model, &model->table.rows.items[row], column));
            widths[i] = MAX(widths[i], width);
        }
    }
}
