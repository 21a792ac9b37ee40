/* Evaluates the DWARF expressions that CFI uses, in signal frames, PLT stubs, functions that
 * realign the stack, and hand-written assembly. */
#pragma once

#include "collector/unwind/machine_state.h"
#include "collector/unwind/rule.h"

enum evaluation { EVALUATED, NEEDS_MORE_STACK, NOT_EVALUABLE };

struct expression_inputs {
    const struct registers *registers;
    const struct stack_copy *stack;
    uint8_t word_size;
    uint64_t cfa;
};

enum evaluation expression_evaluate(const struct operation *operations, size_t count,
                                    const struct expression_inputs *inputs, uint64_t *result);
