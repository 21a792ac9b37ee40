#include "collector/unwind/assumed_rules.h"

void draft_frame_pointer(struct rule_draft *draft, const struct arch *arch)
{
    draft_begin(draft, RULE_ASSUMED, arch, arch->fp, 2 * arch->word_size);
    draft_register(draft, arch->fp, SAVED_AT_OFFSET, -2 * arch->word_size);
    draft_register(draft, arch->return_address, SAVED_AT_OFFSET, -arch->word_size);
}

const struct rule *rule_frame_pointer(struct interner *pool, const struct arch *arch)
{
    struct rule_draft draft;
    draft_frame_pointer(&draft, arch);
    return rule_intern(pool, arch, &draft);
}

const struct rule *rule_fixed_frame(struct interner *pool, const struct arch *arch, int32_t size)
{
    struct rule_draft draft;
    draft_begin(&draft, RULE_ASSUMED, arch, arch->sp, size);
    if (arch_has_link_register(arch)) /* it can only be saved as half of a frame record */
        draft_register(&draft, arch->fp, SAVED_AT_OFFSET, -2 * arch->word_size);
    draft_register(&draft, arch->return_address, SAVED_AT_OFFSET, -arch->word_size);
    return rule_intern(pool, arch, &draft);
}

const struct rule *rule_frameless(struct interner *pool, const struct arch *arch)
{
    return rule_fixed_frame(pool, arch, arch->word_size);
}
