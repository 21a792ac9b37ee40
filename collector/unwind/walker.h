/* A thread's registers at one frame, and the step from there to its caller by a rule. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/expression.h"

struct walker {
    const struct arch *arch;
    struct stack_copy stack;
    struct registers registers;
    bool interrupted;       /* the current frame is the leaf, or lies under a signal frame */
    bool sp_is_lower_bound; /* on AArch64 a frame record does not tell where its frame ends */
    uint64_t last_cfa;      /* of the last step that got so far, even if it then failed */
};

/* Starts at the leaf. Returns false if the sample lacks the stack pointer or the pc. */
bool walker_begin(struct walker *walker, const struct arch *arch,
                  const struct sample_record *sample);

static inline uint64_t walker_pc(const struct walker *walker)
{
    return walker->registers.values[walker->arch->pc];
}

static inline uint64_t walker_sp(const struct walker *walker)
{
    return walker->registers.values[walker->arch->sp];
}

/* Moves to the caller's frame. On failure the registers are as they were. */
enum evaluation walker_step(struct walker *walker, const struct rule *rule);

/* What walker_step does for an exact rule in a caller whose frame the copy holds, in a third of the
 * time. False, with nothing changed, in any other case. */
static inline bool walker_step_plainly(struct walker *walker, const struct rule *rule)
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
