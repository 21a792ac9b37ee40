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

/* False for a return address that a signal or a coroutine library put on the stack. */
bool follows_call(const struct code_reader *code, uint64_t pc);
