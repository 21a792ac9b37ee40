#include "collector/unwind/walk.h"

#include "collector/unwind/expression.h"

struct walker {
    const struct arch *arch;
    const struct code_finder *finder;
    struct stack_copy stack;
    struct registers registers;
    bool interrupted;       /* the current frame is the leaf, or lies under a signal frame */
    bool sp_is_lower_bound; /* on AArch64 a frame record does not tell where its frame ends */
    uint64_t sampled_fp, last_cfa;
};

uint64_t walk_sampled_register(const struct arch *arch, const struct sample_record *sample,
                               unsigned number)
{
    uint64_t value = sample_register(sample, arch->sample_index[number]);
    return arch->word_size == 8 ? value : (uint32_t)value;
}

static void load_registers(struct walker *walker, const struct sample_record *sample)
{
    const struct arch *arch = walker->arch;
    uint64_t by_index[64], narrowing = arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
    const uint64_t *next = sample->registers;
    for (uint64_t left = sample->register_mask; left; left &= left - 1)
        by_index[__builtin_ctzll(left)] = *next++ & narrowing;
    walker->registers.known = 0;
    for (unsigned number = 0; number < arch->register_count; number++)
        if (sample->register_mask >> arch->sample_index[number] & 1)
            register_set(&walker->registers, number, by_index[arch->sample_index[number]]);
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

static enum evaluation find_cfa(const struct walker *walker, const struct rule *rule, uint64_t *cfa)
{
    const struct arch *arch = walker->arch;
    if (rule->cfa.operation_count)
        return evaluate(walker, rule, &rule->cfa, 0, cfa);
    if (!walker->sp_is_lower_bound || rule->cfa.number != arch->sp)
        return current_value(walker, rule->cfa.number, rule->cfa.offset, cfa);
    /* The frame pointer points at the slot where this function saved its caller's. */
    for (size_t i = 0; i < rule->register_count; i++)
        if (rule->registers[i].number == arch->fp && rule->registers[i].recovery == SAVED_AT_OFFSET)
            return current_value(walker, arch->fp, -(int64_t)rule->registers[i].offset, cfa);
    return NOT_EVALUABLE;
}

/* Moves to the caller's frame. On failure the registers are as they were. */
static enum evaluation step(struct walker *walker, const struct rule *rule)
{
    const struct arch *arch = walker->arch;
    struct registers *registers = &walker->registers;
    uint64_t cfa, pc = 0, values[MAX_REGISTERS], recovered = 0, mentioned = 0;
    enum evaluation outcome = find_cfa(walker, rule, &cfa);
    if (outcome != EVALUATED)
        return outcome;
    walker->last_cfa = cfa;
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
    uint64_t preserved = rule->kind == RULE_EXACT ? arch->preserved : UINT64_C(1) << arch->fp;
    registers->known = (registers->known & preserved & ~mentioned) | recovered;
    if (!is_signal_frame)
        registers->known &= ~(UINT64_C(1) << arch->return_address);
    if (!register_known(registers, arch->sp))
        register_set(registers, arch->sp, cfa);
    register_set(registers, arch->pc, pc & arch->address_mask);
    walker->interrupted = is_signal_frame;
    walker->sp_is_lower_bound =
        rule->kind == RULE_ASSUMED && rule->cfa.number == arch->fp && arch_has_link_register(arch);
    return EVALUATED;
}

/* What `step` does for an exact rule in a caller whose frame the copy holds, in a third of the
 * time. False, with nothing changed, in any other case. */
static inline bool step_plainly(struct walker *walker, const struct rule *rule)
{
    const struct arch *arch = walker->arch;
    struct registers *registers = &walker->registers;
    if (!(rule->flags & RULE_PLAIN) || walker->interrupted || walker->sp_is_lower_bound ||
        !register_known(registers, rule->cfa.number) || walker->stack.size < sizeof(uint64_t))
        return false;
    uint64_t cfa = registers->values[rule->cfa.number] + (uint64_t)(int64_t)rule->cfa.offset;
    uint64_t base = cfa - walker->stack.start, last_slot = walker->stack.size - sizeof(uint64_t);
    bool fits = cfa > registers->values[arch->sp];
    for (size_t i = 0; i < rule->register_count; i++)
        fits &= base + (uint64_t)(int64_t)rule->registers[i].offset <= last_slot;
    if (!fits)
        return false;

    uint64_t known = registers->known & arch->preserved;
    for (size_t i = 0; i < rule->register_count; i++) {
        struct register_rule part = rule->registers[i];
        memcpy(&registers->values[part.number],
               walker->stack.bytes + (base + (uint64_t)(int64_t)part.offset), sizeof(uint64_t));
        known |= UINT64_C(1) << part.number;
    }
    registers->known = known & ~(UINT64_C(1) << arch->return_address);
    register_set(registers, arch->pc,
                 registers->values[rule->return_register] & arch->address_mask);
    register_set(registers, arch->sp, walker->last_cfa = cfa);
    return true;
}

static enum evaluation step_exactly(struct walker *walker, const struct rule *rule)
{
    return step_plainly(walker, rule) ? EVALUATED : step(walker, rule);
}

static bool find_site(const struct walker *walker, struct code_site *site)
{
    const struct code_finder *finder = walker->finder;
    return finder->find(finder->context, walker->registers.values[walker->arch->pc],
                        !walker->interrupted, site);
}

/* A step by a rule that may be wrong, which is undone unless it lands where a caller can be. */
static enum evaluation try_step(struct walker *walker, const struct rule *rule,
                                struct code_site *caller)
{
    struct walker before = *walker;
    enum evaluation outcome = step(walker, rule);
    /* A register that points this far away holds data, and no larger copy would help. */
    enum { LARGEST_FRAME = 8 << 20 };
    if (outcome == NEEDS_MORE_STACK && rule->kind == RULE_ASSUMED &&
        walker->last_cfa - walker->registers.values[walker->arch->sp] > LARGEST_FRAME)
        return NOT_EVALUABLE;
    if (outcome != EVALUATED)
        return outcome;
    if (find_site(walker, caller) &&
        (rule->kind == RULE_ASSUMED || !caller->is_planted || caller->rule->kind == RULE_ROOT ||
         caller->rule->flags & RULE_SIGNAL_FRAME))
        return EVALUATED;
    *walker = before;
    return NOT_EVALUABLE;
}

/* Where the function aligned its stack, its frame record is at one of a few places. It is found
 * only if just one of them has a return address: the padding may hold those of earlier calls. */
static bool find_frame_record(const struct walker *walker, struct frame_size size, uint64_t *fp)
{
    enum { RECORD_ALIGNMENT = 16 };
    const struct arch *arch = walker->arch;
    const struct code_finder *finder = walker->finder;
    size_t found = 0;
    for (int32_t distance = size.least; distance <= size.most; distance += arch->word_size) {
        uint64_t place = walker->registers.values[arch->sp] + (uint64_t)distance, pc;
        if (place % RECORD_ALIGNMENT)
            continue;
        if (!stack_read(&walker->stack, place + arch->word_size, arch->word_size, &pc))
            return false;
        if (finder->is_return_address(finder->context, pc & arch->address_mask)) {
            *fp = place;
            found++;
        }
    }
    return found == 1;
}

/* For a rule that needs the frame pointer, when neither the sample nor a callee's frame has it. */
static enum evaluation step_without_fp(struct walker *walker, const struct rule *rule,
                                       struct code_site *caller)
{
    const struct arch *arch = walker->arch;
    const struct code_finder *finder = walker->finder;
    struct frame_size size = finder->frame_size(finder->context, walker->registers.values[arch->pc],
                                                !walker->interrupted);
    uint64_t fp = walker->registers.values[arch->sp] + (uint64_t)size.least;
    if (!size.is_known || (size.least != size.most && !(rule->flags & RULE_FRAME_RECORD &&
                                                        find_frame_record(walker, size, &fp))))
        return NOT_EVALUABLE;
    register_set(&walker->registers, arch->fp, fp);
    enum evaluation outcome = try_step(walker, rule, caller);
    if (outcome != EVALUATED)
        walker->registers.known &= ~(UINT64_C(1) << arch->fp);
    return outcome;
}

static bool lacks_fp(const struct walker *walker, const struct rule *rule)
{
    return !register_known(&walker->registers, walker->arch->fp) && walker->finder->frame_size &&
           !walker->sp_is_lower_bound && (rule->kind == RULE_EXACT || rule->kind == RULE_TRACED);
}

/* The place in the kernel's chain of the return address in the frame record at `fp`, or past its
 * end if the kernel did not come by that record. */
static size_t place_in_chain(const struct walker *walker, const struct chain *chain, uint64_t fp)
{
    size_t place = 1;
    for (uint64_t link = walker->sampled_fp; place < chain->count && link != fp; place++)
        if (!stack_read(&walker->stack, link, walker->arch->word_size, &link))
            return chain->count;
    return place;
}

/* The kernel followed frame pointers through the whole stack when it took the sample. From a frame
 * that the walk reached and that has a frame record, its chain is right for as long as each
 * function in turn has one too. */
static enum walk_end follow_kernel_chain(struct walk *walk, const struct walker *walker,
                                         const struct rule *rule, const struct chain *chain)
{
    const struct code_finder *finder = walker->finder;
    const struct arch *arch = walker->arch;
    if (!register_known(&walker->registers, arch->fp))
        return WALK_OUT_OF_STACK;
    for (size_t place = place_in_chain(walker, chain, walker->registers.values[arch->fp]);
         place < chain->count && rule->flags & RULE_FRAME_RECORD && walk->count < WALK_MAX_FRAMES;
         place++) {
        struct code_site site;
        if (!finder->find(finder->context, chain->addresses[place] & arch->address_mask, true,
                          &site))
            break;
        walk->locations[walk->count++] = site.location;
        rule = site.rule->kind == RULE_NONE ? finder->last_resort(finder->context) : site.rule;
        if (!rule || rule->kind == RULE_ROOT)
            return rule ? WALK_ROOT : WALK_OUT_OF_STACK;
    }
    return WALK_OUT_OF_STACK;
}

static enum walk_end walk_frames(struct walk *walk, struct walker *walker,
                                 const struct chain *chain)
{
    struct code_site site;
    if (!find_site(walker, &site))
        return WALK_NO_RULE;
    while (walk->count < WALK_MAX_FRAMES) {
        const struct rule *rule = site.rule, *other;
        walk->locations[walk->count++] = site.location;
        if (rule->kind == RULE_ROOT) {
            if (!site.is_planted && !walker->interrupted) {
                walk->root_sp = walker->registers.values[walker->arch->sp];
                walk->root_pc = walker->registers.values[walker->arch->pc];
            }
            return WALK_ROOT;
        }
        enum evaluation outcome = rule->kind == RULE_EXACT  ? step_exactly(walker, rule)
                                  : rule->kind == RULE_NONE ? NOT_EVALUABLE
                                                            : try_step(walker, rule, &site);
        if (outcome == EVALUATED && rule->kind == RULE_EXACT) {
            /* A return address of zero is how a thread or coroutine says that it has no caller. */
            if (walker->registers.values[walker->arch->pc] == 0 && !walker->interrupted)
                return WALK_ROOT;
            if (!find_site(walker, &site))
                return WALK_NO_RULE;
        } else if (outcome == NOT_EVALUABLE && lacks_fp(walker, rule)) {
            outcome = step_without_fp(walker, rule, &site);
        } else if (outcome == NOT_EVALUABLE && rule->kind != RULE_EXACT &&
                   (other = walker->finder->last_resort(walker->finder->context))) {
            rule = other;
            outcome = try_step(walker, rule, &site);
        }
        if (outcome == EVALUATED)
            continue;
        /* The caller of a function that switched stacks may lie below the copy too. */
        size_t reached = walk->count;
        enum walk_end end = follow_kernel_chain(walk, walker, rule, chain);
        walk->wanted_address = outcome == NEEDS_MORE_STACK ? walker->last_cfa : 0;
        return outcome == NEEDS_MORE_STACK || walk->count > reached ? end : WALK_NO_RULE;
    }
    return WALK_NO_RULE;
}

void walk_stack(struct walk *walk, const struct arch *arch, const struct sample_record *sample,
                const struct code_finder *finder)
{
    struct walker walker = { .arch = arch, .finder = finder, .interrupted = true };
    load_registers(&walker, sample);
    walk->count = walk->root_sp = 0;
    walk->end = WALK_NO_RULE;
    if (!register_known(&walker.registers, arch->sp) ||
        !register_known(&walker.registers, arch->pc))
        return;
    walker.stack =
        (struct stack_copy){ walker.registers.values[arch->sp], sample->stack, sample->stack_size };
    walker.sampled_fp = walker.registers.values[arch->fp];
    walk->copy_end = walker.stack.start + walker.stack.size;
    walk->end = walk_frames(walk, &walker, &sample->user_chain);
}
