#include "core/query/flame/branches.h"

#include <stdio.h>

enum verdict { UNTRIED, MATCHES, DIFFERS };

struct group_label group_label(const struct unfolding *u, uint32_t group)
{
    const struct call_group *row = &u->tree->groups.items[group];
    struct group_label label;
    if (u->split == SPLIT_PROCESS)
        snprintf(label.text, sizeof label.text, "%.128s (pid %u)",
                 group_program_name(u->tree->profile, row), row->key.pid);
    else
        snprintf(label.text, sizeof label.text, "%.128s (tid %u)",
                 group_thread_name(u->tree->profile, row), row->key.tid);
    return label;
}

uint64_t hash_of_group(const struct unfolding *u, uint32_t group)
{
    const struct group_key *key = &u->tree->groups.items[group].key;
    if (u->split == SPLIT_NONE)
        return 0;
    return hash_with_string(u->tree->profile, pair_key(key->pid, key->tid), key->program);
}

uint64_t hash_with_call(struct unfolding *u, uint64_t path_hash, function_id id)
{
    return call_path_extend(u->tree->profile, u->function_hashes, path_hash, id);
}

static bool function_matches(struct unfolding *u, function_id id)
{
    const struct profile *profile = u->tree->profile;
    if (u->search && u->function_verdicts[id] == UNTRIED) {
        const char *name = profile_string(profile, profile->functions.items[id].name);
        u->function_verdicts[id] = search_matches(u->search, name) ? MATCHES : DIFFERS;
    }
    return u->function_verdicts[id] == MATCHES;
}

bool unfolding_begin(struct unfolding *u, struct branch *root)
{
    const struct call_tree *tree = u->tree;
    size_t functions = tree->profile->functions.count;
    u->last_match = calloc(tree->nodes.count, sizeof *u->last_match);
    u->function_verdicts = calloc(functions, sizeof *u->function_verdicts);
    u->function_hashes = calloc(functions, sizeof *u->function_hashes);
    u->child_slots = calloc(functions, sizeof *u->child_slots);
    if (!u->last_match || !u->function_verdicts || !u->function_hashes || !u->child_slots ||
        !vec_reserve(&u->walkers, tree->tallies.count) ||
        !vec_reserve(&u->spare_walkers, u->inverted ? tree->tallies.count : 0))
        return false;
    for (size_t id = 1; u->search && id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        u->last_match[id] =
            function_matches(u, node->function) ? node->depth : u->last_match[node->parent];
    }
    vec_each(tally, &tree->tallies) {
        u->walkers.items[u->walkers.count++] = (struct walker){ tally->node, 0, tally->amount };
        if (u->last_match[tally->node])
            amount_add(&u->matched, tally->amount);
    }
    *root = (struct branch){ .end_walker = (uint32_t)u->walkers.count, .total = tree->total };
    root->matched = u->matched.weight;
    return true;
}

void unfolding_free(struct unfolding *u)
{
    vec_free(&u->walkers);
    vec_free(&u->spare_walkers);
    free(u->last_match);
    free(u->function_verdicts);
    free(u->function_hashes);
    free(u->child_slots);
}

static bool list_groups(struct unfolding *u, branch_list *children)
{
    for (uint32_t index = 0; index < u->tree->groups.count; index++) {
        const struct call_group *group = &u->tree->groups.items[index];
        struct branch child = { BRANCH_GROUP, index, .first_walker = group->first_tally,
                                .end_walker = group->end_tally, .total = group->total };
        child.group_hash = hash_of_group(u, index);
        for (uint32_t i = child.first_walker; i < child.end_walker; i++)
            if (u->last_match[u->walkers.items[i].leaf])
                child.matched += u->walkers.items[i].amount.weight;
        if (!vec_push(children, child))
            return false;
    }
    return true;
}

/* The branch's child for the call at `node`, added if new. NULL when memory runs out. */
static struct branch *child_for(struct unfolding *u, const struct branch *parent, uint32_t node,
                                branch_list *children)
{
    function_id function = u->tree->nodes.items[node].function;
    if (!u->child_slots[function]) {
        struct branch child = { BRANCH_FUNCTION, function, node, parent->steps + 1 };
        child.group_hash = parent->group_hash;
        child.path_hash = hash_with_call(u, parent->path_hash, function);
        child.inlined = true;
        child.matches = function_matches(u, function);
        if (!vec_push(children, child))
            return NULL;
        u->child_slots[function] = (uint32_t)children->count;
    }
    return &children->items[u->child_slots[function] - 1];
}

/* Walkers are in the preorder of their leaves, so each child's are a run already. */
static bool step_down(struct unfolding *u, struct branch *branch, branch_list *children)
{
    const struct call_node *nodes = u->tree->nodes.items;
    const struct walker *walkers = u->walkers.items;
    uint32_t i = branch->first_walker;
    if (i < branch->end_walker && walkers[i].leaf == branch->node)
        branch->self = walkers[i++].amount.weight;
    while (i < branch->end_walker) {
        /* Without a split every child has walkers, and the next is found by skipping subtrees. In
         * one thread of thousands, climbing from the leaf may be the shorter way. */
        uint32_t node = children->count ? nodes[vec_last(children).node].end : branch->node + 1;
        for (uint32_t climber = walkers[i].leaf; nodes[node].end <= walkers[i].leaf;) {
            node = nodes[climber].parent == branch->node ? climber : nodes[node].end;
            climber = nodes[climber].parent;
        }
        struct branch *child = child_for(u, branch, node, children);
        if (!child)
            return false;
        struct amount total = { 0 };
        int64_t matched = 0;
        child->first_walker = i;
        for (; i < branch->end_walker && walkers[i].leaf < nodes[node].end; i++) {
            amount_add(&total, walkers[i].amount);
            if (u->search && u->last_match[walkers[i].leaf] >= child->steps)
                matched += walkers[i].amount.weight;
        }
        child->end_walker = i;
        child->total = total;
        child->matched = matched;
        child->inlined = nodes[node].inlined;
    }
    return true;
}

/* Makes each child's walkers a run, given their number in end_walker. Those that have reached
 * their root go last, so the branch's own run keeps all of its walkers. */
static void regroup_walkers(struct unfolding *u, const struct branch *branch, branch_list *children)
{
    uint32_t next = branch->first_walker;
    vec_each(child, children) {
        child->first_walker = next;
        next += child->end_walker;
        child->end_walker = child->first_walker;
    }
    if (children->count == 1 && next == branch->end_walker) {
        children->items[0].end_walker = next;
        return;
    }
    size_t count = branch->end_walker - branch->first_walker;
    if (count)
        memcpy(u->spare_walkers.items, u->walkers.items + branch->first_walker,
               count * sizeof(struct walker));
    for (size_t i = 0; i < count; i++) {
        struct walker walker = u->spare_walkers.items[i];
        uint32_t slot = u->child_slots[u->tree->nodes.items[walker.at].function];
        u->walkers.items[walker.at ? children->items[slot - 1].end_walker++ : next++] = walker;
    }
}

static bool step_up(struct unfolding *u, struct branch *branch, branch_list *children)
{
    const struct call_node *nodes = u->tree->nodes.items;
    branch->self = branch->steps == 1 ? branch->total.weight : 0;
    for (uint32_t i = branch->first_walker; i < branch->end_walker; i++) {
        struct walker *walker = &u->walkers.items[i];
        walker->at = branch->steps ? nodes[walker->at].parent : walker->leaf;
        if (!walker->at)
            continue;
        struct branch *child = child_for(u, branch, walker->at, children);
        if (!child)
            return false;
        child->end_walker++;
        child->inlined &= nodes[walker->at].inlined;
        amount_add(&child->total, walker->amount);
        if (u->search && u->last_match[walker->at])
            child->matched += walker->amount.weight;
    }
    regroup_walkers(u, branch, children);
    return true;
}

static int compare_strings(const struct profile *profile, string_id a, string_id b)
{
    return a == b ? 0 : strcmp(profile_string(profile, a), profile_string(profile, b));
}

static int compare_groups(const void *left, const void *right, void *unfolding)
{
    const struct unfolding *u = unfolding;
    const struct call_group *a = &u->tree->groups.items[((const struct branch *)left)->subject];
    const struct call_group *b = &u->tree->groups.items[((const struct branch *)right)->subject];
    const char *(*name)(const struct profile *, const struct call_group *) =
        u->split == SPLIT_PROCESS ? group_program_name : group_thread_name;
    int order = strcmp(name(u->tree->profile, a), name(u->tree->profile, b));
    order =
        order ? order : COMPARE(pair_key(a->key.pid, a->key.tid), pair_key(b->key.pid, b->key.tid));
    return order ? order : COMPARE(a, b);
}

static int compare_functions(const void *left, const void *right, void *unfolding)
{
    const struct profile *profile = ((const struct unfolding *)unfolding)->tree->profile;
    const struct function *a = &profile->functions.items[((const struct branch *)left)->subject];
    const struct function *b = &profile->functions.items[((const struct branch *)right)->subject];
    int order = compare_strings(profile, a->name, b->name);
    order = order ? order : compare_strings(profile, a->linkage_name, b->linkage_name);
    return order ? order : COMPARE(a->module, b->module);
}

bool branch_expand(struct unfolding *u, struct branch *branch, branch_list *children)
{
    bool into_groups = branch->kind == BRANCH_ALL && u->split != SPLIT_NONE;
    children->count = 0;
    u->steps_taken += branch->end_walker - branch->first_walker;
    if (!(into_groups   ? list_groups(u, children)
          : u->inverted ? step_up(u, branch, children)
                        : step_down(u, branch, children)))
        return false;
    if (children->count > 1)
        qsort_r(children->items, children->count, sizeof *children->items,
                into_groups ? compare_groups : compare_functions, u);
    int64_t start = branch->start;
    vec_each(child, children) {
        if (!into_groups)
            u->child_slots[child->subject] = 0;
        child->start = start;
        start += child->total.weight;
    }
    return true;
}
