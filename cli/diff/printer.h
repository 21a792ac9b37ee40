/* Names, numbers and tables of a comparison, as plain text or as Markdown. */
#pragma once

#include "core/base/text.h"
#include "core/query/views/diff/changes.h"

enum { MAX_CELLS = 8 };

struct printer {
    const struct changes *changes;
    const struct comparison *comparison;
    bool is_markdown;
    struct buffer text;
};

#define print(p, ...) buffer_printf(&(p)->text, __VA_ARGS__)

/* Prints a user's text so that it stays text. */
void print_name(struct printer *p, const char *name, bool in_cell);
/* The function's name, or the label's value. */
const char *row_name(const struct printer *p, const struct function_change *row);

static inline const char *bold(const struct printer *p)
{
    return p->is_markdown ? "**" : "";
}

struct short_text cell(const char *format, ...) PRINTF_LIKE(1);
struct short_text quantity_text(const char *unit, double amount);
/* The size of a delta or of its noise, in the comparison's measure. */
struct short_text delta_text(const struct comparison *c, double size);
/* Fills four cells: the base, the new side, the change and the noise. */
void fill_change_cells(const struct comparison *c, const struct change *change,
                       struct short_text *cells);

/* A table whose columns are numbers, followed by one of free text. Row 0 is the heading. */
struct number_table {
    size_t rows, columns;
    void (*fill)(const void *context, size_t row, struct short_text *cells);
    void (*print_text)(struct printer *p, const void *context, size_t row);
    const void *context;
};

void print_table(struct printer *p, const struct number_table *table);
