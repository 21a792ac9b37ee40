#include "core/query/annotate/subject.h"

#include "core/query/function_ref.h"
#include "core/query/wall_events.h"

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
        for (frame_id at = place->frame; at && amount_is_some(by_stack[id]);) {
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

/* 2 with source, 1 with only code. */
static int richness(const struct annotation *annotation, const struct map *declared, location_id id)
{
    const struct location *place = &annotation->profile->locations.items[id];
    const struct frame *frame = &annotation->profile->frames.items[place->frame];
    if (map_get(declared, pair_key(frame->file, frame->declaration_line)) != MAP_ABSENT)
        return 2;
    return code_index_find(&annotation->code, place->module, place->address) != NULL;
}

/* Every wait ends in the kernel or the C library, so what is worth a look is what called them.
 * NULL when memory runs out. */
static struct amount *lift_waits(const struct annotation *annotation, const struct amount *own)
{
    const struct profile *profile = annotation->profile;
    size_t count = profile->stacks.count;
    bool all_wait = event_is_off_cpu(profile, annotation->event);
    SCOPED(map_free) struct map declared = { 0 };
    SCOPED(free_pointer) struct {
        stack_id stack;
        int richness;
    } *best = calloc(count, sizeof *best);
    vec_each(source, &profile->sources)
        if (!map_put(&declared, pair_key(source->file, source->declaration_line), 0))
            return NULL;
    struct amount *lifted = best ? calloc(count, sizeof *lifted) : NULL;
    for (stack_id id = 1; lifted && id < count; id++) {
        struct stack stack = profile->stacks.items[id];
        int here = richness(annotation, &declared, stack.location);
        best[id] = best[stack.caller];
        if (here >= best[id].richness)
            best[id] = (__typeof__(*best)){ id, here };
        int64_t waiting = all_wait ? own[id].weight : own[id].waiting;
        lifted[id].weight += own[id].weight - waiting;
        lifted[best[id].stack].weight += waiting;
    }
    return lifted;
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
    bool lifts = !ref && event_has_waits(profile, annotation->event);
    SCOPED(free_pointer) struct amount *lifted = lifts ? lift_waits(annotation, sums->own) : NULL;
    if (lifts && !lifted)
        return error_no_memory(err);
    weigh(candidates, annotation, ref ? sums->total : lifts ? lifted : sums->own, !ref);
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
