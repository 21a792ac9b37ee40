#include "collector/code/go_rules.h"

#include "collector/unwind/assumed_rules.h"

#include <string.h>

static bool is(const struct go_place *place, const char *function)
{
    return strcmp(place->function, function) == 0;
}

bool go_is_placeholder(const struct go_place *place)
{
    return is(place, "runtime.systemstack_switch");
}

/* mcall and morestack hand the thread to the scheduler, and never return. Go's own tracebacks also
 * end at its signal handler, but there the interrupted code is the caller. */
static bool is_root(const struct go_place *place)
{
    return (place->is_outermost && !is(place, "runtime.sigtramp")) || is(place, "runtime.mcall") ||
           is(place, "runtime.morestack");
}

/* A signal handler makes it look as if the interrupted instruction had called these. */
static bool is_injected(const struct go_place *place)
{
    return is(place, "runtime.asyncPreempt") || is(place, "runtime.sigpanic0") ||
           is(place, "runtime.sigpanic");
}

/* Go runs C, the vDSO and parts of its runtime on a system stack. On x86-64 the frame pointer still
 * points into the goroutine's stack: at this function's frame record, or, where it has none as
 * before Go 1.21, at its caller's. On AArch64 only systemstack leaves it so, from Go 1.21; before
 * that it is zero, and the kernel's chain ends. */
static const struct rule *switch_rule(const struct go_place *place, const struct arch *arch,
                                      struct interner *pool)
{
    struct rule_draft draft;
    if (arch == &arch_x86_64)
        draft_frame_pointer(&draft, arch);
    else
        draft_begin(&draft, RULE_NONE, arch, arch->sp, 0);
    draft.flags = RULE_SWITCHES_STACK;
    if (arch == &arch_aarch64 && is(place, "runtime.systemstack"))
        draft.flags |= RULE_FRAME_RECORD;
    if (place->frame_size == 0 && arch == &arch_x86_64)
        draft.flags |= RULE_CALLERS_RECORD;
    if (place->frame_size == 0 && is(place, "runtime.systemstack"))
        draft.flags |= RULE_ROOT_IF_CUT;
    return rule_intern(pool, arch, &draft);
}

/* The handler pushed the link register, and replaced it with the interrupted pc. */
static void draft_injected_with_link(struct rule_draft *draft, const struct arch *arch,
                                     int32_t frame_size)
{
    enum { PUSHED = 16 };
    draft_begin(draft, RULE_EXACT, arch, arch->sp, frame_size + PUSHED);
    draft->return_register = arch->pc;
    draft_register(draft, arch->return_address, SAVED_AT_OFFSET, -PUSHED);
    if (frame_size > 0)
        draft_register(draft, arch->pc, SAVED_AT_OFFSET, -frame_size - PUSHED);
    else
        draft_register(draft, arch->pc, IN_REGISTER, arch->return_address);
}

const struct rule *go_rule(const struct go_place *place, bool is_return_address,
                           const struct arch *arch, struct interner *pool)
{
    if (is_root(place))
        return &rule_root;
    /* cgocallback builds a frame of the same size on the stack that it moves to. */
    bool is_callback = is(place, "runtime.cgocallback");
    bool switches = place->switches_stacks && !is_callback;
    if (switches && (place->frame_size > 0 || is_return_address))
        return switch_rule(place, arch, pool);

    bool has_link = arch_has_link_register(arch);
    int32_t frame_size = MIN(place->frame_size, INT32_MAX / 2);
    struct rule_draft draft;
    draft_begin(&draft, switches ? RULE_TRACED : RULE_EXACT, arch, arch->sp,
                frame_size + (has_link ? 0 : arch->word_size));
    if (has_link && is_injected(place))
        draft_injected_with_link(&draft, arch, frame_size);
    else if (!has_link || frame_size > 0)
        draft_register(&draft, arch->return_address, SAVED_AT_OFFSET,
                       has_link ? -frame_size : -arch->word_size);
    if (arch == &arch_x86_64 && frame_size > 0) {
        if (!is_callback)
            draft_register(&draft, arch->fp, SAVED_AT_OFFSET, -2 * arch->word_size);
        draft.flags = is_return_address ? RULE_FRAME_RECORD : RULE_RECORD_ON_TOP;
    } else if (arch == &arch_x86_64 && !switches) {
        draft.flags = RULE_CALLERS_RECORD;
    } else if (has_link && frame_size > 0 && is_return_address) {
        draft.flags = RULE_RECORD_BELOW_SP;
    }
    /* From Go 1.21 the assembler gives crosscall2 a frame record on top of the one that it makes.
     */
    if (is_return_address && frame_size % 16 == 0 && is(place, "crosscall2"))
        draft.flags |= RULE_TWO_RECORDS;
    draft.flags |= (is_callback ? RULE_CALLBACK : 0) | (switches ? RULE_SWITCHES_STACK : 0) |
                   (is_injected(place) ? RULE_SIGNAL_FRAME : 0);
    return rule_intern(pool, arch, &draft);
}
