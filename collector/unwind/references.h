/* What machine code says about other code: whom it calls, where functions begin, and where a new
 * thread does. These search the bytes, and so work without a decoder or symbols. */
#pragma once

#include "collector/unwind/trace.h"

/* The target of the direct call that returns to `pc`, or 0. */
uint64_t call_target_before(const struct code_reader *code, uint64_t pc);

/* The return address of a direct call to `target` that lies between `start` and `end`, or 0. Of
 * several, it is the last at or before `near`, or else the first. */
uint64_t find_call_to(const struct code_reader *code, uint64_t start, uint64_t end, uint64_t target,
                      uint64_t near);

/* Adds the addresses from `start` to `end` that the code there calls or takes as pointers, which
 * are the entries of functions. They stay sorted. Returns false when memory runs out. */
bool add_referenced_functions(u64_vec *entries, const struct code_reader *code, uint64_t start,
                              uint64_t end) MUST_CHECK;

/* Whether `pc` is where a thread's first function returns to in a wrapper of the clone system call
 * such as musl's: the child calls through a register, and then exits. */
bool is_clone_return(const struct code_reader *code, uint64_t pc);
