#include "cli/diff/print.h"

#include "cli/base/url_text.h"
#include "cli/input/input.h"
#include "core/base/text.h"

#include <math.h>
#include <stdarg.h>

enum { CELLS = 8 };

struct printer {
    const struct diff_report *report;
    const struct comparison *comparison;
    bool is_markdown;
    struct buffer text;
};

#define print(p, ...) buffer_printf(&(p)->text, __VA_ARGS__)

/* In Markdown it is a code span, where nothing is markup, a link or a mention. Its fence is longer
 * than any run of backticks in it, and in a table a bar would still end the cell. */
static void print_name(struct printer *p, const char *name, bool in_cell)
{
    size_t fence = 1;
    for (const char *at = name; (at = strchr(at, '`')); at += strspn(at, "`"))
        fence = MAX(fence, strspn(at, "`") + 1);
    bool is_span = p->is_markdown && name[0];
    for (size_t i = 0; is_span && i < fence; i++)
        print(p, "`%s", fence > 1 && i + 1 == fence ? " " : "");
    for (size_t length; *name; name += MAX(length, (size_t)1)) {
        length = printable_length(name);
        bool guards = p->is_markdown && in_cell;
        /* Renderers disagree on whether a backslash before an escaped bar cancels it. */
        if (!length || (guards && name[0] == '\\' && name[1] == '|'))
            print(p, "?");
        else
            print(p, "%s%.*s", guards && *name == '|' ? "\\" : "", (int)length, name);
    }
    for (size_t i = 0; is_span && i < fence; i++)
        print(p, "%s`", fence > 1 && i == 0 ? " " : "");
}

PRINTF_LIKE(1) static struct short_text cell(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static struct short_text weight_text(const struct comparison *c, double weight)
{
    if (strcmp(c->unit, UNIT_NANOSECONDS) == 0)
        return duration_text(weight);
    return weight >= 1000 && weight < 1e18 ? count_text(llround(weight)) : cell("%.4g", weight);
}

/* Formats the size of a delta, or of its noise. */
static struct short_text delta_text(const struct comparison *c, double size)
{
    if (c->noise.measure == BY_WEIGHT)
        return weight_text(c, size);
    return cell("%.*f", size < 0.001 ? 2 : 1, 100 * size);
}

static void fill_cells(const struct comparison *c, const struct change *change,
                       struct short_text *cells)
{
    for (int side = 0; side < SIDES; side++)
        cells[side] = c->noise.measure == BY_WEIGHT ? weight_text(c, change->value[side])
                                                    : percent_text(change->value[side]);
    cells[2] =
        change->verdict == VERDICT_SAME
            ? cell("same")
            : cell("%c%s%s", change->delta > 0 ? '+' : '-', delta_text(c, fabs(change->delta)).text,
                   change->verdict == VERDICT_UNCLEAR ? "?" : "");
    cells[3] = c->noise.is_known ? delta_text(c, change->noise) : cell("?");
}

static const char *remark_on(const struct function_change *row)
{
    static const char *const warnings[] = {
        [WARNING_UNNAMED] = "unclear: no name on one side",
        [WARNING_INLINED] = "unclear: may only be inlined differently",
        [WARNING_TRUNCATED] = "unclear: callers are missing",
        [WARNING_THREAD] = "unclear: a thread's name",
    };
    if (row->warning)
        return row->match->is_pool ? "unclear: cannot be matched" : warnings[row->warning];
    if (row->is_displaced)
        return "only because others changed";
    return strcmp(function_presence(row), "both") == 0 ? "" : function_presence(row);
}

static void cells_of(const struct printer *p, const struct function_change *row,
                     struct short_text *cells)
{
    static const char *const titles[CELLS] = { "Base self",  "New self",  "Change", "Noise",
                                               "Base total", "New total", "Change", "Noise" };
    for (size_t i = 0; !row && i < CELLS; i++)
        cells[i] = cell("%s", titles[i]);
    if (row) {
        fill_cells(p->comparison, &row->self, cells);
        fill_cells(p->comparison, &row->total, cells + CELLS / 2);
    }
}

static bool compares_label(const struct printer *p)
{
    return changes_are_of_label(&p->report->table->changes);
}

static const char *row_name(const struct printer *p, const struct function_change *row)
{
    return compares_label(p) && !row->match->name[0] ? NO_LABEL_NAME : row->match->name;
}

static const char *row_noun(const struct printer *p)
{
    return compares_label(p) ? "value" : "function";
}

static void print_function(struct printer *p, const struct function_change *row)
{
    const char *module = diff_table_module(p->report->table, row), *remark = remark_on(row);
    print_name(p, row_name(p, row), true);
    const struct matching *matching = &p->comparison->matching;
    if (!row->match->is_pool && (match_has_module(matching, row->match, BASE) ||
                                 match_has_module(matching, row->match, NEW))) {
        print(p, " in ");
        print_name(p, module, true);
    }
    if (remark[0])
        print(p, " (%s)", remark);
}

/* A NULL row is the heading. */
static void print_row(struct printer *p, const struct function_change *row, const int *widths)
{
    struct short_text cells[CELLS];
    cells_of(p, row, cells);
    for (size_t i = 0; i < CELLS; i++) {
        if (p->is_markdown)
            print(p, "| %s ", cells[i].text);
        else
            print(p, "%*s%s", widths[i], cells[i].text, i % 4 == 3 ? "    " : "  ");
    }
    print(p, "%s", p->is_markdown ? "| " : "");
    if (row)
        print_function(p, row);
    else if (compares_label(p))
        print_name(p, label_column_key(&p->report->table->changes.labels.columns, 0), true);
    else
        print(p, "Function");
    print(p, "%s\n", p->is_markdown ? " |" : "");
    if (!row && p->is_markdown)
        print(p, "| --: | --: | --: | --: | --: | --: | --: | --: | --- |\n");
}

static void print_rows(struct printer *p)
{
    const struct diff_table *table = p->report->table;
    size_t end = paging_end(table->paging, table->listed.count);
    int widths[CELLS] = { 0 };
    if (table->paging.offset >= end)
        return;
    for (size_t i = table->paging.offset; i <= end; i++) {
        struct short_text cells[CELLS];
        cells_of(p, i < end ? table->listed.items[i] : NULL, cells);
        for (size_t column = 0; column < CELLS; column++)
            widths[column] = MAX(widths[column], (int)strlen(cells[column].text));
    }
    print(p, "\n");
    print_row(p, NULL, widths);
    for (size_t i = table->paging.offset; i < end; i++)
        print_row(p, table->listed.items[i], widths);
    bool has_warnings = false;
    for (size_t i = table->paging.offset; i < end; i++)
        has_warnings |= table->listed.items[i]->warning != WARNING_NONE;
    if (has_warnings)
        print(p, "\nWhat is unclear may come from how a side was built or recorded, and counts as "
                 "no change.\n");
    if (end < table->listed.count)
        print(p, "\nAnd %s more; --limit shows them.\n",
              count_text((int64_t)(table->listed.count - end)).text);
}

/* Files of one name, as in main/profile.hearth and branch/profile.hearth, need their folders. */
static void print_side_name(struct printer *p, enum side_index index)
{
    const char *const *paths = p->report->paths;
    bool is_ambiguous = strcmp(paths[BASE], paths[NEW]) != 0 &&
                        strcmp(input_name(paths[BASE]).text, input_name(paths[NEW]).text) == 0;
    print_name(p,
               is_ambiguous && !is_url(paths[index]) ? paths[index] : input_name(paths[index]).text,
               false);
}

/* A range may be open, or reach beyond the recording. Idle time at its end is part of it. */
static int64_t range_end(const struct side *side)
{
    int64_t duration = profile_fact_number(side->tree.profile, FACT_DURATION_NS, 0);
    return MIN(side->selection.to, MAX(duration, side->last_time));
}

static void print_side(struct printer *p, enum side_index index)
{
    const struct comparison *c = p->comparison;
    const struct side *side = &c->sides[index];
    print(p, "%s%s ", p->is_markdown ? "- " : "",
          index == BASE    ? "Base:"
          : p->is_markdown ? "New:"
                           : "New: ");
    print_side_name(p, index);
    if (side->selection.timed)
        print(p, " from %.3f to %.3f s", (double)side->selection.from / 1e9,
              (double)range_end(side) / 1e9);
    print(p, ", ");
    if (c->unit && strcmp(c->unit, UNIT_NANOSECONDS) == 0)
        print(p, "%s of ", duration_text(c->noise.whole[index].weight).text);
    print_name(p, side->selection.event, false);
    if (side->is_counted && !side->tree.spans.states)
        print(p, ", %s samples", count_text(side->tree.total.samples).text);
    print(p, "\n");
}

static void print_conclusion(struct printer *p)
{
    const struct changes *changes = &p->report->table->changes;
    const struct comparison *c = p->comparison;
    bool by_share = c->noise.measure == BY_SHARE;
    if (!c->noise.is_known)
        return;
    if (changes->changed) {
        print(p, "\n%s of %s %ss changed by more than the noise%s.\n",
              count_text((int64_t)changes->changed).text,
              count_text((int64_t)changes->rows.count).text, row_noun(p),
              by_share ? ", in points of share" : "");
        return;
    }
    print(p, "\nNo %s changed by more than the noise.\n", row_noun(p));
    if (changes->noisiest)
        print(p,
              "A difference of up to %s%s in a %s's self could hide in it; more samples "
              "narrow that.\n",
              delta_text(c, changes->noisiest->self.noise).text, by_share ? " points" : "",
              row_noun(p));
}

static void print_regressions(struct printer *p)
{
    const struct diff_report *report = p->report;
    const char *bold = p->is_markdown ? "**" : "";
    size_t count = 0;
    vec_each(row, &report->table->changes.rows) {
        if (!is_regression(report, row))
            continue;
        if (!count++)
            print(p, "\n%sFailed:%s self share grew by more than %g points%s in\n", bold, bold,
                  report->limit, p->comparison->noise.is_known ? " beyond the noise" : "");
        print(p, "- ");
        print_name(p, row_name(p, row), false);
        print(p, ", by %.1f\n", 100 * row->self_growth);
    }
    if (report->has_limit && !count)
        print(p, "\n%sPassed:%s no self share grew by more than %g points%s.\n", bold, bold,
              report->limit, p->comparison->noise.is_known ? " beyond the noise" : "");
}

static void write_json(const struct diff_report *report, struct sink *out)
{
    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    diff_table_write_members(report->table, &json);
    if (report->has_limit) {
        jw_double(&json, "fail_above", report->limit);
        jw_array(&json, "regressions");
        vec_each(row, &report->table->changes.rows)
            if (is_regression(report, row))
                diff_table_write_row(report->table, &json, row);
        jw_end_array(&json);
    }
    jw_end_object(&json);
    sink_char(out, '\n');
}

bool diff_report_write(const void *subject, struct sink *out, struct error *err)
{
    const struct diff_report *report = subject;
    if (report->format == DIFF_JSON) {
        write_json(report, out);
        return sink_finish(out, err);
    }
    struct printer p = { report, &report->table->comparison, report->format == DIFF_MARKDOWN };
    print_side(&p, BASE);
    print_side(&p, NEW);
    print_conclusion(&p);
    print_rows(&p);
    vec_each(note, &report->table->changes.notes)
        print(&p, "\n%s%s\n", p.is_markdown ? "> " : "Note: ", note->text);
    print_regressions(&p);
    SCOPED(buffer_free) struct buffer text = p.text;
    if (text.failed)
        return error_no_memory(err);
    sink_write(out, text.data, text.size);
    return sink_finish(out, err);
}
