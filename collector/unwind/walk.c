#include "collector/unwind/walk.h"

#include "collector/unwind/expression.h"

struct walker {
    const struct arch *arch;
    const struct code_finder *finder;
    struct stack_copy stack;
    struct registers registers;
    bool interrupted; /* the current frame is the leaf, or lies under a signal frame */
};

static void load_registers(struct walker *walker, const struct sample_record *sample)
{
    const struct arch *arch = walker->arch;
    uint64_t word_mask = arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
    walker->registers.known = 0;
    for (unsigned number = 0; number < arch->register_count; number++) {
        uint64_t bit = UINT64_C(1) << arch->sample_index[number];
        int position = __builtin_popcountll(sample->register_mask & (bit - 1));
        if (sample->register_mask & bit)
            register_set(&walker->registers, number, sample->registers[position] & word_mask);
    }
}

static enum evaluation evaluate(const struct walker *walker, const struct rule *rule,
                                const struct register_rule *part, uint64_t cfa, uint64_t *value)
{
    struct expression_inputs inputs = { &walker->registers, &walker->stack, walker->arch->word_size,
                                        cfa };
    return expression_evaluate(rule_operations(rule) + part->offset, part->operation_count, &inputs,
                               value);
}

static enum evaluation current_value(const struct walker *walker, unsigned number, int64_t offset,
                                     uint64_t *value)
{
    if (!register_known(&walker->registers, number))
        return NOT_EVALUABLE;
    *value = walker->registers.values[number] + (uint64_t)offset;
    return EVALUATED;
}

static inline enum evaluation recover(const struct walker *walker, const struct rule *rule,
                                      const struct register_rule *part, uint64_t cfa,
                                      uint64_t *value)
{
    *value = cfa + (uint64_t)(int64_t)part->offset;
    if (part->recovery == IN_REGISTER)
        return current_value(walker, (unsigned)part->offset, 0, value);
    if (part->operation_count) {
        enum evaluation outcome = evaluate(walker, rule, part, cfa, value);
        if (outcome != EVALUATED)
            return outcome;
    }
    if (part->recovery == VALUE_AT_OFFSET || part->recovery == VALUE_OF_EXPRESSION)
        return EVALUATED;
    /* In an epilogue, CFI still gives the slot of a register that has been popped. */
    enum { RED_ZONE = 128 };
    if (walker->interrupted && part->number != rule->return_register &&
        walker->registers.values[walker->arch->sp] - *value - 1 < RED_ZONE)
        return current_value(walker, part->number, 0, value);
    return stack_read(&walker->stack, *value, walker->arch->word_size, value) ? EVALUATED
                                                                              : NEEDS_MORE_STACK;
}

/* Moves to the caller's frame. On failure the walker is as it was. */
static enum evaluation step(struct walker *walker, const struct rule *rule)
{
    const struct arch *arch = walker->arch;
    struct registers *registers = &walker->registers;
    uint64_t cfa, pc = 0, values[MAX_REGISTERS], recovered = 0, mentioned = 0;
    enum evaluation outcome = rule->cfa.operation_count
                                  ? evaluate(walker, rule, &rule->cfa, 0, &cfa)
                                  : current_value(walker, rule->cfa.number, rule->cfa.offset, &cfa);
    if (outcome != EVALUATED)
        return outcome;
    /* A stack only unwinds upward. A signal may have had a stack of its own. */
    bool is_signal_frame = rule->flags & RULE_SIGNAL_FRAME;
    if (!is_signal_frame && cfa < registers->values[arch->sp] + !walker->interrupted)
        return NOT_EVALUABLE;

    outcome = rule->return_register == arch->pc
                  ? NOT_EVALUABLE
                  : current_value(walker, rule->return_register, 0, &pc);
    for (size_t i = 0; i < rule->register_count; i++) {
        const struct register_rule *part = &rule->registers[i];
        enum evaluation found = recover(walker, rule, part, cfa, &values[i]);
        mentioned |= UINT64_C(1) << part->number;
        recovered |= (uint64_t)(found == EVALUATED) << part->number;
        if (part->number == rule->return_register) {
            outcome = found;
            pc = values[i];
        }
    }
    if (outcome != EVALUATED)
        return outcome;

    for (size_t i = 0; i < rule->register_count; i++)
        registers->values[rule->registers[i].number] = values[i];
    registers->known = (registers->known & arch->preserved & ~mentioned) | recovered;
    if (!is_signal_frame)
        registers->known &= ~(UINT64_C(1) << arch->return_address);
    if (!register_known(registers, arch->sp))
        register_set(registers, arch->sp, cfa);
    register_set(registers, arch->pc, pc & arch->address_mask);
    walker->interrupted = is_signal_frame;
    return EVALUATED;
}

static enum walk_end walk_frames(struct walk *walk, struct walker *walker)
{
    const struct code_finder *finder = walker->finder;
    while (walk->count < WALK_MAX_FRAMES) {
        uint64_t pc = walker->registers.values[walker->arch->pc];
        struct code_site site;
        if (!finder->find(finder->context, pc, !walker->interrupted, &site))
            return WALK_NO_RULE;
        walk->locations[walk->count++] = site.location;
        if (site.rule->kind < RULE_EXACT)
            return site.rule->kind == RULE_ROOT ? WALK_ROOT : WALK_NO_RULE;
        enum evaluation outcome = step(walker, site.rule);
        if (outcome != EVALUATED)
            return outcome == NEEDS_MORE_STACK ? WALK_OUT_OF_STACK : WALK_NO_RULE;
    }
    return WALK_NO_RULE;
}

void walk_stack(struct walk *walk, const struct arch *arch, const struct sample_record *sample,
                const struct code_finder *finder)
{
    struct walker walker = { .arch = arch, .finder = finder, .interrupted = true };
    load_registers(&walker, sample);
    walk->count = 0;
    walk->end = WALK_NO_RULE;
    if (!register_known(&walker.registers, arch->sp) ||
        !register_known(&walker.registers, arch->pc))
        return;
    walker.stack =
        (struct stack_copy){ walker.registers.values[arch->sp], sample->stack, sample->stack_size };
    walk->end = walk_frames(walk, &walker);
}
