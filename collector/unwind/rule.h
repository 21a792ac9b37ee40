/* A rule says how to recover the caller's registers at one address. It is computed once for each
 * address, and equal rules share one copy, so that unwinding touches little memory. The CFA
 * (canonical frame address) is the caller's stack pointer at the call. */
#pragma once

#include "collector/unwind/arch.h"
#include "core/base/interner.h"

enum rule_kind {
    RULE_NONE,     /* nothing is known */
    RULE_ROOT,     /* the outermost frame of its stack */
    RULE_EXACT,    /* from tables that the compiler wrote */
    RULE_INFERRED, /* from the instructions; trusted only if it leads to just after a call */
    RULE_ASSUMED,  /* from a runtime's convention */
};

enum rule_flag {
    RULE_SIGNAL_FRAME = 1, /* the caller was interrupted: it is not at a return address */
    RULE_FRAME_RECORD = 2, /* the frame pointer points at the caller's, then the return address */
    RULE_SIMPLE = 4,       /* the usual case: no expression, and only 8-byte slots to load */
    RULE_DISPROVED = 8,    /* with RULE_NONE: the return address is not where it should be */

    /* The rest are for a runtime that runs tasks on stacks of its own. */
    RULE_RECORD_ON_TOP = 16,  /* the frame's top is a frame record, once the prologue has run */
    RULE_CALLERS_RECORD = 32, /* the frame pointer points at the caller's frame record */
    RULE_SWITCHES_STACK = 64, /* the caller may be on another stack */
    RULE_ROOT_IF_TRUNCATED =
        128,             /* it begins that stack, so it is the root if no caller is found */
    RULE_CALLBACK = 256, /* it moves from C's stack back to a task's */
    RULE_TWO_RECORDS =
        512, /* the frame pointer points at a false record, which leads to the true */
    RULE_RECORD_BELOW_SP = 1024, /* it has a frame record, at an address that is not tracked */
};

enum recovery {
    SAVED_AT_OFFSET, /* in memory at CFA + offset */
    VALUE_AT_OFFSET, /* CFA + offset itself */
    IN_REGISTER,     /* the register numbered `offset` */
    SAVED_AT_EXPRESSION,
    VALUE_OF_EXPRESSION,
};

/* For an expression, `offset` is the index of its first operation. */
struct register_rule {
    uint8_t number, recovery;
    uint16_t operation_count;
    int32_t offset;
};

/* One DWARF expression operation. A branch's operand is the index of its target. */
struct operation {
    uint64_t code, operand, second_operand;
};

/* A register without a rule is unchanged. The operations follow the last register rule. */
struct rule {
    uint16_t kind, flags;
    uint16_t return_register, register_count;
    struct register_rule cfa; /* a register plus an offset, or VALUE_OF_EXPRESSION */
    struct register_rule registers[];
};

static inline const struct operation *rule_operations(const struct rule *rule)
{
    return (const struct operation *)(rule->registers + rule->register_count);
}

/* Returns whether the rule describes a function that has not touched the stack. */
static inline bool rule_is_for_entry(const struct rule *rule, const struct arch *arch)
{
    return !rule->cfa.operation_count && rule->cfa.number == arch->sp &&
           rule->cfa.offset <= arch->word_size;
}

extern const struct rule rule_none, rule_disproved, rule_root;

enum { MAX_OPERATIONS = 128 };

/* A rule under construction. */
struct rule_draft {
    uint16_t kind, flags, return_register, register_count, operation_count;
    struct register_rule cfa, registers[MAX_REGISTERS];
    struct operation operations[MAX_OPERATIONS];
};

static inline void draft_begin(struct rule_draft *draft, enum rule_kind kind,
                               const struct arch *arch, uint8_t cfa_register, int32_t cfa_offset)
{
    draft->kind = (uint16_t)kind;
    draft->return_register = arch->return_address;
    draft->flags = draft->register_count = draft->operation_count = 0;
    draft->cfa = (struct register_rule){ .number = cfa_register,
                                         .recovery = VALUE_AT_OFFSET,
                                         .offset = cfa_offset };
}

static inline void draft_register(struct rule_draft *draft, uint8_t number, enum recovery recovery,
                                  int32_t offset)
{
    draft->registers[draft->register_count++] =
        (struct register_rule){ .number = number, .recovery = recovery, .offset = offset };
}

/* Returns the shared copy, which lives as long as the pool, or rule_none if memory runs out. It
 * adds RULE_FRAME_RECORD and RULE_SIMPLE where they apply. */
const struct rule *rule_intern(struct interner *pool, const struct arch *arch,
                               const struct rule_draft *draft);
