/* A thread's registers in one frame, and the step to its caller that a rule describes. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/expression.h"

struct frame_state {
    const struct arch *arch;
    struct stack_copy stack;
    struct registers registers;
    bool interrupted;       /* the frame is the leaf, or a signal interrupted it */
    bool sp_is_lower_bound; /* on AArch64 a frame record does not show where its frame ends */
    uint64_t last_cfa;      /* from the last step that computed one, even if it then failed */
};

/* Starts at the leaf. Returns false if the sample lacks the stack pointer or the pc. */
bool frame_state_init(struct frame_state *frame, const struct arch *arch,
                      const struct sample_record *sample);

static inline uint64_t frame_pc(const struct frame_state *frame)
{
    return frame->registers.values[frame->arch->pc];
}

static inline uint64_t frame_sp(const struct frame_state *frame)
{
    return frame->registers.values[frame->arch->sp];
}

/* Moves to the caller's frame. On failure the registers are unchanged. */
enum evaluation frame_step(struct frame_state *frame, const struct rule *rule);

/* A fast path for frame_step, which takes a third of the time. It handles an exact rule in a caller
 * whose frame is in the copy. In any other case it returns false and changes nothing. */
static inline bool frame_step_fast(struct frame_state *frame, const struct rule *rule)
{
    const struct arch *arch = frame->arch;
    struct registers *registers = &frame->registers;
    if (!(rule->flags & RULE_SIMPLE) || frame->interrupted || frame->sp_is_lower_bound ||
        !register_known(registers, rule->cfa.number) || frame->stack.size < sizeof(uint64_t))
        return false;
    uint64_t cfa = registers->values[rule->cfa.number] + (uint64_t)(int64_t)rule->cfa.offset;
    uint64_t base = cfa - frame->stack.start, last_slot = frame->stack.size - sizeof(uint64_t);
    bool fits = cfa > registers->values[arch->sp];
    for (size_t i = 0; i < rule->register_count; i++)
        fits &= base + (uint64_t)(int64_t)rule->registers[i].offset <= last_slot;
    if (!fits)
        return false;

    uint64_t known = registers->known & arch->preserved;
    for (size_t i = 0; i < rule->register_count; i++) {
        struct register_rule part = rule->registers[i];
        memcpy(&registers->values[part.number],
               frame->stack.bytes + (base + (uint64_t)(int64_t)part.offset), sizeof(uint64_t));
        known |= UINT64_C(1) << part.number;
    }
    registers->known = known & ~(UINT64_C(1) << arch->return_address);
    register_set(registers, arch->pc,
                 registers->values[rule->return_register] & arch->address_mask);
    register_set(registers, arch->sp, frame->last_cfa = cfa);
    return true;
}
