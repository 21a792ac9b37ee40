/* Makes the `name` of each function differ from all others, so that no printer has to.
 *
 * A function shows its plain name unless another has the same one. Then it gains only the parts
 * that tell the two apart, as in func(int), main [cc1plus] or helper [a.c]. Code that was folded
 * always says so: parse [folded with render]. */
#pragma once

#include "core/profile/profile.h"

/* Call it once a profile has been loaded or put together, and again after adding functions. Copies
 * keep the names of their source. It also builds the process tree. False when memory runs out; the
 * profile is then still valid. */
bool profile_set_display_names(struct profile *profile) MUST_CHECK;

/* Goes back to plain names, and removes the display names from the end of the strings, whose ids a
 * growing file is about to use. Their text stays valid. */
void profile_clear_display_names(struct profile *profile);
