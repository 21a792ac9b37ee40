#include "core/query/views/annotate/subject.h"

#include "core/query/select/function_ref.h"
#include "core/query/states/wall_events.h"

#include <string.h>

struct candidate {
    double weight; /* with recursion, this could overflow an integer */
    bool is_sampled, has_code;
};

static bool is_better(const struct candidate *a, const struct candidate *b, bool prefers_code)
{
    if (a->is_sampled != b->is_sampled)
        return a->is_sampled;
    return prefers_code && a->has_code != b->has_code ? a->has_code : a->weight > b->weight;
}

static bool is_on_line(const struct subject *subject, const struct frame *frame)
{
    const struct file_line *wanted = &subject->line;
    if (!wanted->line || frame->line != wanted->line)
        return !wanted->line;
    const char *file = profile_string(subject->profile, frame->file);
    return strncmp(file, wanted->file, wanted->file_length) == 0 && !file[wanted->file_length];
}

static void sum_candidates(struct candidate *candidates, const struct subject *subject,
                           const struct amount *by_stack, bool innermost_only)
{
    const struct profile *profile = subject->profile;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct location *place =
            &profile->locations.items[profile->stacks.items[id].location];
        for (frame_id at = place->frame; at && amount_is_some(by_stack[id]);) {
            const struct frame *frame = &profile->frames.items[at];
            struct candidate *candidate = &candidates[frame->function];
            at = frame->inlined_into;
            if ((at && subject->no_inline) || !is_on_line(subject, frame))
                continue;
            candidate->weight += (double)by_stack[id].weight;
            candidate->is_sampled = true;
            if (!innermost_only)
                continue;
            if (!candidate->has_code)
                candidate->has_code = code_index_find(subject->code, place->module, place->address);
            break;
        }
    }
}

/* Returns 2 if the location has source, 1 if it has only code, and 0 otherwise. */
static int detail_level(const struct subject *subject, const struct map *declared, location_id id)
{
    const struct location *place = &subject->profile->locations.items[id];
    const struct frame *frame = &subject->profile->frames.items[place->frame];
    if (map_get(declared, pair_key(frame->file, frame->declaration_line)) != MAP_ABSENT)
        return 2;
    return code_index_find(subject->code, place->module, place->address) != NULL;
}

/* Every wait ends in the kernel or the C library, so the caller is what matters. Returns the
 * amounts by stack with each wait moved to that caller, or NULL if memory runs out. */
static struct amount *move_waits_to_callers(const struct subject *subject, const struct amount *own)
{
    const struct profile *profile = subject->profile;
    size_t count = profile->stacks.count;
    bool all_wait = event_is_off_cpu(profile, subject->event);
    SCOPED(map_free) struct map declared = { 0 };
    SCOPED(free_pointer) struct {
        stack_id stack;
        int detail_level;
    } *best = calloc(count, sizeof *best);
    vec_each(source, &profile->sources)
        if (!map_put(&declared, pair_key(source->file, source->declaration_line), 0))
            return NULL;
    struct amount *moved = best ? calloc(count, sizeof *moved) : NULL;
    for (stack_id id = 1; moved && id < count; id++) {
        struct stack stack = profile->stacks.items[id];
        int here = detail_level(subject, &declared, stack.location);
        best[id] = best[stack.caller];
        if (here >= best[id].detail_level)
            best[id] = (__typeof__(*best)){ id, here };
        int64_t waiting = all_wait ? own[id].weight : own[id].waiting;
        moved[id].weight += own[id].weight - waiting;
        moved[best[id].stack].weight += waiting;
    }
    return moved;
}

bool subject_choose(struct subject *subject, const struct stack_sums *sums, const char *ref,
                    struct error *err)
{
    const struct profile *profile = subject->profile;
    SCOPED(free_pointer) bool *named = ref ? function_ref_flags(profile, ref, err) : NULL;
    if (ref && !named)
        return false;
    SCOPED(free_pointer)
    struct candidate *candidates = calloc(profile->functions.count, sizeof *candidates);
    if (!candidates)
        return error_no_memory(err);
    bool is_asked_for = ref || subject->line.line;
    bool moves_waits = !is_asked_for && event_has_waits(profile, subject->event);
    SCOPED(free_pointer)
    struct amount *moved = moves_waits ? move_waits_to_callers(subject, sums->own) : NULL;
    if (moves_waits && !moved)
        return error_no_memory(err);
    if (is_asked_for)
        sum_candidates(candidates, subject, sums->total, false);
    else
        sum_candidates(candidates, subject, moves_waits ? moved : sums->own, true);
    bool found = false;
    for (function_id id = 0; id < profile->functions.count; id++) {
        if (named && !named[id])
            continue;
        if (!found || is_better(&candidates[id], &candidates[subject->function], !is_asked_for))
            subject->function = id;
        subject->namesakes += named && candidates[id].is_sampled;
        found = true;
    }
    if (!named)
        subject->namesakes = candidates[subject->function].is_sampled;
    return true;
}
