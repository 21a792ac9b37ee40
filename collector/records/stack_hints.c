#include "collector/records/stack_hints.h"

#include "core/base/macros.h"

enum {
    GROWTH = 8,
    SLACK_BYTES = 4096, /* for the outermost frame's own contents */
    /* Too short to lengthen a copy. It stays until a stack in the region is found to end. */
    REACH_HOPELESS = 1,
};

static void set_reach(struct stack_hints *hints, uint32_t pid, uint64_t sp, uint64_t reach)
{
    struct stack_hint_key key = stack_hint_key(pid, sp);
    hints->slots[key.slot] = (uint64_t)key.tag << 32 | reach;
}

void stack_hints_note_short(struct stack_hints *hints, uint32_t pid, uint64_t sp, uint64_t size,
                            uint64_t wanted)
{
    uint32_t reach = stack_hints_reach(hints, pid, sp);
    uint64_t needed = wanted ? wanted - sp : size;
    if (reach == REACH_HOPELESS)
        return;
    if (size >= MAX_DEEP_COPY) {
        set_reach(hints, pid, sp, REACH_HOPELESS);
    } else if (needed < MAX_DEEP_COPY) {
        uint64_t next = MIN(MAX(size * GROWTH, needed + STACK_REGION_BYTES), MAX_DEEP_COPY);
        set_reach(hints, pid, sp, MAX(reach, sp % STACK_REGION_BYTES + next));
    }
}

void stack_hints_note_end(struct stack_hints *hints, uint32_t pid, uint64_t sp, uint64_t size,
                          uint64_t used)
{
    bool has_hint = stack_hints_reach(hints, pid, sp) != 0;
    if (!has_hint && (size <= STACK_REGION_BYTES || size <= used + STACK_REGION_BYTES))
        return;
    /* The regions on the way to the end are on the same stack. */
    uint64_t start = sp - sp % STACK_REGION_BYTES, reach = sp - start + used + SLACK_BYTES;
    set_reach(hints, pid, sp, reach);
    for (uint64_t offset = STACK_REGION_BYTES; offset + STACK_REGION_BYTES < reach;
         offset += STACK_REGION_BYTES)
        set_reach(hints, pid, start + offset, reach - offset);
}
