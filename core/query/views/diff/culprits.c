#include "core/query/views/diff/culprits.h"

#include <math.h>

enum { MAX_FUNCTIONS = 5, MAX_LINES_EACH = 3 };
/* Lines are listed until they explain this much of their function's change. */
static const double ENOUGH = 0.8;

/* Returns the line that moved furthest in that direction, or NULL. */
static struct line_change *largest_line(const struct function_lines *lines, enum extent extent,
                                        double sign)
{
    struct line_change *largest = NULL;
    vec_each(line, &lines->rows) {
        double moved = sign * line->changes[extent].delta;
        if ((line->lines[BASE].number || line->lines[NEW].number) &&
            moved > (largest ? sign * largest->changes[extent].delta : 0))
            largest = line;
    }
    return largest;
}

static bool add_lines_of(culprits *found, const struct function_change *row,
                         const struct function_lines *lines)
{
    enum extent extent = is_change(row->self.verdict) ? EXTENT_SELF : EXTENT_TOTAL;
    double delta = extent == EXTENT_SELF ? row->self.delta : row->total.delta, explained = 0;
    for (int count = 0; count < MAX_LINES_EACH && explained < ENOUGH; count++) {
        struct line_change *line = largest_line(lines, extent, copysign(1, delta));
        if (!line || (count && !is_change(line->changes[extent].verdict)))
            return true;
        struct culprit culprit = { .function = row, .extent = extent, .line = *line };
        culprit.file = lines->files[culprit_side(&culprit)];
        if (!vec_push(found, culprit))
            return false;
        explained += line->changes[extent].delta / delta;
        line->changes[extent].delta = 0;
    }
    return true;
}

bool culprits_find(culprits *found, const struct changes *changes, struct error *err)
{
    const struct comparison *c = changes->comparison;
    SCOPED(line_trees_free) struct line_trees trees = { 0 };
    if (!changes->changed || changes_are_of_label(changes))
        return true;
    if (!line_trees_build(&trees, c, err))
        return false;
    for (size_t i = 0; i < MIN(changes->changed, (size_t)MAX_FUNCTIONS); i++) {
        const struct function_change *row = &changes->rows.items[i];
        SCOPED(function_lines_free) struct function_lines lines = { 0 };
        if (row->is_displaced || row->is_inherited)
            continue;
        if (!function_lines_build(&lines, c, &trees, row->match) ||
            !add_lines_of(found, row, &lines))
            return error_no_memory(err);
    }
    return true;
}
