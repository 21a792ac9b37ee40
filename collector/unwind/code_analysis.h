/* Infers rules for code without unwind tables, by following its instructions and adding up what
 * they do to the stack pointer. Trusting the frame pointer instead would silently skip frames
 * wherever the code does not keep one. Each function returns NULL if it cannot determine a rule. */
#pragma once

#include "collector/unwind/rule.h"

struct code_reader {
    const struct arch *arch;
    const void *context;
    size_t (*read)(const void *context, uint64_t address, void *bytes, size_t size);
};

enum analysis_start {
    ANALYZE_INTERRUPTED,
    ANALYZE_AFTER_CALL,
    /* Interrupted in JIT code: only a prologue or epilogue within a few instructions counts. */
    ANALYZE_JIT,
};

/* Follows the code from `pc` to a return. */
const struct rule *analyze_to_return(const struct code_reader *code, uint64_t pc,
                                     enum analysis_start start, struct interner *pool);
/* Follows the code from the function's entry to `pc`, for functions that never return. */
const struct rule *analyze_from_entry(const struct code_reader *code, uint64_t entry, uint64_t end,
                                      uint64_t pc, struct interner *pool);

/* The same, but only for a function that still has the return address that it was entered with.
 * `is_replaced` is set if it has popped or overwritten that address. */
const struct rule *analyze_return_address(const struct code_reader *code, uint64_t entry,
                                          uint64_t end, uint64_t pc, bool *is_replaced,
                                          struct interner *pool);

enum ending {
    ENDING_MAY_RETURN,
    ENDING_NEVER_RETURNS,
    ENDING_HALTS, /* at a hlt instruction, which no compiler emits */
};

/* Returns how a short piece of code from `pc` ends, in the function from `start` to `end`. */
enum ending analyze_ending(const struct code_reader *code, uint64_t start, uint64_t end,
                           uint64_t pc);
/* Reads the instructions from `*checked` up to `pc` in order, and advances it past them. Returns
 * true, and stops there, at one that changes the stack pointer or the word that it points at. */
bool changes_stack_before(const struct code_reader *code, uint64_t *checked, uint64_t pc);
/* Returns false if a jump, return or trap is between the two, or the entry of a function that the
 * code calls. */
bool runs_straight_to(const struct code_reader *code, uint64_t start, uint64_t pc);

/* Returns false for a return address that a signal or a coroutine library put on the stack. */
bool follows_call(const struct code_reader *code, uint64_t pc);
