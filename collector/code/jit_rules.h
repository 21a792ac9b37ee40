/* Unwind rules for generated code, which has no tables: from the runtime's convention, and from the
 * instructions in the live process wherever the convention may not hold. */
#pragma once

#include "collector/code/jit_process.h"
#include "collector/unwind/trace.h"

enum { CODE_PRINT_SIZE = 32 };

struct code_range {
    uint64_t start, end;
};

/* Zero-initialise all but the first three. */
struct jit_rules {
    const struct jit_process *process;
    struct interner *pool;
    const struct arch *arch;
    uint32_t tid;                      /* of the sample in hand */
    const struct rule *python_calling; /* all of Python's trampolines are copies of one */
    struct code_range interpreter;     /* as much of a JVM's as has been seen */
};

/* Whether it is a JVM that is known to use the frame pointer for data in the code it compiles. */
bool jit_lacks_frame_pointers(const struct jit_process *process, const struct arch *arch);

/* `builtin` is empty unless the code is one of V8's builtins. */
const struct rule *jit_rule_at(struct jit_rules *rules, uint64_t pc, bool is_return_address,
                               struct code_range builtin);
/* Whether the process's code at `pc` can be read, and comes just after a call. */
bool jit_follows_call(const struct jit_rules *rules, uint64_t pc);
/* False if the process has gone, or keeps its memory from hearth. */
bool jit_read_code(const struct jit_rules *rules, uint64_t address, uint8_t bytes[CODE_PRINT_SIZE]);
