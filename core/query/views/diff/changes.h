/* The change in every function that either side sampled, with verdicts, in ranked order. */
#pragma once

#include "core/query/views/diff/comparison.h"
#include "core/query/views/diff/function_change.h"
#include "core/query/views/diff/notes.h"
#include "core/query/views/diff/whole.h"

/* Zero-initialise it. It borrows from the comparison, and may not be moved. */
struct changes {
    const struct comparison *comparison;
    function_changes rows; /* the most important first */
    size_t changed;        /* rows for which function_has_changed */
    /* The row with the most noise among those whose self is within the noise, or NULL. */
    const struct function_change *noisiest;
    struct whole whole;
    struct diff_note obstacle; /* see obstacles.h */
    diff_notes notes;

    /* If a label column is set before building, each row is a value of that label instead of a
     * function. Its match has only a name, which is the value, and its self is its total. */
    struct label_grouping labels;
    VEC(struct match) label_values;
    VEC(struct sample_sums) label_sums[SIDES];
};

/* Also sets the chances in the comparison's noise model. Fails with EINVAL if neither side has the
 * label, or if it has too many values. */
bool changes_build(struct changes *changes, struct comparison *comparison, struct error *err)
    MUST_CHECK;

static inline bool changes_are_of_label(const struct changes *changes)
{
    return changes->labels.columns.count > 0;
}

void changes_free(struct changes *changes);

/* Returns "appeared", "vanished" or "both". */
const char *function_presence(const struct function_change *row);
