#include "core/profile/file/expansion.h"

#include <errno.h>
#include <string.h>

bool check_expansion(uint64_t bytes, uint64_t input_size, struct error *err)
{
    if (size_for_expansion(bytes) <= input_size)
        return true;
    const char *trust = getenv("HEARTH_TRUST_INPUT");
    return (trust && strcmp(trust, "1") == 0) ||
           error_set(err, EFBIG,
                     "it unpacks to more than %d times its size; if you trust it, open it on your "
                     "own machine with HEARTH_TRUST_INPUT=1",
                     EXPANSION_RATIO);
}

bool check_inline_expansion(const struct profile *profile, uint64_t input_size, struct error *err)
{
    SCOPED(vec_release) u32_vec depths = { 0 };
    if (!vec_resize(&depths, profile->frames.count))
        return error_no_memory(err);
    uint64_t deepest = 0, total = 0;
    for (frame_id id = 1; id < profile->frames.count; id++) {
        frame_id outer = profile->frames.items[id].inlined_into;
        depths.items[id] = outer ? depths.items[outer] + 1 : 0;
        deepest = MAX(deepest, depths.items[id]);
    }
    /* This spares most profiles a pass over their stacks. */
    if (deepest * profile->stacks.count <= input_size * (EXPANSION_RATIO / EXPANSION_ROW_BYTES))
        return true;
    vec_each(stack, &profile->stacks)
        total += depths.items[profile->locations.items[stack->location].frame];
    return check_expansion(MIN(total, UINT64_MAX / EXPANSION_ROW_BYTES) * EXPANSION_ROW_BYTES,
                           input_size, err);
}
