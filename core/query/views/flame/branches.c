#include "core/query/views/flame/branches.h"

#include "core/base/text.h"
#include "core/profile/process_tree.h"

#include <errno.h>
#include <stdio.h>

enum search_result { UNTESTED, MATCHED, NOT_MATCHED };

bool flame_split_parse(enum flame_split *split, unsigned *grouping, struct call_tree *tree,
                       struct params *params, struct error *err)
{
    static const char *const names[] = { "none", "process", "thread" };
    static const unsigned groupings[] = { 0, GROUP_BY_PROCESS, GROUP_BY_THREAD, 0 };
    const char *text = params_text(params, "split", "none");
    *split = SPLIT_NONE;
    while (*split < SPLIT_LABEL && strcmp(text, names[*split]) != 0)
        ++*split;
    *grouping = groupings[*split];
    if (*split != SPLIT_LABEL)
        return true;
    if (!starts_with(text, LABEL_COLUMN_PREFIX))
        return error_set(err, EINVAL,
                         "split takes none, process, thread or label:KEY, not '%.100s'", text);
    size_t index;
    return label_columns_add(&tree->labels.columns, text, strlen(text), &index, err);
}

bool flame_split_check(enum flame_split split, const struct call_tree *tree, struct error *err)
{
    return split == SPLIT_NONE || split == SPLIT_LABEL ||
           event_require(tree->event, SAMPLE_THREAD, "split", err);
}

static const char *group_name(const struct lazy_tree *lazy, const struct call_group *group)
{
    if (lazy->split == SPLIT_LABEL)
        return group_label_value(&lazy->tree->labels, &group->key, 0);
    if (lazy->split == SPLIT_PROCESS)
        return process_label(lazy->tree->profile, group_process(lazy->tree->profile, group));
    return labelled_thread_name(lazy->tree->profile, group->latest_thread);
}

struct group_label group_label(const struct lazy_tree *lazy, uint32_t group)
{
    const struct call_group *row = &lazy->tree->groups.items[group];
    bool is_process = lazy->split == SPLIT_PROCESS;
    struct group_label label;
    const char *name = group_name(lazy, row);
    if (lazy->split == SPLIT_LABEL)
        snprintf(label.text, sizeof label.text, "%.40s=%.116s",
                 label_column_key(&lazy->tree->labels.columns, 0), name[0] ? name : NO_LABEL_NAME);
    else
        snprintf(label.text, sizeof label.text, "%.128s (%s %u)", name, is_process ? "pid" : "tid",
                 is_process ? row->key.pid : row->key.tid);
    return label;
}

uint64_t hash_of_group(const struct lazy_tree *lazy, uint32_t group)
{
    const struct group_key *key = &lazy->tree->groups.items[group].key;
    if (lazy->split == SPLIT_NONE)
        return 0;
    if (lazy->split == SPLIT_LABEL)
        return hash_of_label_group(group_label_value(&lazy->tree->labels, key, 0));
    return hash_of_task_group(lazy->tree->profile, key);
}

uint64_t hash_with_call(struct lazy_tree *lazy, uint64_t path_hash, function_id id)
{
    return call_path_extend(lazy->tree->profile, lazy->tree->function_hashes, path_hash, id);
}

static bool function_matches(struct lazy_tree *lazy, function_id id)
{
    const struct profile *profile = lazy->tree->profile;
    if (lazy->search && lazy->search_results[id] == UNTESTED) {
        const char *name = profile_string(profile, profile->functions.items[id].name);
        lazy->search_results[id] = search_matches(lazy->search, name) ? MATCHED : NOT_MATCHED;
    }
    return lazy->search_results[id] == MATCHED;
}

bool lazy_tree_begin(struct lazy_tree *lazy, struct flame_branch *root)
{
    const struct call_tree *tree = lazy->tree;
    size_t functions = tree->profile->functions.count;
    lazy->last_match = calloc(tree->nodes.count, sizeof *lazy->last_match);
    lazy->search_results = calloc(functions, sizeof *lazy->search_results);
    lazy->child_slots = calloc(functions, sizeof *lazy->child_slots);
    if (!lazy->last_match || !lazy->search_results || !lazy->child_slots ||
        !vec_reserve(&lazy->walkers, tree->node_sums.count) ||
        !vec_reserve(&lazy->spare_walkers, lazy->inverted ? tree->node_sums.count : 0))
        return false;
    for (size_t id = 1; lazy->search && id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        lazy->last_match[id] =
            function_matches(lazy, node->function) ? node->depth : lazy->last_match[node->parent];
    }
    struct amount so_far = { 0 };
    vec_each(sum, &tree->node_sums) {
        amount_add(&so_far, sum->amount);
        if (lazy->search && lazy->last_match[sum->node])
            amount_add(&lazy->matched, sum->amount);
        lazy->walkers.items[lazy->walkers.count++] =
            (struct walker){ sum->node, 0, lazy->inverted ? sum->amount : so_far,
                             lazy->matched.weight };
    }
    *root =
        (struct flame_branch){ .end_walker = (uint32_t)lazy->walkers.count, .total = tree->total };
    root->matched = lazy->matched.weight;
    return true;
}

void lazy_tree_free(struct lazy_tree *lazy)
{
    vec_free(&lazy->walkers);
    vec_free(&lazy->spare_walkers);
    free(lazy->last_match);
    free(lazy->search_results);
    free(lazy->child_slots);
}

/* The weight of a range of walkers that has a match, while they are in their first order. */
static int64_t matched_between(const struct lazy_tree *lazy, uint32_t first, uint32_t end)
{
    const struct walker *walkers = lazy->walkers.items;
    return first == end ? 0 : walkers[end - 1].matched - (first ? walkers[first - 1].matched : 0);
}

static struct amount amount_between(const struct lazy_tree *lazy, uint32_t first, uint32_t end)
{
    struct amount all = lazy->walkers.items[end - 1].amount;
    struct amount before = first ? lazy->walkers.items[first - 1].amount : (struct amount){ 0 };
    return (struct amount){ all.weight - before.weight, all.samples - before.samples,
                            all.waiting - before.waiting };
}

/* Returns the first walker after `first` whose leaf is at or past a node, or else `end`. */
static uint32_t walker_past(const struct walker *walkers, uint32_t first, uint32_t end,
                            uint32_t node)
{
    uint32_t step = 1;
    for (; step < end - first && walkers[first + step].leaf < node; step *= 2)
        first += step;
    while ((step /= 2))
        first += step < end - first && walkers[first + step].leaf < node ? step : 0;
    return first + 1;
}

/* A match above the child does not count for it. */
static int64_t matched_in_child(const struct lazy_tree *lazy, const struct flame_branch *child)
{
    if (child->matches)
        return child->total.weight;
    if (!lazy->search || !lazy->last_match[child->node])
        return matched_between(lazy, child->first_walker, child->end_walker);
    int64_t matched = 0;
    for (uint32_t i = child->first_walker; i < child->end_walker; i++)
        if (lazy->last_match[lazy->walkers.items[i].leaf] >= child->steps)
            matched += walker_amount(lazy, i).weight;
    return matched;
}

static bool list_groups(struct lazy_tree *lazy, branch_list *children)
{
    for (uint32_t index = 0; index < lazy->tree->groups.count; index++) {
        const struct call_group *group = &lazy->tree->groups.items[index];
        struct flame_branch child = { BRANCH_GROUP, index, .first_walker = group->first_sum,
                                      .end_walker = group->end_sum, .total = group->total };
        child.group_hash = hash_of_group(lazy, index);
        child.matched = matched_between(lazy, child.first_walker, child.end_walker);
        if (!vec_push(children, child))
            return false;
    }
    return true;
}

/* Returns the branch's child for the call at `node`, adding it if needed, or NULL if memory runs
 * out. */
static struct flame_branch *child_for(struct lazy_tree *lazy, const struct flame_branch *parent,
                                      uint32_t node, branch_list *children)
{
    function_id function = lazy->tree->nodes.items[node].function;
    if (!lazy->child_slots[function]) {
        struct flame_branch child = {
            .kind = BRANCH_FUNCTION,
            .subject = function,
            .node = node,
            .steps = parent->steps + 1,
            .group_hash = parent->group_hash,
            .path_hash = hash_with_call(lazy, parent->path_hash, function),
            .inlined = true,
            .matches = function_matches(lazy, function),
        };
        if (!vec_push(children, child))
            return NULL;
        lazy->child_slots[function] = (uint32_t)children->count;
    }
    return &children->items[lazy->child_slots[function] - 1];
}

/* Walkers are in the preorder of their leaves, so each child's walkers are already contiguous. */
static bool step_down(struct lazy_tree *lazy, struct flame_branch *branch, branch_list *children)
{
    const struct call_node *nodes = lazy->tree->nodes.items;
    const struct walker *walkers = lazy->walkers.items;
    uint32_t i = branch->first_walker;
    if (i < branch->end_walker && walkers[i].leaf == branch->node)
        branch->self = walker_amount(lazy, i++).weight;
    while (i < branch->end_walker) {
        /* Without a split, every child has walkers, and the next child is found by skipping
         * subtrees. In one thread among thousands, climbing from the leaf may be faster, so this
         * does both at once. */
        uint32_t node = children->count ? nodes[vec_last(children).node].end : branch->node + 1;
        for (uint32_t climber = walkers[i].leaf; nodes[node].end <= walkers[i].leaf;) {
            node = nodes[climber].parent == branch->node ? climber : nodes[node].end;
            climber = nodes[climber].parent;
        }
        struct flame_branch *child = child_for(lazy, branch, node, children);
        if (!child)
            return false;
        child->first_walker = i;
        child->end_walker = i = walker_past(walkers, i, branch->end_walker, nodes[node].end);
        child->total = amount_between(lazy, child->first_walker, child->end_walker);
        child->matched = matched_in_child(lazy, child);
        child->inlined = nodes[node].inlined;
    }
    return true;
}

/* Makes each child's walkers contiguous. On entry, a child's end_walker is its number of walkers.
 * Walkers that have reached their root go last, so the branch's own range keeps all of them. */
static void regroup_walkers(struct lazy_tree *lazy, const struct flame_branch *branch,
                            branch_list *children)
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
        memcpy(lazy->spare_walkers.items, lazy->walkers.items + branch->first_walker,
               count * sizeof(struct walker));
    for (size_t i = 0; i < count; i++) {
        struct walker walker = lazy->spare_walkers.items[i];
        uint32_t slot = lazy->child_slots[lazy->tree->nodes.items[walker.at].function];
        lazy->walkers.items[walker.at ? children->items[slot - 1].end_walker++ : next++] = walker;
    }
}

static bool step_up(struct lazy_tree *lazy, struct flame_branch *branch, branch_list *children)
{
    const struct call_node *nodes = lazy->tree->nodes.items;
    branch->self = branch->steps == 1 ? branch->total.weight : 0;
    for (uint32_t i = branch->first_walker; i < branch->end_walker; i++) {
        struct walker *walker = &lazy->walkers.items[i];
        walker->at = branch->steps ? nodes[walker->at].parent : walker->leaf;
        if (!walker->at)
            continue;
        struct flame_branch *child = child_for(lazy, branch, walker->at, children);
        if (!child)
            return false;
        child->end_walker++;
        child->inlined &= nodes[walker->at].inlined;
        amount_add(&child->total, walker->amount);
        if (lazy->search && lazy->last_match[walker->at])
            child->matched += walker->amount.weight;
    }
    regroup_walkers(lazy, branch, children);
    return true;
}

static int compare_strings(const struct profile *profile, string_id a, string_id b)
{
    return a == b ? 0 : strcmp(profile_string(profile, a), profile_string(profile, b));
}

static int compare_groups(const void *left, const void *right, void *lazy_tree)
{
    const struct lazy_tree *lazy = lazy_tree;
    const struct call_group *a =
        &lazy->tree->groups.items[((const struct flame_branch *)left)->subject];
    const struct call_group *b =
        &lazy->tree->groups.items[((const struct flame_branch *)right)->subject];
    if (lazy->split == SPLIT_LABEL) /* Numbers are sorted by value. */
        return strverscmp(group_name(lazy, a), group_name(lazy, b));
    int order = strcmp(group_name(lazy, a), group_name(lazy, b));
    order =
        order ? order : COMPARE(pair_key(a->key.pid, a->key.tid), pair_key(b->key.pid, b->key.tid));
    return order ? order : COMPARE(a, b);
}

static int compare_functions(const void *left, const void *right, void *lazy_tree)
{
    const struct profile *profile = ((const struct lazy_tree *)lazy_tree)->tree->profile;
    const struct function *a =
        &profile->functions.items[((const struct flame_branch *)left)->subject];
    const struct function *b =
        &profile->functions.items[((const struct flame_branch *)right)->subject];
    int order = compare_strings(profile, a->name, b->name);
    order = order ? order : compare_strings(profile, a->linkage_name, b->linkage_name);
    return order ? order : COMPARE(a->module, b->module);
}

bool branch_expand(struct lazy_tree *lazy, struct flame_branch *branch, branch_list *children)
{
    bool into_groups = branch->kind == BRANCH_ALL && lazy->split != SPLIT_NONE;
    children->count = 0;
    lazy->steps_taken += branch->end_walker - branch->first_walker;
    bool expanded;
    if (into_groups)
        expanded = list_groups(lazy, children);
    else if (lazy->inverted)
        expanded = step_up(lazy, branch, children);
    else
        expanded = step_down(lazy, branch, children);
    if (!expanded)
        return false;
    if (children->count > 1)
        qsort_r(children->items, children->count, sizeof *children->items,
                into_groups ? compare_groups : compare_functions, lazy);
    int64_t start = branch->start;
    vec_each(child, children) {
        if (!into_groups)
            lazy->child_slots[child->subject] = 0;
        child->start = start;
        start += child->total.weight;
    }
    return true;
}
