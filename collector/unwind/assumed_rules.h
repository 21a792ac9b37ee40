/* Rules for code that has no unwind tables but follows a known convention. */
#pragma once

#include "collector/unwind/code_analysis.h"

/* For code that keeps a frame pointer, as most JIT code does. */
void draft_frame_pointer(struct rule_draft *draft, const struct arch *arch);
const struct rule *rule_frame_pointer(struct interner *pool, const struct arch *arch);
/* For a stub that is in a call, with a frame of this size that has the return address on top. */
const struct rule *rule_fixed_frame(struct interner *pool, const struct arch *arch, int32_t size);
/* For a leaf that has pushed nothing, on a machine whose calls push the return address. */
const struct rule *rule_frameless(struct interner *pool, const struct arch *arch);
