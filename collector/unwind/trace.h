/* Rules for code without unwind tables, found by following its instructions and adding up what
 * they do to the stack pointer. Trusting the frame pointer instead would silently skip frames
 * wherever the code does not keep one. Each function gives NULL where it cannot tell. */
#pragma once

#include "collector/unwind/rule.h"

struct code_reader {
    const struct arch *arch;
    const void *context;
    size_t (*read)(const void *context, uint64_t address, void *bytes, size_t size);
};

enum trace_start {
    TRACE_INTERRUPTED,
    TRACE_RETURNED_TO,
    /* Interrupted in JIT code: only a prologue or epilogue within a few instructions counts. */
    TRACE_GENERATED,
};

/* From `pc` onward to a return. */
const struct rule *trace_to_return(const struct code_reader *code, uint64_t pc,
                                   enum trace_start start, struct interner *pool);
/* From the function's entry to `pc`, for functions that never return. */
const struct rule *trace_from_entry(const struct code_reader *code, uint64_t entry, uint64_t end,
                                    uint64_t pc, struct interner *pool);

/* The same, but only for a function that still has the return address that it was entered with.
 * `is_replaced` tells whether it has popped or overwritten that. */
const struct rule *trace_return_address(const struct code_reader *code, uint64_t entry,
                                        uint64_t end, uint64_t pc, bool *is_replaced,
                                        struct interner *pool);

enum ending {
    ENDING_MAY_RETURN,
    ENDING_NEVER_RETURNS,
    ENDING_HALTS, /* at a hlt instruction, which no compiler emits */
};

/* What becomes of a short piece of code from `pc` on, in the function from `start` to `end`. */
enum ending trace_ending(const struct code_reader *code, uint64_t start, uint64_t end, uint64_t pc);
/* Reads the instructions from `*checked` up to `pc` in order, and advances it past them. Returns
 * true, and stops there, at one that changes the stack pointer or the word that it points at. */
bool changes_stack_before(const struct code_reader *code, uint64_t *checked, uint64_t pc);
/* False if a jump, return or trap lies between the two. */
bool runs_straight_to(const struct code_reader *code, uint64_t start, uint64_t pc);

/* False for a return address that a signal or a coroutine library put on the stack. */
bool follows_call(const struct code_reader *code, uint64_t pc);
