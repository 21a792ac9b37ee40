#include "core/query/annotate/subject.h"

#include "core/query/function_ref.h"

struct candidate {
    double weight; /* recursion may take it past any sum that fits an integer */
    bool is_sampled, has_code;
};

static bool is_better(const struct candidate *a, const struct candidate *b, bool prefers_code)
{
    if (a->is_sampled != b->is_sampled)
        return a->is_sampled;
    return prefers_code && a->has_code != b->has_code ? a->has_code : a->weight > b->weight;
}

static void weigh(struct candidate *candidates, const struct annotation *annotation,
                  const struct amount *by_stack, bool innermost_only)
{
    const struct profile *profile = annotation->profile;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct location *place =
            &profile->locations.items[profile->stacks.items[id].location];
        for (frame_id at = place->frame; at && by_stack[id].samples;) {
            const struct frame *frame = &profile->frames.items[at];
            struct candidate *candidate = &candidates[frame->function];
            at = frame->inlined_into;
            if (at && annotation->no_inline)
                continue;
            candidate->weight += (double)by_stack[id].weight;
            candidate->is_sampled = true;
            if (!innermost_only)
                continue;
            if (!candidate->has_code)
                candidate->has_code =
                    code_index_find(&annotation->code, place->module, place->address);
            break;
        }
    }
}

bool choose_subject(struct annotation *annotation, const struct stack_sums *sums, const char *ref,
                    struct error *err)
{
    const struct profile *profile = annotation->profile;
    SCOPED(free_pointer) bool *named = ref ? function_ref_flags(profile, ref, err) : NULL;
    if (ref && !named)
        return false;
    SCOPED(free_pointer)
    struct candidate *candidates = calloc(profile->functions.count, sizeof *candidates);
    if (!candidates)
        return error_no_memory(err);
    weigh(candidates, annotation, ref ? sums->total : sums->own, !ref);
    bool found = false;
    for (function_id id = 0; id < profile->functions.count; id++) {
        if (named && !named[id])
            continue;
        if (!found || is_better(&candidates[id], &candidates[annotation->function], !ref))
            annotation->function = id;
        annotation->namesakes += named && candidates[id].is_sampled;
        found = true;
    }
    if (!named)
        annotation->namesakes = candidates[annotation->function].is_sampled;
    return true;
}
