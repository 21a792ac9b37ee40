#include "collector/unwind/unwind.h"

#include "collector/unwind/frame_state.h"

/* A register that points further away than this contains data, or points into another stack. */
enum { MAX_FRAME_SIZE = 8 << 20 };

/* One pass over a stack. The first pass trusts the unwind tables. If it finds a suspect return
 * address, a second pass checks the tables against the instructions. */
struct pass {
    struct unwound_stack *unwound;
    const struct code_finder *finder;
    const struct chain *chain; /* the kernel's chain of frame pointers */
    struct frame_state frame;
    struct code_site site; /* of the current frame */
    uint64_t sampled_fp;
    bool lacks_registers, is_checking;
    bool saw_suspect, left_signal_stack;
};

enum step {
    STEP_TAKEN,
    STEP_NO_CALLER, /* the function was entered with a return address of zero */
    STEP_BAD_RETURN,
    STEP_NEEDS_STACK,
    STEP_FAILED,
};

uint64_t unwind_sampled_register(const struct arch *arch, const struct sample_record *sample,
                                 unsigned number)
{
    uint64_t value = sample_register(sample, arch->sample_index[number]);
    return arch->word_size == 8 ? value : (uint32_t)value;
}

static enum step step_of(enum evaluation outcome)
{
    if (outcome == EVALUATED)
        return STEP_TAKEN;
    return outcome == NEEDS_MORE_STACK ? STEP_NEEDS_STACK : STEP_FAILED;
}

static inline bool find_site(const struct pass *pass, const struct frame_state *frame,
                             struct code_site *site)
{
    const struct code_finder *finder = pass->finder;
    return finder->find(finder->context, frame_pc(frame), !frame->interrupted, site);
}

/* For a frame of which at most the pc is known. */
static void add_frame(struct unwound_stack *unwound, uint32_t location, uint64_t pc)
{
    if (unwound->count == UNWIND_MAX_FRAMES)
        return;
    if (unwound->frames)
        unwound->frames[unwound->count] = (struct native_frame){ .pc = pc };
    unwound->locations[unwound->count++] = location;
}

static struct native_frame native_frame_of(const struct frame_state *frame)
{
    const struct registers *registers = &frame->registers;
    unsigned fp = frame->arch->fp;
    struct native_frame native = { .pc = frame_pc(frame),
                                   .sp = frame_sp(frame),
                                   .fp = register_known(registers, fp) ? registers->values[fp] : 0,
                                   .is_interrupted = frame->interrupted };
    uint64_t left = frame->arch->preserved;
    for (size_t i = 0; left && i < MAX_PRESERVED_REGISTERS; i++, left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        native.preserved[i] = register_known(registers, number) ? registers->values[number] : 0;
    }
    return native;
}

static inline enum step step_by_table(struct pass *pass, const struct rule *rule)
{
    struct frame_state *frame = &pass->frame;
    enum evaluation outcome = frame_step_fast(frame, rule) ? EVALUATED : frame_step(frame, rule);
    if (outcome != EVALUATED)
        return step_of(outcome);
    if (find_site(pass, frame, &pass->site) && !pass->site.is_suspect)
        return STEP_TAKEN;
    pass->saw_suspect = true;
    return STEP_BAD_RETURN;
}

/* Steps by a rule that may be wrong, and undoes the step unless it reaches a possible caller. */
static enum step try_step(struct pass *pass, const struct rule *rule)
{
    struct frame_state moved = pass->frame;
    enum evaluation outcome = frame_step(&moved, rule);
    pass->frame.last_cfa = moved.last_cfa;
    if (outcome == NEEDS_MORE_STACK && rule->kind == RULE_ASSUMED &&
        moved.last_cfa - frame_sp(&moved) > MAX_FRAME_SIZE)
        return STEP_FAILED;
    if (outcome != EVALUATED)
        return step_of(outcome);
    struct code_site caller;
    bool is_code = find_site(pass, &moved, &caller);
    if (!is_code || caller.is_suspect) {
        pass->saw_suspect |= rule->kind == RULE_INFERRED && (is_code || frame_pc(&moved) == 0);
        return STEP_FAILED;
    }
    pass->frame = moved;
    pass->site = caller;
    return STEP_TAKEN;
}

/* A return address that no call precedes is trusted only if the instructions also show that the
 * function was entered with it. Where they contradict the rule, they are followed instead. */
static enum step step_and_check(struct pass *pass, const struct rule *rule)
{
    const struct code_finder *finder = pass->finder;
    struct frame_state before = pass->frame, by_rule = before, by_code = before;
    struct code_site caller;
    enum evaluation outcome = frame_step(&by_rule, rule);
    pass->frame.last_cfa = by_rule.last_cfa;
    if (outcome != EVALUATED)
        return step_of(outcome);
    bool is_code = find_site(pass, &by_rule, &caller);
    bool is_sound = is_code && !caller.is_suspect;
    bool needs_proof = !is_sound || before.interrupted;
    const struct rule *proven =
        needs_proof && !(rule->flags & RULE_SIGNAL_FRAME)
            ? finder->proven_rule(finder->context, frame_pc(&before), !before.interrupted)
            : NULL;
    if (proven && frame_step(&by_code, proven) == EVALUATED) {
        if (frame_sp(&by_code) != frame_sp(&by_rule) || frame_pc(&by_code) != frame_pc(&by_rule))
            return try_step(pass, proven) == STEP_TAKEN ? STEP_TAKEN : STEP_BAD_RETURN;
        if (frame_pc(&by_rule) == 0)
            return STEP_NO_CALLER;
        is_sound = is_code;
    }
    if (!is_sound)
        return STEP_BAD_RETURN;
    pass->frame = by_rule;
    pass->site = caller;
    return STEP_TAKEN;
}

/* If the function aligned its stack, its frame record is at one of a few addresses. It is accepted
 * only if exactly one of them has a return address, because the padding may contain those of
 * earlier calls. */
static bool find_frame_record(const struct pass *pass, struct frame_size size, uint64_t *fp)
{
    enum { RECORD_ALIGNMENT = 16 };
    const struct frame_state *frame = &pass->frame;
    const struct arch *arch = frame->arch;
    const struct code_finder *finder = pass->finder;
    size_t found = 0;
    for (int32_t distance = size.min; distance <= size.max; distance += arch->word_size) {
        uint64_t place = frame_sp(frame) + (uint64_t)distance, pc;
        if (place % RECORD_ALIGNMENT)
            continue;
        if (!stack_read(&frame->stack, place + arch->word_size, arch->word_size, &pc))
            return false;
        if (finder->is_return_address(finder->context, pc & arch->address_mask)) {
            *fp = place;
            found++;
        }
    }
    return found == 1;
}

/* For a rule that needs the frame pointer, when neither the sample nor a callee's frame has it. */
static enum step step_without_fp(struct pass *pass, const struct rule *rule)
{
    struct frame_state *frame = &pass->frame;
    const struct code_finder *finder = pass->finder;
    struct frame_size size =
        finder->frame_size(finder->context, frame_pc(frame), !frame->interrupted);
    uint64_t fp = frame_sp(frame) + (uint64_t)size.min;
    if (!size.is_known)
        return STEP_FAILED;
    if (size.min != size.max &&
        !(rule->flags & RULE_FRAME_RECORD && find_frame_record(pass, size, &fp)))
        return STEP_FAILED;
    register_set(&frame->registers, frame->arch->fp, fp);
    enum step step = try_step(pass, rule);
    if (step != STEP_TAKEN)
        frame->registers.known &= ~(UINT64_C(1) << frame->arch->fp);
    return step;
}

static bool lacks_fp(const struct frame_state *frame, const struct rule *rule)
{
    return !register_known(&frame->registers, frame->arch->fp) && !frame->sp_is_lower_bound &&
           (rule->kind == RULE_EXACT || rule->kind == RULE_INFERRED);
}

/* Tries the frame's own rule and then the alternatives. `rule` is set to the last one tried. */
static enum step step_to_caller(struct pass *pass, const struct rule **rule)
{
    enum rule_kind kind = (*rule)->kind;
    enum step step = STEP_FAILED;
    if (kind == RULE_EXACT) {
        step = pass->is_checking ? step_and_check(pass, *rule) : step_by_table(pass, *rule);
    } else if (kind == RULE_ASSUMED && (*rule)->flags & RULE_CALLERS_RECORD) {
        return STEP_FAILED; /* only the kernel's chain puts the skipped caller back */
    } else if (kind != RULE_NONE) {
        step = try_step(pass, *rule);
        if (step == STEP_FAILED && kind == RULE_INFERRED && pass->is_checking) {
            step = step_and_check(pass, *rule);
            step = step == STEP_BAD_RETURN ? STEP_FAILED : step;
        }
    }
    if (step != STEP_FAILED)
        return step;
    if (lacks_fp(&pass->frame, *rule))
        return step_without_fp(pass, *rule);
    const struct rule *other =
        kind == RULE_EXACT ? NULL : pass->finder->fallback_rule(pass->finder->context);
    if (!other || (*rule)->flags & RULE_SWITCHES_STACK)
        return (*rule)->flags & RULE_DISPROVED ? STEP_BAD_RETURN : STEP_FAILED;
    *rule = other;
    return try_step(pass, other);
}

/* Returns the index in the kernel's chain of the return address in the current frame record, or an
 * index past the end if the kernel did not visit that record. */
static size_t index_in_chain(const struct pass *pass)
{
    const struct frame_state *frame = &pass->frame;
    if (!register_known(&frame->registers, frame->arch->fp))
        return pass->chain->count;
    uint64_t fp = frame->registers.values[frame->arch->fp];
    size_t place = 1;
    for (uint64_t link = pass->sampled_fp; place < pass->chain->count && link != fp; place++)
        if (!stack_read(&frame->stack, link, frame->arch->word_size, &link))
            return pass->chain->count;
    return place;
}

/* The same, found by the return address into the current frame. The function must not recurse. */
static size_t index_after_pc(const struct pass *pass)
{
    const struct chain *chain = pass->chain;
    size_t place = 1;
    while (place < chain->count &&
           (chain->addresses[place] & pass->frame.arch->address_mask) != frame_pc(&pass->frame))
        place++;
    return place + 1;
}

/* The kernel followed frame pointers through all stacks when it took the sample. From the current
 * frame, whose rule has `flags`, that chain is correct for as long as each function has a frame
 * record. Returns the rule of the last frame that it added, or NULL if it added none. It stops
 * early at a rule that has one of the flags in `stop_at`. */
static const struct rule *follow_kernel_chain(struct pass *pass, unsigned flags, unsigned stop_at)
{
    const struct code_finder *finder = pass->finder;
    const struct rule *rule = NULL;
    bool loses_fp = flags & RULE_SWITCHES_STACK && arch_has_link_register(pass->frame.arch);
    for (size_t place = loses_fp ? index_after_pc(pass) : index_in_chain(pass);
         place < pass->chain->count && flags & (RULE_FRAME_RECORD | RULE_CALLERS_RECORD); place++) {
        uint64_t pc = pass->chain->addresses[place] & pass->frame.arch->address_mask;
        struct code_site site, skipped;
        if (!finder->find(finder->context, pc, !(flags & RULE_SIGNAL_FRAME), &site) ||
            site.is_suspect)
            break;
        if (flags & RULE_CALLERS_RECORD) {
            uint64_t target = finder->call_target(finder->context, pc);
            if (!target || !finder->find(finder->context, target, false, &skipped))
                break;
            add_frame(pass->unwound, skipped.location, 0);
        }
        add_frame(pass->unwound, site.location, pc);
        const struct rule *other =
            site.rule->kind == RULE_NONE ? finder->fallback_rule(finder->context) : NULL;
        rule = other ? other : site.rule;
        flags = rule->flags | (rule->flags & RULE_RECORD_BELOW_SP ? RULE_FRAME_RECORD : 0);
        place += (flags & RULE_TWO_RECORDS) != 0;
        if (flags & stop_at)
            break;
    }
    return rule;
}

/* An interrupted function with RULE_RECORD_ON_TOP has its frame record once the frame pointer
 * points at it. */
static unsigned flags_for_chain(const struct frame_state *frame, const struct rule *rule)
{
    const struct arch *arch = frame->arch;
    bool has_record = rule->flags & RULE_RECORD_ON_TOP &&
                      frame->registers.values[arch->fp] + 2 * (uint64_t)arch->word_size ==
                          frame_sp(frame) + (uint64_t)rule->cfa.offset;
    return rule->flags | (has_record ? RULE_FRAME_RECORD : 0);
}

static bool points_to_other_stack(const struct frame_state *frame, const struct rule *rule)
{
    return rule->kind == RULE_EXACT && rule->cfa.number != frame->arch->sp &&
           register_known(&frame->registers, rule->cfa.number) &&
           frame->last_cfa - frame_sp(frame) > MAX_FRAME_SIZE;
}

/* Continues along the kernel's chain where the copy ends, and returns why unwinding stopped. */
static enum unwind_end end_beyond_copy(struct pass *pass, const struct rule *rule, enum step step)
{
    const struct frame_state *frame = &pass->frame;
    const struct rule *last = follow_kernel_chain(pass, flags_for_chain(frame, rule), 0);
    unsigned last_flags = last ? last->flags : rule->flags;
    if ((last && last->kind == RULE_ROOT) || last_flags & RULE_ROOT_IF_TRUNCATED)
        return UNWIND_ROOT;
    if (pass->left_signal_stack)
        return UNWIND_SIGNAL_STACK;
    if (rule->flags & RULE_SWITCHES_STACK || points_to_other_stack(frame, rule) ||
        (last && step == STEP_FAILED))
        return UNWIND_STACK_SWITCH;
    if (step == STEP_NEEDS_STACK) {
        pass->unwound->wanted_address = frame->last_cfa;
        return UNWIND_OUT_OF_STACK;
    }
    return pass->lacks_registers && rule->kind != RULE_NONE ? UNWIND_NO_REGISTER : UNWIND_NO_RULE;
}

/* A runtime called C on its system stack, and C called back. The task's own stack continues to the
 * runtime's callers, through a placeholder at the current frame. The C frames in between are only
 * in the kernel's chain. Returns false if unwinding has ended, because C began the thread. */
static bool cross_callback(struct pass *pass, enum unwind_end *end)
{
    const struct rule *last =
        arch_has_link_register(pass->frame.arch)
            ? NULL
            : follow_kernel_chain(pass, RULE_FRAME_RECORD, RULE_SWITCHES_STACK);
    if (pass->site.rule->kind == RULE_ROOT) {
        *end = last && last->kind == RULE_ROOT ? UNWIND_ROOT : UNWIND_STACK_SWITCH;
        return false;
    }
    if (!last || !(last->flags & RULE_SWITCHES_STACK))
        add_frame(pass->unwound, pass->finder->gap(pass->finder->context), 0);
    *end = UNWIND_NO_RULE;
    return step_by_table(pass, pass->site.rule) == STEP_TAKEN;
}

/* On one stack, the interrupted code's frame is just above the registers that the kernel saved. */
static bool is_other_stack(uint64_t handler_sp, uint64_t interrupted_sp)
{
    enum { MAX_SIGNAL_FRAME_SIZE = 16 << 10 };
    return interrupted_sp - handler_sp > MAX_SIGNAL_FRAME_SIZE;
}

static enum unwind_end unwind_frames(struct pass *pass)
{
    struct unwound_stack *unwound = pass->unwound;
    const struct frame_state *frame = &pass->frame;
    unwound->count = unwound->root_sp = unwound->wanted_address = 0;
    if (!find_site(pass, frame, &pass->site))
        return UNWIND_NO_RULE;
    while (unwound->count < UNWIND_MAX_FRAMES) {
        const struct rule *rule = pass->site.rule;
        uint64_t sp = frame_sp(frame);
        if (sp > unwound->highest_sp && sp <= unwound->copy_end)
            unwound->highest_sp = sp;
        if (unwound->frames)
            unwound->frames[unwound->count] = native_frame_of(frame);
        unwound->locations[unwound->count++] = pass->site.location;
        if (rule->kind == RULE_ROOT) {
            if (!pass->site.is_synthetic && !frame->interrupted) {
                unwound->root_sp = sp;
                unwound->root_pc = frame_pc(frame);
            }
            return UNWIND_ROOT;
        }
        enum step step = step_to_caller(pass, &rule);
        if (step == STEP_NO_CALLER)
            return UNWIND_ROOT;
        if (step == STEP_BAD_RETURN)
            return UNWIND_BAD_RETURN;
        if (step != STEP_TAKEN)
            return end_beyond_copy(pass, rule, step);
        if (!(rule->flags & (RULE_SIGNAL_FRAME | RULE_CALLBACK)))
            continue;
        pass->left_signal_stack |=
            rule->flags & RULE_SIGNAL_FRAME && is_other_stack(sp, frame_sp(frame));
        enum unwind_end end;
        if (rule->flags & RULE_CALLBACK && pass->site.is_synthetic && !cross_callback(pass, &end))
            return end;
    }
    return UNWIND_NO_RULE;
}

static bool begin_pass(struct pass *pass, const struct arch *arch,
                       const struct sample_record *sample, uint64_t pc)
{
    if (!frame_state_init(&pass->frame, arch, sample))
        return false;
    if (pc)
        register_set(&pass->frame.registers, arch->pc, pc);
    pass->sampled_fp = pass->frame.registers.values[arch->fp];
    pass->lacks_registers = !register_known(&pass->frame.registers, arch->fp);
    pass->left_signal_stack = false;
    return true;
}

struct unwind_start {
    uint64_t pc;       /* to use instead of the sample's, unless it is 0 */
    bool may_disagree; /* the pc may be from another moment than the other registers */
};

static void unwind_from(struct unwound_stack *unwound, const struct arch *arch,
                        const struct sample_record *sample, struct unwind_start start,
                        const struct code_finder *finder)
{
    struct pass pass = { .unwound = unwound, .finder = finder, .chain = &sample->user_chain };
    unwound->count = unwound->root_sp = 0;
    unwound->end = UNWIND_NO_RULE;
    if (!begin_pass(&pass, arch, sample, start.pc))
        return;
    unwound->highest_sp = pass.frame.stack.start;
    unwound->copy_end = pass.frame.stack.start + pass.frame.stack.size;
    unwound->end = unwind_frames(&pass);
    /* The instructions at a pc from another moment prove nothing about this stack. */
    if (unwound->end == UNWIND_ROOT || !pass.saw_suspect || start.may_disagree)
        return;
    pass.is_checking = true;
    begin_pass(&pass, arch, sample, start.pc);
    unwound->end = unwind_frames(&pass);
}

static uint64_t interrupted_pc(const struct sample_record *sample)
{
    return has_precise_user_leaf(sample) && sample->user_chain.count
               ? sample->user_chain.addresses[0]
               : 0;
}

bool unwind_may_have_skidded(const struct arch *arch, const struct sample_record *sample)
{
    if (!has_precise_user_leaf(sample))
        return false;
    uint64_t pc = unwind_sampled_register(arch, sample, arch->pc);
    return interrupted_pc(sample) ? interrupted_pc(sample) != pc : pc == sample->ip;
}

/* The kernel puts a precise event's address into the interrupt's registers, and only the call chain
 * keeps the interrupt's own. Some processors save the other registers with the event too, so those
 * are tried second. */
void unwind_sample(struct unwound_stack *unwound, const struct arch *arch,
                   const struct sample_record *sample, const struct code_finder *finder)
{
    struct unwind_start start = { interrupted_pc(sample), unwind_may_have_skidded(arch, sample) };
    unwind_from(unwound, arch, sample, start, finder);
    if (unwound->end != UNWIND_BAD_RETURN || !start.pc || !start.may_disagree)
        return;
    start.pc = unwind_sampled_register(arch, sample, arch->pc);
    unwind_from(unwound, arch, sample, start, finder);
}
