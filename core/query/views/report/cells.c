#include "core/query/views/report/cells.h"

#include "core/profile/process_tree.h"
#include "core/query/select/function_ref.h"
#include "core/query/views/report/row_graph.h"

#include <stdio.h>

const char *const report_key_names[KEY_LABEL] = {
    [KEY_COMM] = "comm",       [KEY_PID] = "pid",         [KEY_TID] = "tid",
    [KEY_CPU] = "cpu",         [KEY_DSO] = "dso",         [KEY_SYMBOL] = "symbol",
    [KEY_SRCLINE] = "srcline", [KEY_CMDLINE] = "cmdline",
};

const char *report_key_name(const struct report_table *table, unsigned key)
{
    return is_label_key(key) ? table->tree.labels.columns.names[key - KEY_LABEL]
                             : report_key_names[key];
}

struct report_cell report_row_cell(const struct report_table *table, const struct report_row *row,
                                   unsigned key)
{
    const struct profile *p = table->tree.profile;
    switch (key) {
    case KEY_COMM:
        return (struct report_cell){ .text = row->task->comm };
    case KEY_PID:
        return (struct report_cell){ .number = row->task->pid };
    case KEY_TID:
        return (struct report_cell){ .number = row->task->tid };
    case KEY_CPU:
        return (struct report_cell){ .number = row->task->cpu };
    case KEY_DSO:
        return (struct report_cell){ .text = p->modules.items[row->code->module].name };
    case KEY_SYMBOL:
        return (struct report_cell){ .text = p->functions.items[row->code->function].name };
    case KEY_SRCLINE:
        return (struct report_cell){ row->code->file, row->code->line };
    default:
        return (struct report_cell){ 0 };
    }
}

static process_id process_of(const struct report_table *table, const struct report_row *row)
{
    return group_process(table->tree.profile, report_row_group(row));
}

const char *report_row_text(const struct report_table *table, const struct report_row *row,
                            unsigned key, struct cell_text *scratch)
{
    if (is_label_key(key))
        return group_label_value(&table->tree.labels, row->task, key - KEY_LABEL);
    if (key == KEY_CMDLINE)
        return process_command(table->tree.profile, process_of(table, row));
    struct report_cell cell = report_row_cell(table, row, key);
    const char *text = profile_string(table->tree.profile, cell.text);
    if (key == KEY_CPU && cell.number == NO_CPU)
        return "";
    if (is_numeric_key(key))
        snprintf(scratch->text, sizeof scratch->text, "%u", cell.number);
    else if (cell.number)
        snprintf(scratch->text, sizeof scratch->text, "%.*s:%u", PATH_MAX, text, cell.number);
    else
        return text;
    return scratch->text;
}

const char *report_text_as_shown(unsigned key, const char *text)
{
    const char *slash = key == KEY_SRCLINE || key == KEY_DSO ? strrchr(text, '/') : NULL;
    return slash && slash[1] ? slash + 1 : text;
}

int report_rows_compare(const struct report_table *table, const struct report_row *left,
                        const struct report_row *right, unsigned key)
{
    const struct profile *p = table->tree.profile;
    if ((is_label_key(key) || key == KEY_CMDLINE) &&
        table->keys[key]) /* Numbers are sorted by value. */
        return strverscmp(report_row_text(table, left, key, NULL),
                          report_row_text(table, right, key, NULL));
    struct report_cell a = report_row_cell(table, left, key);
    struct report_cell b = report_row_cell(table, right, key);
    if (a.text == b.text)
        return COMPARE(a.number, b.number);
    const char *a_text = profile_string(p, a.text), *b_text = profile_string(p, b.text);
    int order = strcmp(report_text_as_shown(key, a_text), report_text_as_shown(key, b_text));
    order = order ? order : COMPARE(a.number, b.number);
    return order ? order : strcmp(a_text, b_text);
}

void report_row_write_members(const struct report_table *table, const struct report_row *row,
                              struct json_writer *json)
{
    const struct profile *p = table->tree.profile;
    const struct module *module = &p->modules.items[row->code->module];
    const bool *by = table->keys;
    struct cell_text scratch;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (by[key] && key == KEY_CPU && row->task->cpu == NO_CPU)
            jw_literal(json, report_key_names[key], "null");
        else if (by[key] && is_numeric_key(key))
            jw_int(json, report_key_names[key], report_row_cell(table, row, key).number);
        else if (by[key])
            jw_string(json, report_key_name(table, key),
                      report_row_text(table, row, key, &scratch));
    }
    if (by[KEY_PID] || by[KEY_CMDLINE])
        jw_string(json, "process", process_label(p, process_of(table, row)));
    if (by[KEY_TID])
        jw_string(json, "thread", labelled_thread_name(p, report_row_group(row)->latest_thread));
    if (by[KEY_SYMBOL]) {
        jw_string(json, "key", function_key(p, row->code->function).text);
        jw_string(json, "linkage_name",
                  profile_string(p, p->functions.items[row->code->function].linkage_name));
        jw_string(json, "module", profile_string(p, module->name));
    }
    if (by[KEY_SYMBOL] || by[KEY_DSO])
        jw_string(json, "kind", module_kind_name(module->kind));
    call_tree_write_self_and_total(&table->tree, json, row->self, row->total);
}
