/* Recognises, by its instructions, the stub that a signal handler returns to. glibc on x86-64 has
 * CFI for it. musl, some runtimes and the AArch64 vDSO have none, or CFI that restores too
 * little. */
#pragma once

#include "collector/unwind/code_analysis.h"

/* Returns the rule that resumes the interrupted code, or NULL if `pc` is not in such a stub. */
const struct rule *signal_frame_rule(const struct code_reader *code, uint64_t pc,
                                     struct interner *pool);
