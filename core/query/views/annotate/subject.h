/* Chooses the function to annotate. */
#pragma once

#include "core/profile/code_index.h"
#include "core/query/views/annotate/stack_sums.h"

/* With a line of 0, it is none. */
struct file_line {
    const char *file;
    size_t file_length;
    uint32_t line;
};

/* Set the first five fields, and zero the rest. */
struct subject {
    const struct profile *profile;
    const struct event *event;
    const struct code_index *code;
    bool no_inline;
    struct file_line line;

    function_id function;
    size_t namesakes; /* the number of sampled functions that `ref` matches */
};

/* `ref` is as in function_ref.h, and the heaviest function that it matches is chosen. If it is
 * NULL, this chooses the function with the most self weight, preferring those with embedded code. A
 * wait then counts for the innermost frame that has source, or else code. With a `line`, only
 * the weight on that line counts. */
bool subject_choose(struct subject *subject, const struct stack_sums *sums, const char *ref,
                    struct error *err) MUST_CHECK;
