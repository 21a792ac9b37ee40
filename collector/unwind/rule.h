/* A rule says how to get from one place in the code to the caller's registers. It is worked out
 * once for each address, and equal rules share one copy, so that a walk touches little memory.
 * The CFA (canonical frame address) is the caller's stack pointer at the call. */
#pragma once

#include "collector/unwind/arch.h"
#include "core/base/interner.h"

enum rule_kind {
    RULE_NONE,  /* nothing is known */
    RULE_ROOT,  /* the outermost frame of its stack */
    RULE_EXACT, /* from tables that the compiler wrote */
};

enum rule_flag {
    RULE_SIGNAL_FRAME = 1, /* the caller was interrupted: it is not at a return address */
    RULE_FRAME_RECORD = 2, /* the frame pointer points at the caller's, then the return address */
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

extern const struct rule rule_none, rule_root;

enum { MAX_OPERATIONS = 128 };

/* A rule being put together. Zero-initialise it. */
struct rule_draft {
    uint16_t kind, flags, return_register, register_count, operation_count;
    struct register_rule cfa, registers[MAX_REGISTERS];
    struct operation operations[MAX_OPERATIONS];
};

static inline void draft_register(struct rule_draft *draft, uint8_t number, enum recovery recovery,
                                  int32_t offset)
{
    draft->registers[draft->register_count++] =
        (struct register_rule){ number, recovery, 0, offset };
}

/* The shared copy, which lives as long as the pool. It gains RULE_FRAME_RECORD if it has that
 * shape. When memory runs out, rule_none. */
const struct rule *rule_intern(struct interner *pool, const struct arch *arch,
                               const struct rule_draft *draft);
