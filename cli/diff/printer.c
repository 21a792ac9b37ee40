#include "cli/diff/printer.h"

#include <math.h>
#include <stdarg.h>

/* In Markdown it is a code span, where nothing is markup, a link or a mention. Its fence is longer
 * than any run of backticks in it, and in a table a bar would still end the cell. */
void print_name(struct printer *p, const char *name, bool in_cell)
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

const char *row_name(const struct printer *p, const struct function_change *row)
{
    return changes_are_of_label(p->changes) && !row->match->name[0] ? NO_LABEL_NAME
                                                                    : row->match->name;
}

struct short_text cell(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct short_text quantity_text(const char *unit, double amount)
{
    if (strcmp(unit, UNIT_NANOSECONDS) == 0)
        return duration_text(amount);
    if (amount >= 1e18)
        return cell("%.4g", amount);
    if (strcmp(unit, "bytes") == 0)
        return size_text((uint64_t)llround(amount));
    return amount >= 1000 ? count_text(llround(amount)) : cell("%.4g", amount);
}

struct short_text delta_text(const struct comparison *c, double size)
{
    if (c->noise.measure == BY_WEIGHT)
        return quantity_text(c->unit, size);
    return cell("%.*f", size < 0.001 ? 2 : 1, 100 * size);
}

void fill_change_cells(const struct comparison *c, const struct change *change,
                       struct short_text *cells)
{
    for (int side = 0; side < SIDES; side++)
        cells[side] = c->noise.measure == BY_WEIGHT ? quantity_text(c->unit, change->value[side])
                                                    : percent_text(change->value[side]);
    cells[2] =
        change->verdict == VERDICT_SAME
            ? cell("same")
            : cell("%c%s%s", change->delta > 0 ? '+' : '-', delta_text(c, fabs(change->delta)).text,
                   change->verdict == VERDICT_UNCLEAR ? "?" : "");
    cells[3] = c->noise.is_known ? delta_text(c, change->noise) : cell("?");
}

/* Cells hold only narrow characters. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text += MAX(utf8_length(text), (size_t)1))
        width++;
    return width;
}

static void print_row(struct printer *p, const struct number_table *table, size_t row,
                      const int *widths)
{
    struct short_text cells[MAX_CELLS];
    table->fill(table->context, row, cells);
    for (size_t i = 0; i < table->columns; i++) {
        bool ends_group = i % 4 == 3 || i + 1 == table->columns;
        if (p->is_markdown)
            print(p, "| %s ", cells[i].text);
        else
            print(p, "%*s%s%s", widths[i] - width_of(cells[i].text), "", cells[i].text,
                  ends_group ? "    " : "  ");
    }
    print(p, "%s", p->is_markdown ? "| " : "");
    table->print_text(p, table->context, row);
    print(p, "%s\n", p->is_markdown ? " |" : "");
    for (size_t i = 0; !row && p->is_markdown && i <= table->columns; i++)
        print(p, "%s", i < table->columns ? "| --: " : "| --- |\n");
}

void print_table(struct printer *p, const struct number_table *table)
{
    int widths[MAX_CELLS] = { 0 };
    for (size_t row = 0; row < table->rows; row++) {
        struct short_text cells[MAX_CELLS];
        table->fill(table->context, row, cells);
        for (size_t i = 0; i < table->columns; i++)
            widths[i] = MAX(widths[i], width_of(cells[i].text));
    }
    print(p, "\n");
    for (size_t row = 0; row < table->rows; row++)
        print_row(p, table, row, widths);
}
