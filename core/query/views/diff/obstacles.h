/* Finds what makes a comparison unfit to show that nothing got worse. */
#pragma once

#include "core/query/views/diff/notes.h"

enum { MIN_SAMPLES_TO_JUDGE = 100 }; /* on each side */

/* Returns the first one, which names its cause and its fix, or a note with no text. */
struct diff_note find_obstacle(const struct comparison *comparison, const function_changes *rows);
