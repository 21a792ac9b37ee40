#include "core/query/callers.h"

#include "core/query/call_tree.h"
#include "core/query/function_ref.h"

#include <errno.h>

enum { USUAL_LIMIT = 100 };

struct neighbour {
    function_id function;
    uint32_t covered_until; /* the end of the last subtree that it was counted for */
    struct amount amount;
};

struct neighbours {
    VEC(struct neighbour) list;
    struct map places; /* by function */
};

struct census {
    struct call_tree tree;
    bool *named;          /* by function */
    struct amount *below; /* by node: its subtree's sum */
    struct neighbours subjects, callers, callees;
    struct amount self, total;
};

static void census_free(struct census *c)
{
    struct neighbours *all[] = { &c->subjects, &c->callers, &c->callees };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        vec_free(&all[i]->list);
        map_free(&all[i]->places);
    }
    call_tree_free(&c->tree);
    free(c->named);
    free(c->below);
}

/* Nodes come in preorder, so one within a subtree that was counted has no new samples. */
static bool count_once(struct census *c, struct neighbours *side, function_id function,
                       uint32_t node)
{
    uint32_t place = map_get(&side->places, function);
    if (place == MAP_ABSENT) {
        place = (uint32_t)side->list.count;
        if (!map_put(&side->places, function, place) ||
            !vec_push(&side->list, (struct neighbour){ function }))
            return false;
    }
    struct neighbour *entry = &side->list.items[place];
    if (node >= entry->covered_until) {
        entry->covered_until = c->tree.nodes.items[node].end;
        amount_add(&entry->amount, c->below[node]);
    }
    return true;
}

static bool take_census(struct census *c)
{
    const struct call_node *nodes = c->tree.nodes.items;
    c->below = calloc(c->tree.nodes.count, sizeof *c->below);
    if (!c->below)
        return false;
    vec_each(tally, &c->tree.tallies) {
        c->below[tally->node] = tally->amount;
        if (c->named[nodes[tally->node].function])
            amount_add(&c->self, tally->amount);
    }
    for (size_t id = c->tree.nodes.count; id-- > 1;)
        amount_add(&c->below[nodes[id].parent], c->below[id]);
    for (uint32_t id = 1, covered_until = 0; id < c->tree.nodes.count; id++) {
        function_id function = nodes[id].function, caller = nodes[nodes[id].parent].function;
        bool is_called = nodes[id].parent != 0;
        if (is_called && c->named[caller] && !count_once(c, &c->callees, function, id))
            return false;
        if (!c->named[function])
            continue;
        if (!count_once(c, &c->subjects, function, id) ||
            (is_called && !count_once(c, &c->callers, caller, id)))
            return false;
        if (id >= covered_until) {
            covered_until = nodes[id].end;
            amount_add(&c->total, c->below[id]);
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

static void write_identity(const struct profile *p, struct json_writer *json, function_id id)
{
    const struct function *function = &p->functions.items[id];
    const struct module *module = &p->modules.items[function->module];
    jw_string(json, "key", function_key(p, id).text);
    jw_string(json, "symbol", profile_string(p, function->name));
    jw_string(json, "linkage_name", profile_string(p, function->linkage_name));
    jw_string(json, "module", profile_string(p, module->name));
    jw_string(json, "kind", module_kind_name(module->kind));
}

static void write_function(struct census *c, struct json_writer *json)
{
    const struct call_tree *tree = &c->tree;
    function_id first = 0;
    while (!c->named[first])
        first++;
    vec_sort(&c->subjects.list, heaviest_first);
    jw_object(json, "function");
    write_identity(tree->profile, json,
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
        write_identity(tree->profile, json, entry->function);
        jw_decimal(json, "weight", entry->amount.weight, tree->event->decimals);
        jw_int(json, "samples", entry->amount.samples);
        jw_double(json, "share", call_tree_share(tree, entry->amount));
        jw_end_object(json);
    }
    jw_end_array(json);
}

bool callers_answer(const struct profile *profile, struct params *params, struct sink *out,
                    struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(census_free) struct census c = { 0 };
    const char *ref = params_text(params, "function", NULL);
    uint32_t limit = USUAL_LIMIT;
    if (!params_integer(params, "limit", 0, UINT32_MAX, &limit, err) ||
        !selection_parse(&selection, params, err) || !params_refuse_rest(params, err))
        return false;
    if (!ref)
        return error_set(err, EINVAL, "say whose callers to list, as in function=main");
    c.named = function_ref_flags(profile, ref, err);
    if (!c.named || !call_tree_build(&c.tree, profile, &selection, CALLS_BY_FUNCTION, 0, err))
        return false;
    if (!take_census(&c))
        return error_no_memory(err);

    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    call_tree_write_heading(&c.tree, &json);
    write_function(&c, &json);
    jw_int(&json, "caller_count", (int64_t)c.callers.list.count);
    jw_int(&json, "callee_count", (int64_t)c.callees.list.count);
    write_side(&c.tree, &json, "callers", &c.callers, limit);
    write_side(&c.tree, &json, "callees", &c.callees, limit);
    jw_end_object(&json);
    sink_char(out, '\n');
    return true;
}
