/* Rules for code that has no unwind tables but follows a known convention. */
#pragma once

#include "collector/unwind/trace.h"

/* For code that keeps a frame pointer, as JIT compilers' does. */
void draft_frame_pointer(struct rule_draft *draft, const struct arch *arch);
const struct rule *rule_frame_pointer(struct interner *pool, const struct arch *arch);
/* For a stub that is in a call, with a frame of this size that has the return address on top. */
const struct rule *rule_fixed_frame(struct interner *pool, const struct arch *arch, int32_t size);
/* For a leaf that has pushed nothing, on a machine whose calls push the return address. */
const struct rule *rule_frameless(struct interner *pool, const struct arch *arch);

/* V8's builtins have a frame pointer wherever they call, but often run without a frame, and leave
 * by a jump or by taking down their caller's frame too. So only the way in tells the rule. */
const struct rule *rule_in_v8_builtin(const struct code_reader *code, uint64_t start, uint64_t end,
                                      uint64_t pc, bool is_return_address, struct interner *pool);
