/* The stub that a signal handler returns to, known by its instructions. glibc on x86-64 gives it
 * CFI; musl, Go and the AArch64 vDSO give it none, or CFI that restores too little. */
#pragma once

#include "collector/unwind/trace.h"

/* The rule that resumes the interrupted code, or NULL if no such stub begins at `pc`. */
const struct rule *signal_frame_rule(const struct code_reader *code, uint64_t pc,
                                     struct interner *pool);
