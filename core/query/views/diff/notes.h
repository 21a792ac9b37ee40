/* Notes on how the two sides differ as a whole, which affect how far their changes can be trusted.
 */
#pragma once

#include "core/query/views/diff/comparison.h"
#include "core/query/views/diff/function_change.h"

struct diff_note {
    const char *kind;
    char text[400];
};

typedef VEC(struct diff_note) diff_notes;

struct diff_note diff_note_make(const char *kind, const char *format, ...) PRINTF_LIKE(2);
/* Returns the share of a side that is unnamed code which cannot be matched with the other's. */
double pooled_share(const struct comparison *comparison, const function_changes *rows, int side);

/* Returns false if memory runs out. */
bool diff_notes_build(diff_notes *notes, const struct comparison *comparison,
                      const function_changes *rows) MUST_CHECK;
