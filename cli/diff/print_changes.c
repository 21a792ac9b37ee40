#include "cli/diff/print_changes.h"

#include "core/base/io.h"

#include <math.h>

static struct short_text relative_text(const struct change *change, double size)
{
    double percent = 100 * size / change->value[BASE];
    return cell("%.*f%%", percent < 0.1 ? 2 : percent < 100, percent);
}

static void print_verdict(struct printer *p)
{
    const struct whole *whole = &p->changes->whole;
    const struct change *change = &whole->decisive->change;
    enum whole_measure measure = whole->decisive - whole->measures;
    bool is_time = p->comparison->noise.depends_on_speed, grew = change->delta > 0;
    const char *noun = measure == WHOLE_WALL_TIME  ? "wall time"
                       : measure == WHOLE_CPU_TIME ? "CPU time"
                                                   : NULL;
    if (change->verdict == VERDICT_SAME)
        print(p, "\n%sThe whole did not change by more than the noise,%s which is %s of its ",
              bold(p), bold(p), relative_text(change, change->noise).text);
    else
        print(p, "\n%sThe new side %s:%s it has %s %s ", bold(p),
              change->verdict == VERDICT_UNKNOWN ? "differs"
              : is_time                          ? grew ? "is slower" : "is faster"
              : grew                             ? "costs more"
                                                 : "costs less",
              bold(p), relative_text(change, fabs(change->delta)).text, grew ? "more" : "less");
    if (noun)
        print(p, "%s", noun);
    else
        print_name(p, whole_measure_title(measure, p->comparison), false);
    if (is_change(change->verdict))
        print(p, ", give or take %s", relative_text(change, change->noise).text);
    print(p, ".\n");
}

struct whole_rows {
    const struct printer *printer;
    enum whole_measure measures[WHOLE_MEASURES];
};

static void fill_whole(const void *context, size_t row, struct short_text *cells)
{
    static const char *const titles[] = { "Base", "New", "Change", "Verdict" };
    const struct whole_rows *rows = context;
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        cells[i] = cell("%s", titles[i]);
    if (!row)
        return;
    enum whole_measure measure = rows->measures[row - 1];
    const struct whole_change *own = &rows->printer->changes->whole.measures[measure];
    const struct change *change = &own->change;
    const char *unit = whole_measure_unit(measure, rows->printer->comparison);
    for (int side = 0; side < SIDES; side++) {
        cells[side] = quantity_text(unit, change->value[side]);
        if (own->has_margins)
            cells[side] =
                cell("%s ± %s", cells[side].text, quantity_text(unit, own->margins[side]).text);
    }
    cells[2] = cell("%c%s", change->delta < 0 ? '-' : '+',
                    relative_text(change, fabs(change->delta)).text);
    if (change->verdict != VERDICT_UNKNOWN)
        cells[2] = cell("%s ± %s", cells[2].text, relative_text(change, change->noise).text);
    cells[3] = cell("%s", change->verdict == VERDICT_UNKNOWN ? "?" : verdict_name(change->verdict));
}

static void print_measure(struct printer *p, const void *context, size_t row)
{
    const struct whole_rows *rows = context;
    if (!row)
        print(p, "%s", noise_is_measured(&p->comparison->noise) ? "Mean of a run" : "Measure");
    else if (rows->measures[row - 1] == WHOLE_EVENT)
        print_name(p, whole_measure_title(WHOLE_EVENT, p->comparison), true);
    else
        print(p, "%s", whole_measure_title(rows->measures[row - 1], p->comparison));
}

void print_whole(struct printer *p)
{
    const struct whole *whole = &p->changes->whole;
    if (!whole->decisive)
        return;
    print_verdict(p);
    struct whole_rows rows = { p };
    size_t count = 0;
    for (enum whole_measure measure = 0; measure < WHOLE_MEASURES; measure++)
        if (whole->measures[measure].is_known)
            rows.measures[count++] = measure;
    print_table(p, &(struct number_table){ .rows = count + 1,
                                           .columns = 4,
                                           .fill = fill_whole,
                                           .print_text = print_measure,
                                           .context = &rows });
    if (noise_is_measured(&p->comparison->noise))
        print(p, "\nEach ± is a %g%% confidence interval.\n", 100 * (1 - FALSE_ALARM_CHANCE));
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
        return warnings[row->warning];
    if (row->is_displaced)
        return "only because others changed";
    if (strcmp(function_presence(row), "both") != 0)
        return function_presence(row);
    return row->is_inherited ? "through a callee" : "";
}

static const struct function_change *listed_row(const struct diff_table *table, size_t row)
{
    return table->listed.items[table->paging.offset + row - 1];
}

static void fill_function(const void *context, size_t row, struct short_text *cells)
{
    static const char *const titles[MAX_CELLS] = { "Base self",  "New self",  "Change", "Noise",
                                                   "Base total", "New total", "Change", "Noise" };
    const struct diff_table *table = context;
    for (size_t i = 0; !row && i < MAX_CELLS; i++)
        cells[i] = cell("%s", titles[i]);
    if (row) {
        fill_change_cells(&table->comparison, &listed_row(table, row)->self, cells);
        fill_change_cells(&table->comparison, &listed_row(table, row)->total, cells + 4);
    }
}

static void print_function(struct printer *p, const void *context, size_t index)
{
    if (!index && changes_are_of_label(p->changes))
        print_name(p, label_column_key(&p->changes->labels.columns, 0), true);
    else if (!index)
        print(p, "Function");
    if (!index)
        return;
    const struct function_change *row = listed_row(context, index);
    const struct matching *matching = &p->comparison->matching;
    print_name(p, row_name(p, row), true);
    if (!row->match->is_pool && (match_has_module(matching, row->match, BASE) ||
                                 match_has_module(matching, row->match, NEW))) {
        print(p, " in ");
        print_name(p, diff_table_module(context, row), true);
    }
    if (remark_on(row)[0])
        print(p, " (%s)", remark_on(row));
}

static void print_count(struct printer *p)
{
    const struct changes *changes = p->changes;
    const struct comparison *c = p->comparison;
    const char *noun = changes_are_of_label(changes) ? "value" : "function";
    bool by_share = c->noise.measure == BY_SHARE;
    if (changes->changed) {
        print(p, "\n%s of %s %ss changed by more than the noise%s.\n",
              count_text((int64_t)changes->changed).text,
              count_text((int64_t)changes->rows.count).text, noun,
              by_share ? ", in points of share" : "");
        return;
    }
    print(p, "\nNo %s changed by more than the noise.\n", noun);
    if (changes->noisiest)
        print(p,
              "A difference of up to %s%s in a %s's self could hide in it; more %s narrow that.\n",
              delta_text(c, changes->noisiest->self.noise).text, by_share ? " points" : "", noun,
              by_share ? "samples" : "runs");
}

void print_functions(struct printer *p, const struct diff_table *table)
{
    size_t first = table->paging.offset, end = paging_end(table->paging, table->listed.count);
    if (p->comparison->noise.is_known)
        print_count(p);
    if (first >= end)
        return;
    print_table(p, &(struct number_table){ .rows = end - first + 1,
                                           .columns = MAX_CELLS,
                                           .fill = fill_function,
                                           .print_text = print_function,
                                           .context = table });
    bool has_warnings = false;
    for (size_t i = first; i < end; i++)
        has_warnings |= table->listed.items[i]->warning != WARNING_NONE;
    if (has_warnings)
        print(p, "\nWhat is unclear may come from how a side was built or recorded, and counts as "
                 "no change.\n");
    if (end < table->listed.count)
        print(p, "\nAnd %s more; --limit shows them.\n",
              count_text((int64_t)(table->listed.count - end)).text);
}

struct line_rows {
    const struct comparison *comparison;
    const struct culprit *culprits;
};

static void fill_line(const void *context, size_t row, struct short_text *cells)
{
    static const char *const titles[] = { "Base", "New", "Change", "Noise" };
    const struct line_rows *rows = context;
    for (size_t i = 0; !row && i < COUNT_OF(titles); i++)
        cells[i] = cell("%s", titles[i]);
    if (!row)
        return;
    const struct culprit *culprit = &rows->culprits[row - 1];
    struct change change = culprit->line.changes[culprit->extent];
    /* Its function has changed, so the line's part in that is worth showing in any case. */
    change.verdict = change.delta > 0 ? VERDICT_GREW : VERDICT_SHRANK;
    fill_change_cells(rows->comparison, &change, cells);
}

static void print_line_text(struct printer *p, const void *context, size_t row)
{
    enum { MAX_SHOWN = 70 };
    if (!row) {
        print(p, "Line that accounts for most of it");
        return;
    }
    const struct culprit *culprit = &((const struct line_rows *)context)->culprits[row - 1];
    struct source_line line = culprit->line.lines[culprit_side(culprit)];
    char place[300];
    snprintf(place, sizeof place, "%.250s:%u", path_basename(culprit->file), line.number);
    print_name(p, place, true);
    print(p, " in ");
    print_name(p, row_name(p, culprit->function), true);
    if (culprit->extent == EXTENT_TOTAL)
        print(p, ", with its calls");
    size_t indent = line.text ? strspn(line.text, " \t") : 0;
    SCOPED(buffer_free) struct buffer whole = { 0 };
    SCOPED(buffer_free) struct buffer shown = { 0 };
    for (size_t i = indent; i < line.length && line.text[i] != '\r'; i++)
        buffer_add(&whole, line.text[i] == '\t' ? " " : &line.text[i], 1);
    add_printable(&shown, buffer_text(&whole), MAX_SHOWN);
    p->text.failed |= whole.failed || shown.failed;
    print(p, "%s", shown.size ? ": " : "");
    print_name(p, buffer_text(&shown), true);
}

void print_lines(struct printer *p, const culprits *lines)
{
    struct line_rows rows = { p->comparison, lines->items };
    if (lines->count)
        print_table(p, &(struct number_table){ .rows = lines->count + 1,
                                               .columns = 4,
                                               .fill = fill_line,
                                               .print_text = print_line_text,
                                               .context = &rows });
}
