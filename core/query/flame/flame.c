#include "core/query/flame/flame.h"

#include "core/query/flame/view.h"

enum { USUAL_WIDTH = 1200, GREATEST_WIDTH = 100000 };

static const char *const split_names[] = { "none", "process", "thread", NULL };
static const unsigned split_groupings[] = { 0, GROUP_BY_PROCESS, GROUP_BY_THREAD };

bool flame_answer(const struct profile *profile, struct params *params, struct sink *out,
                  struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(search_release) struct search *search = NULL;
    SCOPED(flame_view_free) struct flame_view view = { .width = USUAL_WIDTH, .window = { 0, 1 } };
    unsigned split = SPLIT_NONE;
    bool inverted = false;
    view.zoom = params_text(params, "zoom", NULL);
    if (!params_range(params, "window", 1, "as fractions such as 0.25,0.5", view.window, err) ||
        !params_integer(params, "width", 1, GREATEST_WIDTH, &view.width, err) ||
        !params_flag(params, "inverted", &inverted, err) ||
        !params_choice(params, "split", split_names, &split, err) ||
        !search_parse(&search, params, err) || !selection_parse(&selection, params, err) ||
        !params_refuse_rest(params, err))
        return false;

    SCOPED(call_tree_free) struct call_tree tree = { 0 };
    if (!call_tree_build(&tree, profile, &selection, CALLS_BY_FUNCTION, split_groupings[split],
                         err) ||
        (split != SPLIT_NONE && !event_require(tree.event, SAMPLE_THREAD, "split", err)) ||
        !call_tree_refuse_negative(&tree, "a flamegraph", err))
        return false;
    SCOPED(unfolding_free) struct unfolding unfolding = { &tree, split, inverted, search };
    if (!flame_view_choose(&view, &unfolding))
        return error_no_memory(err);
    return search_check(search, err) &&
           (flame_view_write_json(&view, &unfolding, out) || error_no_memory(err));
}
