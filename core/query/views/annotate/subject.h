/* Chooses the function to annotate. */
#pragma once

#include "core/profile/code_index.h"
#include "core/query/views/annotate/stack_sums.h"

/* Set the first four fields, and zero the rest. */
struct subject {
    const struct profile *profile;
    const struct event *event;
    const struct code_index *code;
    bool no_inline;

    function_id function;
    size_t namesakes; /* the number of sampled functions that `ref` matches */
};

/* `ref` is as in function_ref.h, and the heaviest function that it matches is chosen. If it is
 * NULL, this chooses the function with the most self weight, preferring those with embedded code. A
 * wait then counts for the innermost frame that has source, or else code. */
bool subject_choose(struct subject *subject, const struct stack_sums *sums, const char *ref,
                    struct error *err) MUST_CHECK;
