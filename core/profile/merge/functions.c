/* Files from before static functions had a `defined_at` lack it. Such a function joins the one that
 * another file declares on the same line, where there is just one. */
#include "core/profile/merge/parts.h"

enum { AMBIGUOUS = 0 };

static uint64_t declaration_key(struct copier *copier, const struct frame *frame)
{
    const struct function *function = &copier->from->functions.items[frame->function];
    return hash_mix(pair_key(copy_id(copier, TABLE_MODULES, function->module),
                             copy_string(copier, function->linkage_name)),
                    frame->declaration_line);
}

static bool is_placed(const struct profile *profile, const struct frame *frame)
{
    return profile->functions.items[frame->function].defined_at != 0;
}

/* Returns whether the part has any function with a `defined_at`. */
static bool list_placed(struct copier *copier, struct map *placed)
{
    bool found = false;
    vec_each(frame, &copier->from->frames) {
        if (!frame->declaration_line || !is_placed(copier->from, frame))
            continue;
        uint64_t key = declaration_key(copier, frame);
        function_id function = copy_id(copier, TABLE_FUNCTIONS, frame->function),
                    known = map_get(placed, key);
        copier->to->failed |=
            !map_put(placed, key, known == MAP_ABSENT || known == function ? function : AMBIGUOUS);
        found = true;
    }
    return found;
}

void merge_functions(struct merge *merge)
{
    SCOPED(map_free) struct map placed = { 0 };
    SCOPED(vec_release) VEC(struct copier *) unplaced = { 0 };
    vec_each(part, &merge->parts)
        if (!list_placed(&part->copier, &placed))
            merge->builder.failed |= !vec_push(&unplaced, &part->copier);
    for (size_t i = 0; placed.count && i < unplaced.count; i++) {
        struct copier *copier = unplaced.items[i];
        vec_each(frame, &copier->from->frames) {
            function_id known = frame->declaration_line
                                    ? map_get(&placed, declaration_key(copier, frame))
                                    : MAP_ABSENT;
            if (known != MAP_ABSENT && known != AMBIGUOUS)
                copier->ids[TABLE_FUNCTIONS].items[frame->function] = known;
        }
    }
}
