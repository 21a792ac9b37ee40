/* Finds call targets, function entries and the start of a new thread in machine code. These
 * functions search the bytes, so they work without a decoder or symbols. */
#pragma once

#include "collector/unwind/code_analysis.h"

/* Returns the target of the direct call that returns to `pc`, or 0. */
uint64_t call_target_before(const struct code_reader *code, uint64_t pc);

/* Returns the return address of a direct call to `target` between `start` and `end`, or 0. If there
 * are several, it is the last one at or before `near`, or else the first. */
uint64_t find_call_to(const struct code_reader *code, uint64_t start, uint64_t end, uint64_t target,
                      uint64_t near);

/* Adds the addresses from `start` to `end` that the code there calls or takes as pointers, which
 * are the entries of functions. They stay sorted. Returns false when memory runs out. */
bool add_referenced_functions(u64_vec *entries, const struct code_reader *code, uint64_t start,
                              uint64_t end) MUST_CHECK;

/* Returns whether `pc` is the return address of a thread's first function in a wrapper of the clone
 * system call such as musl's, where the child calls through a register and then exits. */
bool is_clone_return(const struct code_reader *code, uint64_t pc);
