#include "core/query/views/annotate/stack_sums.h"

#include "core/query/tree/interpreter_frames.h"
#include "core/query/tree/reshape.h"

bool stack_sums_build(struct stack_sums *sums, const struct profile *profile,
                      const struct selection *selection, const struct spans *spans,
                      bool shows_interpreter)
{
    SCOPED(shown_stacks_free) struct shown_stacks shown = { 0 };
    const struct event *event = spans->event;
    SCOPED(vec_release) u32_vec rows = { 0 };
    size_t count = profile->stacks.count;
    sums->own = calloc(count, sizeof *sums->own);
    sums->total = calloc(count, sizeof *sums->total);
    if (!sums->own || !sums->total || !selection_rows(selection, profile, event, &rows) ||
        (!shows_interpreter && !shown_stacks_build(&shown, profile)))
        return false;
    vec_each(row, &rows)
        amount_add(&sums->own[shown_leaf(&shown, event->samples.stack[*row])],
                   spans_amount(spans, *row));
    for (size_t id = count; id-- > 0;) {
        amount_add(&sums->total[id], sums->own[id]);
        if (id)
            amount_add(&sums->total[profile->stacks.items[id].caller], sums->total[id]);
    }
    return true;
}

void stack_sums_free(struct stack_sums *sums)
{
    free(sums->own);
    free(sums->total);
}

/* A tree of only the wanted stacks. 0 is the root, and also means none. */
struct links {
    stack_id nearest, parent, first_child, next_sibling;
};

bool stack_sums_walk(const struct stack_sums *sums, const struct profile *profile,
                     const struct map *wanted_locations, stack_visitor *visit, void *context)
{
    SCOPED(free_pointer) struct links *links = calloc(profile->stacks.count, sizeof *links);
    if (!links)
        return false;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        stack_id parent = links[id].nearest = links[stack->caller].nearest;
        if (!amount_is_some(sums->total[id]) ||
            map_get(wanted_locations, stack->location) == MAP_ABSENT)
            continue;
        links[id] = (struct links){ id, parent, 0, links[parent].first_child };
        links[parent].first_child = id;
    }
    for (stack_id id = links[0].first_child; id;) {
        visit(context, id, true);
        stack_id next = links[id].first_child;
        for (; id && !next; id = links[id].parent) {
            visit(context, id, false);
            next = links[id].next_sibling;
        }
        id = next;
    }
    return true;
}
