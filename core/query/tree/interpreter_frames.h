/* Hides an interpreter's own frames in stacks that have script functions, so that a script function
 * calls the next directly and has its own self time. The profile keeps those frames.
 *
 * Below a script function, the runtime judges each of its frames, and all other code stays. Above
 * the outermost, the frames that only start the thread and the runtime go too. */
#pragma once

#include "core/profile/profile.h"

/* Both are by stack. Zero-initialised, it hides nothing. */
struct shown_stacks {
    stack_id *caller; /* the nearest one above that is shown, or 0 */
    stack_id *leaf;   /* the stack itself, or the nearest above it that is shown */
};

bool profile_has_script_functions(const struct profile *profile);
/* Whether the location is a script function, or a marker that stands for some. */
bool location_is_script(const struct profile *profile, location_id location);

/* Returns false if memory runs out. */
bool shown_stacks_build(struct shown_stacks *shown, const struct profile *profile) MUST_CHECK;
void shown_stacks_free(struct shown_stacks *shown);

static inline stack_id shown_caller(const struct shown_stacks *shown, const struct profile *profile,
                                    stack_id stack)
{
    return shown->caller ? shown->caller[stack] : profile->stacks.items[stack].caller;
}

static inline stack_id shown_leaf(const struct shown_stacks *shown, stack_id stack)
{
    return shown->leaf ? shown->leaf[stack] : stack;
}
