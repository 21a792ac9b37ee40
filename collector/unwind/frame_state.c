#include "collector/unwind/frame_state.h"

static void load_registers(struct frame_state *frame, const struct sample_record *sample)
{
    const struct arch *arch = frame->arch;
    uint64_t by_index[64], narrowing = arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
    const uint64_t *next = sample->registers;
    for (uint64_t left = sample->register_mask; left; left &= left - 1)
        by_index[__builtin_ctzll(left)] = *next++ & narrowing;
    frame->registers.known = 0;
    for (unsigned number = 0; number < arch->register_count; number++)
        if (sample->register_mask >> arch->sample_index[number] & 1)
            register_set(&frame->registers, number, by_index[arch->sample_index[number]]);
}

bool frame_state_init(struct frame_state *frame, const struct arch *arch,
                      const struct sample_record *sample)
{
    *frame = (struct frame_state){ .arch = arch, .interrupted = true };
    load_registers(frame, sample);
    frame->stack = (struct stack_copy){ frame_sp(frame), sample->stack, sample->stack_size };
    return register_known(&frame->registers, arch->sp) &&
           register_known(&frame->registers, arch->pc);
}

static enum evaluation evaluate(const struct frame_state *frame, const struct rule *rule,
                                const struct register_rule *part, uint64_t cfa, uint64_t *value)
{
    struct expression_inputs inputs = { .registers = &frame->registers,
                                        .stack = &frame->stack,
                                        .word_size = frame->arch->word_size,
                                        .cfa = cfa };
    return expression_evaluate(rule_operations(rule) + part->offset, part->operation_count, &inputs,
                               value);
}

static enum evaluation current_value(const struct frame_state *frame, unsigned number,
                                     int64_t offset, uint64_t *value)
{
    if (!register_known(&frame->registers, number))
        return NOT_EVALUABLE;
    *value = frame->registers.values[number] + (uint64_t)offset;
    return EVALUATED;
}

static inline enum evaluation recover(const struct frame_state *frame, const struct rule *rule,
                                      const struct register_rule *part, uint64_t cfa,
                                      uint64_t *value)
{
    *value = cfa + (uint64_t)(int64_t)part->offset;
    if (part->recovery == IN_REGISTER)
        return current_value(frame, (unsigned)part->offset, 0, value);
    if (part->operation_count) {
        enum evaluation outcome = evaluate(frame, rule, part, cfa, value);
        if (outcome != EVALUATED)
            return outcome;
    }
    if (part->recovery == VALUE_AT_OFFSET || part->recovery == VALUE_OF_EXPRESSION)
        return EVALUATED;
    /* In an epilogue, CFI still describes the slot of a register that has been popped. */
    enum { RED_ZONE = 128 };
    if (frame->interrupted && part->number != rule->return_register &&
        frame->registers.values[frame->arch->sp] - *value - 1 < RED_ZONE)
        return current_value(frame, part->number, 0, value);
    return stack_read(&frame->stack, *value, frame->arch->word_size, value) ? EVALUATED
                                                                            : NEEDS_MORE_STACK;
}

static enum evaluation find_cfa(const struct frame_state *frame, const struct rule *rule,
                                uint64_t *cfa)
{
    const struct arch *arch = frame->arch;
    if (rule->cfa.operation_count)
        return evaluate(frame, rule, &rule->cfa, 0, cfa);
    if (!frame->sp_is_lower_bound || rule->cfa.number != arch->sp)
        return current_value(frame, rule->cfa.number, rule->cfa.offset, cfa);
    /* The frame pointer points at the slot where this function saved its caller's. */
    for (size_t i = 0; i < rule->register_count; i++)
        if (rule->registers[i].number == arch->fp && rule->registers[i].recovery == SAVED_AT_OFFSET)
            return current_value(frame, arch->fp, -(int64_t)rule->registers[i].offset, cfa);
    return NOT_EVALUABLE;
}

enum evaluation frame_step(struct frame_state *frame, const struct rule *rule)
{
    const struct arch *arch = frame->arch;
    struct registers *registers = &frame->registers;
    uint64_t cfa, pc = 0, values[MAX_REGISTERS], recovered = 0, mentioned = 0;
    enum evaluation outcome = find_cfa(frame, rule, &cfa);
    if (outcome != EVALUATED)
        return outcome;
    frame->last_cfa = cfa;
    /* A stack only unwinds upward. A signal may have had a stack of its own. */
    bool is_signal_frame = rule->flags & RULE_SIGNAL_FRAME;
    if (!is_signal_frame && cfa < registers->values[arch->sp] + !frame->interrupted)
        return NOT_EVALUABLE;

    outcome = rule->return_register == arch->pc
                  ? NOT_EVALUABLE
                  : current_value(frame, rule->return_register, 0, &pc);
    for (size_t i = 0; i < rule->register_count; i++) {
        const struct register_rule *part = &rule->registers[i];
        enum evaluation found = recover(frame, rule, part, cfa, &values[i]);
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
    uint64_t preserved = rule->kind == RULE_EXACT ? arch->preserved : UINT64_C(1) << arch->fp;
    registers->known = (registers->known & preserved & ~mentioned) | recovered;
    if (!is_signal_frame)
        registers->known &= ~(UINT64_C(1) << arch->return_address);
    if (!register_known(registers, arch->sp))
        register_set(registers, arch->sp, cfa);
    register_set(registers, arch->pc, pc & arch->address_mask);
    frame->interrupted = is_signal_frame;
    frame->sp_is_lower_bound =
        rule->kind == RULE_ASSUMED && rule->cfa.number == arch->fp && arch_has_link_register(arch);
    return EVALUATED;
}
