/* The selected samples, summed on the profile's own stacks. */
#pragma once

#include "core/query/select/spans.h"

/* Zero-initialise it. Both are by stack. */
struct stack_sums {
    struct amount *own;
    struct amount *total; /* including callees, so [0] is the whole selection */
};

/* Returns false if memory runs out. */
bool stack_sums_build(struct stack_sums *sums, const struct profile *profile,
                      const struct selection *selection, const struct spans *spans,
                      bool shows_interpreter) MUST_CHECK;
void stack_sums_free(struct stack_sums *sums);

/* Called on entering and on leaving each selected stack that ends in a wanted location, in the
 * order of a depth-first walk. */
typedef void stack_visitor(void *context, stack_id stack, bool entering);
bool stack_sums_walk(const struct stack_sums *sums, const struct profile *profile,
                     const struct map *wanted_locations, stack_visitor *visit, void *context)
    MUST_CHECK;
