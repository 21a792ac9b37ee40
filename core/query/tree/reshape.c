#include "core/query/tree/reshape.h"

#include "core/query/select/operand.h"
#include "core/query/states/idle.h"

static bool mark_hashed_path(const struct stack_tree *tree, struct call_path path, bool *marks)
{
    SCOPED(free_pointer) uint64_t *hashes = calloc(tree->nodes.count, sizeof *hashes);
    SCOPED(free_pointer) uint64_t *known = calloc(tree->profile->functions.count, sizeof *known);
    for (size_t id = 1; hashes && known && id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (node->depth > path.steps)
            continue;
        hashes[id] = call_path_extend(tree->profile, known, hashes[node->parent], node->function);
        marks[id] = node->depth == path.steps && call_path_kept_bits(hashes[id]) == path.hash;
    }
    return hashes && known;
}

static void mark_named_path(const struct stack_tree *tree, const struct operand *path, bool *marks)
{
    const struct call_node *nodes = tree->nodes.items;
    marks[0] = true;
    for (size_t id = 1; id < tree->nodes.count; id++)
        marks[id] = marks[nodes[id].parent] && nodes[id].depth <= path->steps.count &&
                    path->steps.items[nodes[id].depth - 1][nodes[id].function];
    for (size_t id = 0; id < tree->nodes.count; id++)
        marks[id] &= nodes[id].depth == path->steps.count;
}

/* A hashed path is that of an inverted graph, which starts at the innermost call. */
static bool ends_with(const struct stack_tree *tree, uint32_t id, const struct operand *path,
                      uint64_t *known)
{
    const struct call_node *nodes = tree->nodes.items;
    size_t left = path->hashed.steps ? path->hashed.steps : path->steps.count;
    if (nodes[id].depth < left)
        return false;
    uint64_t hash = 0;
    for (; left--; id = nodes[id].parent) {
        if (path->hashed.steps)
            hash = call_path_extend(tree->profile, known, hash, nodes[id].function);
        else if (!path->steps.items[left][nodes[id].function])
            return false;
    }
    return call_path_kept_bits(hash) == path->hashed.hash;
}

static bool mark_endings(const struct stack_tree *tree, const struct operand *path, bool *marks)
{
    SCOPED(free_pointer) uint64_t *known = calloc(tree->profile->functions.count, sizeof *known);
    if (!known)
        return false;
    vec_each(node, &tree->node_of_stack)
        marks[*node] = true;
    for (uint32_t id = 0; id < tree->nodes.count; id++)
        marks[id] = marks[id] && ends_with(tree, id, path, known);
    return true;
}

/* Returns false if memory runs out. */
static bool mark_operand(const struct stack_tree *tree, enum selector kind,
                         const struct operand *operand, bool *marks)
{
    if (kind == SELECT_ENDS_WITH)
        return mark_endings(tree, operand, marks);
    if (operand->hashed.steps)
        return mark_hashed_path(tree, operand->hashed, marks);
    if (operand->steps.count && kind == SELECT_SUBTREE)
        mark_named_path(tree, operand, marks);
    else if (operand->steps.count)
        for (size_t id = 1; id < tree->nodes.count; id++)
            marks[id] = operand->steps.items[0][tree->nodes.items[id].function];
    return true;
}

bool *reshape_mark_nodes(const struct stack_tree *tree, struct transform transform,
                         struct error *err)
{
    SCOPED(operand_free) struct operand operand = { 0 };
    if (!operand_resolve(&operand, tree->profile, transform, err))
        return NULL;
    bool *marks = calloc(tree->nodes.count, sizeof *marks);
    if (!marks || !mark_operand(tree, transform.kind, &operand, marks)) {
        free(marks);
        error_no_memory(err);
        return NULL;
    }
    return marks;
}

/* Where a node of the old tree is in the new one. */
struct mapping {
    uint32_t node;  /* in the new tree: where its callees go, and its samples unless it is 0 */
    uint32_t entry; /* the old node of the outermost marked call on its path, or 0 */
    uint32_t top;   /* the old node of the outermost call on its path */
};

struct pass {
    const struct stack_tree *old;
    struct stack_tree new;
    enum selector kind;
    bool *marks;
    struct mapping *mappings;
};

static void pass_free(struct pass *pass)
{
    stack_tree_free(&pass->new);
    free(pass->marks);
    free(pass->mappings);
}

static bool pass_begin(struct pass *pass)
{
    pass->mappings = calloc(pass->old->nodes.count, sizeof *pass->mappings);
    return pass->mappings && stack_tree_add_root(&pass->new);
}

/* The new tree replaces the old one. It takes over node_of_stack, which already points into it. */
static void pass_finish(struct pass *pass, struct stack_tree *tree)
{
    struct stack_tree old = *tree;
    pass->new.node_of_stack = old.node_of_stack;
    old.node_of_stack = (u32_vec){ 0 };
    *tree = pass->new;
    pass->new = old;
}

static uint32_t copy_call(struct pass *pass, uint32_t parent, const struct call_node *call)
{
    return stack_tree_child(&pass->new, parent, call->frame, call->inlined);
}

/* A recursive call takes the place of an earlier one, and keeps its own line. */
static uint32_t replace_call(struct pass *pass, uint32_t earlier, const struct call_node *call)
{
    struct call_node replaced = pass->new.nodes.items[earlier];
    return stack_tree_child(&pass->new, replaced.parent, call->frame, replaced.inlined);
}

static bool is_kernel(const struct profile *profile, function_id function)
{
    return profile->modules.items[profile->functions.items[function].module].kind == MODULE_KERNEL;
}

/* Returns the new node for an old one whose parent is already mapped, or NO_NODE if memory runs
 * out. */
static uint32_t place_call(struct pass *pass, uint32_t id)
{
    const struct call_node *nodes = pass->old->nodes.items, *call = &nodes[id];
    struct mapping above = pass->mappings[call->parent];
    bool marked = pass->marks[id], vanishes = false;
    switch (pass->kind) {
    case SELECT_FOCUS:
    case SELECT_SUBTREE:
        vanishes = !above.entry && !marked;
        break;
    case SELECT_FOCUS_CALLERS:
    case SELECT_DROP:
        vanishes = above.entry != 0;
        break;
    case SELECT_MERGE:
        vanishes = marked;
        break;
    case SELECT_FOLD_DSO:
        vanishes = marked && pass->marks[call->parent];
        break;
    case SELECT_FOLD_RECURSION:
        if (marked && above.entry)
            return replace_call(pass, pass->mappings[above.entry].node, call);
        break;
    case SELECT_NO_RECURSION:
        if (call->parent && nodes[call->parent].function == call->function)
            return replace_call(pass, above.node, call);
        break;
    case SELECT_NO_INLINE:
        vanishes = call->inlined &&
                   call->parent; /* a focus may have removed the function that it is inlined into */
        break;
    case SELECT_NO_KERNEL:
        vanishes = is_kernel(pass->old->profile, call->function);
        break;
    default:
        break;
    }
    return vanishes ? above.node : copy_call(pass, above.node, call);
}

static bool drops_samples_of(const struct pass *pass, uint32_t id)
{
    switch (pass->kind) {
    case SELECT_FOCUS:
    case SELECT_FOCUS_CALLERS:
    case SELECT_SUBTREE:
        return !pass->mappings[id].entry;
    case SELECT_DROP:
        return pass->mappings[id].entry != 0;
    case SELECT_ENDS_WITH:
    case SELECT_DSO:
    case SELECT_DSOS:
    case SELECT_SYMBOLS:
        return !pass->marks[id];
    default:
        return false;
    }
}

/* Returns the node that gets an old node's samples, or 0. A stack that would lose every frame keeps
 * its outermost, since hiding frames must not hide time. */
static uint32_t place_samples(struct pass *pass, uint32_t id)
{
    if (!id || drops_samples_of(pass, id))
        return 0;
    struct mapping mapping = pass->mappings[id];
    return mapping.node ? mapping.node : copy_call(pass, 0, &pass->old->nodes.items[mapping.top]);
}

bool reshape_apply(struct stack_tree *tree, struct transform transform, function_id *subject,
                   struct error *err)
{
    SCOPED(pass_free) struct pass pass = { tree, { tree->profile, tree->detail }, transform.kind };
    pass.marks = reshape_mark_nodes(tree, transform, err);
    if (!pass.marks)
        return false;
    if (!pass_begin(&pass))
        return error_no_memory(err);
    function_id marked = NO_NODE;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        struct mapping above = pass.mappings[tree->nodes.items[id].parent],
                       *mapping = &pass.mappings[id];
        mapping->entry = above.entry || !pass.marks[id] ? above.entry : id;
        mapping->top = above.top ? above.top : id;
        mapping->node = place_call(&pass, id);
        if (mapping->node == NO_NODE)
            return error_no_memory(err);
        marked = pass.marks[id] ? tree->nodes.items[id].function : marked;
    }
    vec_each(node, &tree->node_of_stack) {
        *node = place_samples(&pass, *node);
        if (*node == NO_NODE)
            return error_no_memory(err);
    }
    if (subject)
        *subject = marked;
    pass_finish(&pass, tree);
    return true;
}

/* Merges calls down to that detail, and leaves out the nodes that no stack reaches. */
static bool merge_to_detail(struct stack_tree *tree, enum call_detail detail)
{
    SCOPED(pass_free) struct pass pass = { tree, { tree->profile, detail } };
    const struct call_node *nodes = tree->nodes.items;
    bool *reached = pass.marks = calloc(tree->nodes.count, sizeof *reached);
    if (!reached || !pass_begin(&pass))
        return false;
    vec_each(node, &tree->node_of_stack)
        reached[*node] = true;
    for (size_t id = tree->nodes.count; id-- > 1;)
        reached[nodes[id].parent] |= reached[id];
    for (size_t id = 1; id < tree->nodes.count; id++) {
        if (reached[id])
            pass.mappings[id].node =
                copy_call(&pass, pass.mappings[nodes[id].parent].node, &nodes[id]);
        if (pass.mappings[id].node == NO_NODE)
            return false;
    }
    vec_each(node, &tree->node_of_stack)
        *node = pass.mappings[*node].node;
    pass_finish(&pass, tree);
    return true;
}

bool reshape_rows(struct stack_tree *tree, const struct samples *samples, u32_vec *rows,
                  const transform_list *transforms, struct error *err)
{
    vec_each(transform, transforms)
        if (transform->kind == SELECT_NO_IDLE)
            rows_drop_idle(tree->profile, samples, rows);
    tree->shows_interpreter = transforms_show_interpreter(transforms);
    /* As the first transform, --no-inline needs no pass of its own. */
    bool no_inline = transforms->count && transforms->items[0].kind == SELECT_NO_INLINE;
    size_t done = no_inline ? 1 : 0;
    if (done == transforms->count)
        return stack_tree_expand(tree, samples, rows, no_inline) || error_no_memory(err);

    enum call_detail wanted = tree->detail;
    tree->detail = CALLS_BY_LINE;
    if (!stack_tree_expand(tree, samples, rows, no_inline))
        return error_no_memory(err);
    for (; done < transforms->count; done++)
        if (!reshape_apply(tree, transforms->items[done], NULL, err))
            return false;
    stack_tree_keep_rows(tree, samples, rows);
    return merge_to_detail(tree, wanted) || error_no_memory(err);
}

bool selection_rows(const struct selection *selection, const struct profile *profile,
                    const struct event *event, u32_vec *rows)
{
    SCOPED(stack_tree_free) struct stack_tree stacks = { profile, CALLS_BY_FUNCTION };
    struct error only_memory; /* since selection_event has checked the operands */
    return selection_rows_untransformed(selection, profile, event, rows) &&
           (!transforms_drop_samples(&selection->transforms) ||
            reshape_rows(&stacks, &event->samples, rows, &selection->transforms, &only_memory));
}
