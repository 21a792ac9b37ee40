#include "collector/unwind/walk.h"

#include "collector/unwind/walker.h"

/* A register that points further away than this holds data, or points into another stack. */
enum { LARGEST_FRAME = 8 << 20 };

/* One pass over a stack. The first trusts the unwind tables. If that meets a doubtful return
 * address, a second checks the tables against the instructions. */
struct pass {
    struct walk *walk;
    const struct code_finder *finder;
    const struct chain *chain; /* the kernel's walk along frame pointers */
    struct walker walker;
    struct code_site site; /* of the walker's frame */
    uint64_t sampled_fp;
    bool lacks_registers, is_checking;
    bool met_doubt, left_signal_stack;
};

enum step {
    STEP_TAKEN,
    STEP_NO_CALLER, /* the function was entered with a return address of zero */
    STEP_BAD_RETURN,
    STEP_NEEDS_STACK,
    STEP_FAILED,
};

uint64_t walk_sampled_register(const struct arch *arch, const struct sample_record *sample,
                               unsigned number)
{
    uint64_t value = sample_register(sample, arch->sample_index[number]);
    return arch->word_size == 8 ? value : (uint32_t)value;
}

static enum step step_of(enum evaluation outcome)
{
    return outcome == EVALUATED          ? STEP_TAKEN
           : outcome == NEEDS_MORE_STACK ? STEP_NEEDS_STACK
                                         : STEP_FAILED;
}

static inline bool find_site(const struct pass *pass, const struct walker *walker,
                             struct code_site *site)
{
    const struct code_finder *finder = pass->finder;
    return finder->find(finder->context, walker_pc(walker), !walker->interrupted, site);
}

static void add_frame(struct walk *walk, uint32_t location)
{
    if (walk->count < WALK_MAX_FRAMES)
        walk->locations[walk->count++] = location;
}

static inline enum step step_by_table(struct pass *pass, const struct rule *rule)
{
    struct walker *walker = &pass->walker;
    enum evaluation outcome =
        walker_step_plainly(walker, rule) ? EVALUATED : walker_step(walker, rule);
    if (outcome != EVALUATED)
        return step_of(outcome);
    if (find_site(pass, walker, &pass->site) && !pass->site.is_doubtful)
        return STEP_TAKEN;
    pass->met_doubt = true;
    return STEP_BAD_RETURN;
}

/* A step by a rule that may be wrong, which is undone unless it lands where a caller can be. */
static enum step try_step(struct pass *pass, const struct rule *rule)
{
    struct walker moved = pass->walker;
    enum evaluation outcome = walker_step(&moved, rule);
    pass->walker.last_cfa = moved.last_cfa;
    if (outcome == NEEDS_MORE_STACK && rule->kind == RULE_ASSUMED &&
        moved.last_cfa - walker_sp(&moved) > LARGEST_FRAME)
        return STEP_FAILED;
    if (outcome != EVALUATED)
        return step_of(outcome);
    struct code_site caller;
    bool is_code = find_site(pass, &moved, &caller);
    if (!is_code || caller.is_doubtful) {
        pass->met_doubt |= rule->kind == RULE_TRACED && (is_code || walker_pc(&moved) == 0);
        return STEP_FAILED;
    }
    pass->walker = moved;
    pass->site = caller;
    return STEP_TAKEN;
}

/* A return address that no call precedes is believed only if the instructions, too, show that the
 * function was entered with it. Where they contradict the rule, they are followed instead. */
static enum step step_and_check(struct pass *pass, const struct rule *rule)
{
    const struct code_finder *finder = pass->finder;
    struct walker before = pass->walker, by_rule = before, by_code = before;
    struct code_site caller;
    enum evaluation outcome = walker_step(&by_rule, rule);
    pass->walker.last_cfa = by_rule.last_cfa;
    if (outcome != EVALUATED)
        return step_of(outcome);
    bool is_code = find_site(pass, &by_rule, &caller);
    bool is_sound = is_code && !caller.is_doubtful;
    bool needs_proof = !is_sound || before.interrupted;
    const struct rule *proven =
        needs_proof && !(rule->flags & RULE_SIGNAL_FRAME)
            ? finder->proven_rule(finder->context, walker_pc(&before), !before.interrupted)
            : NULL;
    if (proven && walker_step(&by_code, proven) == EVALUATED) {
        if (walker_sp(&by_code) != walker_sp(&by_rule) ||
            walker_pc(&by_code) != walker_pc(&by_rule))
            return try_step(pass, proven) == STEP_TAKEN ? STEP_TAKEN : STEP_BAD_RETURN;
        if (walker_pc(&by_rule) == 0)
            return STEP_NO_CALLER;
        is_sound = is_code;
    }
    if (!is_sound)
        return STEP_BAD_RETURN;
    pass->walker = by_rule;
    pass->site = caller;
    return STEP_TAKEN;
}

/* Where the function aligned its stack, its frame record is at one of a few places. It is found
 * only if just one of them has a return address: the padding may hold those of earlier calls. */
static bool find_frame_record(const struct pass *pass, struct frame_size size, uint64_t *fp)
{
    enum { RECORD_ALIGNMENT = 16 };
    const struct walker *walker = &pass->walker;
    const struct arch *arch = walker->arch;
    const struct code_finder *finder = pass->finder;
    size_t found = 0;
    for (int32_t distance = size.least; distance <= size.most; distance += arch->word_size) {
        uint64_t place = walker_sp(walker) + (uint64_t)distance, pc;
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
static enum step step_without_fp(struct pass *pass, const struct rule *rule)
{
    struct walker *walker = &pass->walker;
    const struct code_finder *finder = pass->finder;
    struct frame_size size =
        finder->frame_size(finder->context, walker_pc(walker), !walker->interrupted);
    uint64_t fp = walker_sp(walker) + (uint64_t)size.least;
    if (!size.is_known || (size.least != size.most && !(rule->flags & RULE_FRAME_RECORD &&
                                                        find_frame_record(pass, size, &fp))))
        return STEP_FAILED;
    register_set(&walker->registers, walker->arch->fp, fp);
    enum step step = try_step(pass, rule);
    if (step != STEP_TAKEN)
        walker->registers.known &= ~(UINT64_C(1) << walker->arch->fp);
    return step;
}

static bool lacks_fp(const struct walker *walker, const struct rule *rule)
{
    return !register_known(&walker->registers, walker->arch->fp) && !walker->sp_is_lower_bound &&
           (rule->kind == RULE_EXACT || rule->kind == RULE_TRACED);
}

/* Tries the frame's own rule and then the alternatives. `rule` becomes the last that was tried. */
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
        if (step == STEP_FAILED && kind == RULE_TRACED && pass->is_checking) {
            step = step_and_check(pass, *rule);
            step = step == STEP_BAD_RETURN ? STEP_FAILED : step;
        }
    }
    if (step != STEP_FAILED)
        return step;
    if (lacks_fp(&pass->walker, *rule))
        return step_without_fp(pass, *rule);
    const struct rule *other =
        kind == RULE_EXACT ? NULL : pass->finder->last_resort(pass->finder->context);
    if (!other || (*rule)->flags & RULE_SWITCHES_STACK)
        return (*rule)->flags & RULE_DISPROVED ? STEP_BAD_RETURN : STEP_FAILED;
    *rule = other;
    return try_step(pass, other);
}

/* The place in the kernel's chain of the return address in the frame record that the frame pointer
 * points at, or past its end if the kernel did not come by that record. */
static size_t place_in_chain(const struct pass *pass)
{
    const struct walker *walker = &pass->walker;
    if (!register_known(&walker->registers, walker->arch->fp))
        return pass->chain->count;
    uint64_t fp = walker->registers.values[walker->arch->fp];
    size_t place = 1;
    for (uint64_t link = pass->sampled_fp; place < pass->chain->count && link != fp; place++)
        if (!stack_read(&walker->stack, link, walker->arch->word_size, &link))
            return pass->chain->count;
    return place;
}

/* The same by the return address into the walker's frame, for a function that never recurses. */
static size_t place_after_pc(const struct pass *pass)
{
    const struct chain *chain = pass->chain;
    size_t place = 1;
    while (place < chain->count &&
           (chain->addresses[place] & pass->walker.arch->address_mask) != walker_pc(&pass->walker))
        place++;
    return place + 1;
}

/* The kernel followed frame pointers through all stacks when it took the sample. From the walker's
 * frame, whose rule has `flags`, its chain is right for as long as each function in turn has a
 * frame record. Returns the rule of the last frame that it added, or NULL if it added none. It
 * stops early at a rule that has one of the flags in `stop_at`. */
static const struct rule *follow_kernel_chain(struct pass *pass, unsigned flags, unsigned stop_at)
{
    const struct code_finder *finder = pass->finder;
    const struct rule *rule = NULL;
    bool loses_fp = flags & RULE_SWITCHES_STACK && arch_has_link_register(pass->walker.arch);
    for (size_t place = loses_fp ? place_after_pc(pass) : place_in_chain(pass);
         place < pass->chain->count && flags & (RULE_FRAME_RECORD | RULE_CALLERS_RECORD); place++) {
        uint64_t pc = pass->chain->addresses[place] & pass->walker.arch->address_mask;
        struct code_site site, skipped;
        if (!finder->find(finder->context, pc, !(flags & RULE_SIGNAL_FRAME), &site) ||
            site.is_doubtful)
            break;
        if (flags & RULE_CALLERS_RECORD) {
            uint64_t target = finder->call_target(finder->context, pc);
            if (!target || !finder->find(finder->context, target, false, &skipped))
                break;
            add_frame(pass->walk, skipped.location);
        }
        add_frame(pass->walk, site.location);
        const struct rule *other =
            site.rule->kind == RULE_NONE ? finder->last_resort(finder->context) : NULL;
        rule = other ? other : site.rule;
        flags = rule->flags | (rule->flags & RULE_RECORD_BELOW_SP ? RULE_FRAME_RECORD : 0);
        place += (flags & RULE_TWO_RECORDS) != 0;
        if (flags & stop_at)
            break;
    }
    return rule;
}

/* An interrupted Go function has its frame record from when the frame pointer points at it. */
static unsigned flags_for_chain(const struct walker *walker, const struct rule *rule)
{
    const struct arch *arch = walker->arch;
    bool has_record = rule->flags & RULE_RECORD_ON_TOP &&
                      walker->registers.values[arch->fp] + 2 * (uint64_t)arch->word_size ==
                          walker_sp(walker) + (uint64_t)rule->cfa.offset;
    return rule->flags | (has_record ? RULE_FRAME_RECORD : 0);
}

static bool points_to_other_stack(const struct walker *walker, const struct rule *rule)
{
    return rule->kind == RULE_EXACT && rule->cfa.number != walker->arch->sp &&
           register_known(&walker->registers, rule->cfa.number) &&
           walker->last_cfa - walker_sp(walker) > LARGEST_FRAME;
}

/* Where the copy leads no further, the kernel's chain may. Otherwise this says why not. */
static enum walk_end end_beyond_copy(struct pass *pass, const struct rule *rule, enum step step)
{
    const struct walker *walker = &pass->walker;
    const struct rule *last = follow_kernel_chain(pass, flags_for_chain(walker, rule), 0);
    unsigned last_flags = last ? last->flags : rule->flags;
    if ((last && last->kind == RULE_ROOT) || last_flags & RULE_ROOT_IF_CUT)
        return WALK_ROOT;
    if (pass->left_signal_stack)
        return WALK_SIGNAL_STACK;
    if (rule->flags & RULE_SWITCHES_STACK || points_to_other_stack(walker, rule) ||
        (last && step == STEP_FAILED))
        return WALK_STACK_SWITCH;
    if (step == STEP_NEEDS_STACK) {
        pass->walk->wanted_address = walker->last_cfa;
        return WALK_OUT_OF_STACK;
    }
    return pass->lacks_registers && rule->kind != RULE_NONE ? WALK_NO_REGISTER : WALK_NO_RULE;
}

/* Go called C on its system stack, and C called back. The goroutine's stack goes on to the Go
 * callers, through a placeholder where the walker stands. The C frames in between are only in the
 * kernel's chain. Returns false if the walk has ended, since C began the thread. */
static bool cross_callback(struct pass *pass, enum walk_end *end)
{
    const struct rule *last =
        arch_has_link_register(pass->walker.arch)
            ? NULL
            : follow_kernel_chain(pass, RULE_FRAME_RECORD, RULE_SWITCHES_STACK);
    if (pass->site.rule->kind == RULE_ROOT) {
        *end = last && last->kind == RULE_ROOT ? WALK_ROOT : WALK_STACK_SWITCH;
        return false;
    }
    if (!last || !(last->flags & RULE_SWITCHES_STACK))
        add_frame(pass->walk, pass->finder->gap(pass->finder->context));
    *end = WALK_NO_RULE;
    return step_by_table(pass, pass->site.rule) == STEP_TAKEN;
}

/* On one stack, the interrupted code's frame is just above the registers that the kernel saved. */
static bool is_other_stack(uint64_t handler_sp, uint64_t interrupted_sp)
{
    enum { LARGEST_SIGNAL_FRAME = 16 << 10 };
    return interrupted_sp - handler_sp > LARGEST_SIGNAL_FRAME;
}

static enum walk_end walk_frames(struct pass *pass)
{
    struct walk *walk = pass->walk;
    const struct walker *walker = &pass->walker;
    walk->count = walk->root_sp = walk->wanted_address = 0;
    if (!find_site(pass, walker, &pass->site))
        return WALK_NO_RULE;
    while (walk->count < WALK_MAX_FRAMES) {
        const struct rule *rule = pass->site.rule;
        uint64_t sp = walker_sp(walker);
        walk->locations[walk->count++] = pass->site.location;
        if (rule->kind == RULE_ROOT) {
            if (!pass->site.is_planted && !walker->interrupted) {
                walk->root_sp = sp;
                walk->root_pc = walker_pc(walker);
            }
            return WALK_ROOT;
        }
        enum step step = step_to_caller(pass, &rule);
        if (step == STEP_NO_CALLER)
            return WALK_ROOT;
        if (step == STEP_BAD_RETURN)
            return WALK_BAD_RETURN;
        if (step != STEP_TAKEN)
            return end_beyond_copy(pass, rule, step);
        if (!(rule->flags & (RULE_SIGNAL_FRAME | RULE_CALLBACK)))
            continue;
        pass->left_signal_stack |=
            rule->flags & RULE_SIGNAL_FRAME && is_other_stack(sp, walker_sp(walker));
        enum walk_end end;
        if (rule->flags & RULE_CALLBACK && pass->site.is_planted && !cross_callback(pass, &end))
            return end;
    }
    return WALK_NO_RULE;
}

static bool begin_pass(struct pass *pass, const struct arch *arch,
                       const struct sample_record *sample, uint64_t pc)
{
    if (!walker_begin(&pass->walker, arch, sample))
        return false;
    if (pc)
        register_set(&pass->walker.registers, arch->pc, pc);
    pass->sampled_fp = pass->walker.registers.values[arch->fp];
    pass->lacks_registers = !register_known(&pass->walker.registers, arch->fp);
    pass->left_signal_stack = false;
    return true;
}

void walk_stack(struct walk *walk, const struct arch *arch, const struct sample_record *sample,
                struct walk_start start, const struct code_finder *finder)
{
    struct pass pass = { .walk = walk, .finder = finder, .chain = &sample->user_chain };
    walk->count = walk->root_sp = 0;
    walk->end = WALK_NO_RULE;
    if (!begin_pass(&pass, arch, sample, start.pc))
        return;
    walk->copy_end = pass.walker.stack.start + pass.walker.stack.size;
    walk->end = walk_frames(&pass);
    /* The instructions at a pc from another moment prove nothing about this stack. */
    if (walk->end == WALK_ROOT || !pass.met_doubt || start.may_disagree)
        return;
    pass.is_checking = true;
    begin_pass(&pass, arch, sample, start.pc);
    walk->end = walk_frames(&pass);
}
