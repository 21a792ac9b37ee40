/* The change in each source line of one function. */
#pragma once

#include "core/query/views/diff/comparison.h"

struct source_line {
    uint32_t number;  /* 0 if the side lacks the line */
    const char *text; /* NULL if it is not embedded; it has no terminator */
    size_t length;
};

/* A line's total is its self and its calls. In recursion, a sample counts for the innermost call.
 * If neither side has a number, the row holds the samples in unknown lines and in other files. */
struct line_change {
    struct source_line lines[SIDES];
    struct sample_sums sums[EXTENTS][SIDES];
    struct change changes[EXTENTS];
};

struct function_lines {
    const char *files[SIDES];     /* "" if unknown */
    VEC(struct line_change) rows; /* in the order of the source */
};

/* Zero-initialise it. It serves for any number of functions. */
struct line_trees {
    struct call_tree sides[SIDES];
};

/* Call these after changes_build. The results borrow from the comparison's profiles. */
bool line_trees_build(struct line_trees *trees, const struct comparison *comparison,
                      struct error *err) MUST_CHECK;
void line_trees_free(struct line_trees *trees);
/* Fills a zeroed struct. Returns false if memory runs out. */
bool function_lines_build(struct function_lines *lines, const struct comparison *comparison,
                          const struct line_trees *trees, const struct match *match) MUST_CHECK;
void function_lines_free(struct function_lines *lines);

void line_change_write(const struct line_change *row, const struct noise_model *model,
                       struct json_writer *json);
