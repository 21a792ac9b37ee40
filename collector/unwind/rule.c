#include "collector/unwind/rule.h"

#include <string.h>

const struct rule rule_none = { .kind = RULE_NONE }, rule_root = { .kind = RULE_ROOT };
const struct rule rule_disproved = { .kind = RULE_NONE, .flags = RULE_DISPROVED };

static bool saved_at_fp_plus(const struct rule_draft *draft, unsigned number, int32_t distance)
{
    for (size_t i = 0; i < draft->register_count; i++) {
        const struct register_rule *rule = &draft->registers[i];
        if (rule->number == number)
            return rule->recovery == SAVED_AT_OFFSET &&
                   (int64_t)draft->cfa.offset + rule->offset == distance;
    }
    return false;
}

static bool is_simple(const struct rule_draft *draft, const struct arch *arch)
{
    bool saves_return_address = false;
    for (size_t i = 0; i < draft->register_count; i++) {
        const struct register_rule *rule = &draft->registers[i];
        if (rule->recovery != SAVED_AT_OFFSET || rule->number == arch->sp)
            return false;
        saves_return_address |= rule->number == draft->return_register;
    }
    return saves_return_address && !draft->cfa.operation_count &&
           !(draft->flags & RULE_SIGNAL_FRAME) && arch->word_size == sizeof(uint64_t);
}

const struct rule *rule_intern(struct interner *pool, const struct arch *arch,
                               const struct rule_draft *draft)
{
    struct rule head = { .kind = draft->kind,
                         .flags = draft->flags,
                         .return_register = draft->return_register,
                         .register_count = draft->register_count,
                         .cfa = draft->cfa };
    if (draft->cfa.recovery != VALUE_OF_EXPRESSION && draft->cfa.number == arch->fp &&
        saved_at_fp_plus(draft, arch->fp, 0) &&
        saved_at_fp_plus(draft, draft->return_register, arch->word_size))
        head.flags |= RULE_FRAME_RECORD;
    if (is_simple(draft, arch))
        head.flags |= RULE_SIMPLE;

    char bytes[sizeof head + sizeof draft->registers + sizeof draft->operations];
    char *end = mempcpy(bytes, &head, sizeof head);
    end = mempcpy(end, draft->registers, draft->register_count * sizeof *draft->registers);
    end = mempcpy(end, draft->operations, draft->operation_count * sizeof *draft->operations);
    uint32_t id = interner_add(pool, bytes, (size_t)(end - bytes));
    return id == MAP_ABSENT ? &rule_none : (const struct rule *)pool->entries.items[id].bytes;
}
