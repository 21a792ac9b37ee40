#include "core/query/views/flame/relocate.h"

#include "core/base/text.h"
#include "core/query/views/flame/flame.h"
#include "core/query/views/flame/zoom.h"

#include <math.h>

#define OLD_PREFIX "old-"

/* A branch on the path that most of the frame's samples take in the new graph. */
struct candidate {
    struct flame_branch branch;
    double overlap; /* the weight that it shares with the frame, over the weight of both */
};

struct relocation {
    struct params old_params, new_params;
    struct flame_graph old, new;
    u32_vec route; /* to the frame in the old graph */
    uint64_t group_hash;
    double frame_weight;
    bool *is_shared; /* by node of the new tree: whether a stack of the frame ends there */
    branch_list children;
    VEC(struct candidate) path;
};

static void relocation_free(struct relocation *r)
{
    flame_graph_free(&r->old);
    flame_graph_free(&r->new);
    params_free(&r->old_params);
    params_free(&r->new_params);
    vec_free(&r->route);
    free(r->is_shared);
    vec_free(&r->children);
    vec_free(&r->path);
}

static bool is_transform(const char *key)
{
    enum selector selector = selector_find(key);
    return selector < SELECTOR_COUNT && selector_is_transform(selector);
}

/* Each graph gets its own transforms, and both get the other parameters. */
static bool divide_params(struct relocation *r, const struct params *params)
{
    vec_each(param, &params->given) {
        const char *key = param->key;
        bool is_old = starts_with(key, OLD_PREFIX) && is_transform(key + strlen(OLD_PREFIX));
        if (param->taken)
            continue;
        if (!is_transform(key) &&
            !params_add(&r->old_params, is_old ? key + strlen(OLD_PREFIX) : key, param->value))
            return false;
        if (!is_old && !params_add(&r->new_params, key, param->value))
            return false;
    }
    return true;
}

static double weight_of(const struct lazy_tree *lazy, uint32_t walker)
{
    return fmax(fabs((double)walker_amount(lazy, walker).weight), 1);
}

/* Sets group_hash, frame_weight and is_shared. */
static bool mark_stacks(struct relocation *r, struct flame_branch root)
{
    struct lazy_tree *lazy = &r->old.lazy_tree;
    const u32_vec *old_nodes = &r->old.tree.node_of_stack, *new_nodes = &r->new.tree.node_of_stack;
    SCOPED(free_pointer) bool *is_leaf = calloc(r->old.tree.nodes.count, sizeof *is_leaf);
    r->is_shared = calloc(r->new.tree.nodes.count, sizeof *r->is_shared);
    if (!is_leaf || !r->is_shared)
        return false;
    struct flame_branch branch = root;
    vec_each(subject, &r->route) {
        if (!branch_expand(lazy, &branch, &r->children))
            return false;
        const struct flame_branch *child = r->children.items;
        while (child->subject != *subject)
            child++;
        branch = *child;
    }
    r->group_hash = branch.group_hash;
    for (uint32_t i = branch.first_walker; i < branch.end_walker; i++) {
        is_leaf[lazy->walkers.items[i].leaf] = true;
        r->frame_weight += weight_of(lazy, i);
    }
    for (size_t stack = 0; stack < old_nodes->count && stack < new_nodes->count; stack++)
        r->is_shared[new_nodes->items[stack]] |= is_leaf[old_nodes->items[stack]];
    return true;
}

static bool follow_samples(struct relocation *r)
{
    struct lazy_tree *lazy = &r->new.lazy_tree;
    struct flame_branch branch;
    if (!lazy_tree_begin(lazy, &branch))
        return false;
    while (lazy->steps_taken < STEP_BUDGET) {
        if (!branch_expand(lazy, &branch, &r->children))
            return false;
        double most = 0, overlap = 0;
        vec_each(child, &r->children) {
            double shared = 0, others = 0;
            for (uint32_t i = child->first_walker; i < child->end_walker; i++) {
                if (r->is_shared[lazy->walkers.items[i].leaf])
                    shared += weight_of(lazy, i);
                else
                    others += weight_of(lazy, i);
            }
            if (child->group_hash == r->group_hash && shared > most) {
                most = shared;
                overlap = shared / (fmax(r->frame_weight, shared) + others);
                branch = *child;
            }
        }
        if (most == 0)
            break;
        if (!vec_push(&r->path, (struct candidate){ branch, overlap }))
            return false;
    }
    return true;
}

/* Recursion leaves several calls with the same samples. The same caller then decides, and after
 * that the nearest depth. */
static size_t distance(const struct relocation *r, size_t step, size_t at)
{
    bool has_same_caller =
        step && at ? r->path.items[at - 1].branch.subject == r->route.items[step - 1] : step == at;
    return MAX(step, at) - MIN(step, at) + (has_same_caller ? 0 : r->route.count + r->path.count);
}

/* Returns the branch that a step of the route has become, or NULL. */
static const struct flame_branch *counterpart(const struct relocation *r, size_t step)
{
    if (step == 0 && r->old.lazy_tree.split != SPLIT_NONE)
        return &r->path.items[0].branch;
    const struct candidate *best = NULL;
    size_t nearest = 0;
    for (size_t at = 0; at < r->path.count; at++) {
        const struct candidate *next = &r->path.items[at];
        if (next->branch.kind != BRANCH_FUNCTION || next->branch.subject != r->route.items[step])
            continue;
        if (!best || next->overlap > best->overlap ||
            (next->overlap == best->overlap && distance(r, step, at) < nearest)) {
            best = next;
            nearest = distance(r, step, at);
        }
    }
    return best ? &best->branch : NULL;
}

static void write_result(const struct relocation *r, struct sink *out)
{
    const struct flame_branch *found = NULL;
    size_t step = r->route.count;
    while (!found && step && r->path.count)
        found = counterpart(r, --step);
    struct json_writer json = json_reply_begin(out);
    call_tree_write_heading(&r->new.tree, &json);
    jw_bool(&json, "has_samples", r->path.count > 0);
    jw_bool(&json, "same_function", found && step + 1 == r->route.count);
    jw_string(&json, "hash", found ? call_path_name(branch_path(found)).text : "");
    json_reply_end(&json);
}

bool relocate_reply(const struct profile *profile, struct params *params, struct sink *out,
                    struct error *err)
{
    SCOPED(relocation_free) struct relocation r = { 0 };
    const char *frame = params_text(params, "frame", "");
    if (!divide_params(&r, params))
        return error_no_memory(err);
    if (!flame_graph_build(&r.new, profile, &r.new_params, err) ||
        !flame_graph_build(&r.old, profile, &r.old_params, err))
        return false;
    struct flame_branch root;
    bool is_known;
    if (!lazy_tree_begin(&r.old.lazy_tree, &root) ||
        !route_to_branch(&r.old.lazy_tree, frame, &r.route, &is_known))
        return error_no_memory(err);
    if (r.route.count && !(mark_stacks(&r, root) && follow_samples(&r)))
        return error_no_memory(err);
    write_result(&r, out);
    return true;
}
