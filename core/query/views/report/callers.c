#include "core/query/views/report/callers.h"

#include "core/query/select/function_ref.h"
#include "core/query/select/selection_params.h"
#include "core/query/tree/call_tree.h"
#include "core/query/views/reply/function_table.h"
#include "core/query/views/reply/paging.h"

#include <errno.h>

struct neighbour {
    function_id function;
    uint32_t covered_until; /* the end of the last subtree that it was counted for */
    struct amount amount;
};

struct neighbours {
    VEC(struct neighbour) list;
    struct map index_of; /* by function */
};

struct call_sums {
    struct call_tree tree;
    bool *is_subject;           /* by function */
    struct amount *subtree_sum; /* by node */
    struct neighbours subjects, callers, callees;
    struct amount self, total;
};

static void call_sums_free(struct call_sums *c)
{
    struct neighbours *all[] = { &c->subjects, &c->callers, &c->callees };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        vec_free(&all[i]->list);
        map_free(&all[i]->index_of);
    }
    call_tree_free(&c->tree);
    free(c->is_subject);
    free(c->subtree_sum);
}

/* Nodes are visited in preorder, so a node inside a subtree that was already counted adds no
 * samples. */
static bool count_once(struct call_sums *c, struct neighbours *side, function_id function,
                       uint32_t node)
{
    uint32_t index = map_get(&side->index_of, function);
    if (index == MAP_ABSENT) {
        index = (uint32_t)side->list.count;
        if (!map_put(&side->index_of, function, index) ||
            !vec_push(&side->list, (struct neighbour){ function }))
            return false;
    }
    struct neighbour *entry = &side->list.items[index];
    if (node >= entry->covered_until) {
        entry->covered_until = c->tree.nodes.items[node].end;
        amount_add(&entry->amount, c->subtree_sum[node]);
    }
    return true;
}

static bool sum_calls(struct call_sums *c)
{
    const struct call_node *nodes = c->tree.nodes.items;
    c->subtree_sum = calloc(c->tree.nodes.count, sizeof *c->subtree_sum);
    if (!c->subtree_sum)
        return false;
    vec_each(sum, &c->tree.node_sums) {
        c->subtree_sum[sum->node] = sum->amount;
        if (c->is_subject[nodes[sum->node].function])
            amount_add(&c->self, sum->amount);
    }
    for (size_t id = c->tree.nodes.count; id-- > 1;)
        amount_add(&c->subtree_sum[nodes[id].parent], c->subtree_sum[id]);
    for (uint32_t id = 1, covered_until = 0; id < c->tree.nodes.count; id++) {
        function_id function = nodes[id].function, caller = nodes[nodes[id].parent].function;
        bool is_called = nodes[id].parent != 0;
        if (is_called && c->is_subject[caller] && !count_once(c, &c->callees, function, id))
            return false;
        if (!c->is_subject[function])
            continue;
        if (!count_once(c, &c->subjects, function, id) ||
            (is_called && !count_once(c, &c->callers, caller, id)))
            return false;
        if (id >= covered_until) {
            covered_until = nodes[id].end;
            amount_add(&c->total, c->subtree_sum[id]);
        }
    }
    return true;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    int order = COMPARE(b->amount.weight, a->amount.weight);
    return order ? order : COMPARE(a->function, b->function);
}

static void write_function(struct call_sums *c, struct json_writer *json)
{
    const struct call_tree *tree = &c->tree;
    function_id first = 0;
    while (!c->is_subject[first])
        first++;
    vec_sort(&c->subjects.list, heaviest_first);
    jw_object(json, "function");
    function_write_members(json, tree->profile,
                           c->subjects.list.count ? c->subjects.list.items[0].function : first);
    jw_int(json, "namesakes", (int64_t)c->subjects.list.count);
    call_tree_write_self_and_total(tree, json, c->self, c->total);
    jw_end_object(json);
}

static void write_side(const struct call_tree *tree, struct json_writer *json, const char *key,
                       struct neighbours *side, size_t limit)
{
    vec_sort(&side->list, heaviest_first);
    jw_array(json, key);
    for (size_t i = 0; i < MIN(side->list.count, limit); i++) {
        const struct neighbour *entry = &side->list.items[i];
        jw_object(json, NULL);
        function_write_members(json, tree->profile, entry->function);
        jw_decimal(json, "weight", entry->amount.weight, tree->event->decimals);
        jw_int(json, "samples", entry->amount.samples);
        jw_double(json, "share", call_tree_share(tree, entry->amount));
        jw_end_object(json);
    }
    jw_end_array(json);
}

bool callers_reply(const struct profile *profile, struct params *params, struct sink *out,
                   struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(call_sums_free) struct call_sums c = { 0 };
    const char *ref = params_text(params, "function", NULL);
    uint32_t limit = DEFAULT_PAGE_ROWS;
    if (!params_integer(params, "limit", 0, NO_LIMIT, &limit, err) ||
        !selection_take_rest(&selection, profile, params, err))
        return false;
    if (!ref)
        return error_set(err, EINVAL, "say whose callers to list, as in function=main");
    c.is_subject = function_ref_flags(profile, ref, err);
    if (!c.is_subject || !call_tree_recall(&c.tree, profile, &selection, CALLS_BY_FUNCTION, 0, err))
        return false;
    if (!sum_calls(&c))
        return error_no_memory(err);

    struct json_writer json = json_reply_begin(out);
    call_tree_write_heading(&c.tree, &json);
    write_function(&c, &json);
    jw_int(&json, "caller_count", (int64_t)c.callers.list.count);
    jw_int(&json, "callee_count", (int64_t)c.callees.list.count);
    write_side(&c.tree, &json, "callers", &c.callers, limit);
    write_side(&c.tree, &json, "callees", &c.callees, limit);
    json_reply_end(&json);
    return true;
}
