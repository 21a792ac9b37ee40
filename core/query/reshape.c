#include "core/query/reshape.h"

#include "core/query/idle.h"
#include "core/query/operand.h"

/* What became of a node of the old tree. */
struct fate {
    uint32_t node;  /* in the new tree: where its callees go, and its samples unless it is 0 */
    uint32_t entry; /* the old node of the outermost marked call on its path, or 0 */
    uint32_t top;   /* the old node of the outermost call on its path */
};

struct pass {
    const struct stack_tree *old;
    struct stack_tree new;
    enum transform_kind kind;
    bool *marks;
    struct fate *fates;
};

static void pass_free(struct pass *pass)
{
    stack_tree_free(&pass->new);
    free(pass->marks);
    free(pass->fates);
}

static bool pass_begin(struct pass *pass)
{
    pass->fates = calloc(pass->old->nodes.count, sizeof *pass->fates);
    return pass->fates && stack_tree_add_root(&pass->new);
}

/* The new tree takes the old one's place, with the stacks, which point into it by now. */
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

/* The new node for an old one, whose parent has its fate. NO_NODE when memory runs out. */
static uint32_t place_call(struct pass *pass, uint32_t id)
{
    const struct call_node *nodes = pass->old->nodes.items, *call = &nodes[id];
    struct fate above = pass->fates[call->parent];
    bool marked = pass->marks[id], vanishes = false;
    switch (pass->kind) {
    case TRANSFORM_FOCUS:
    case TRANSFORM_SUBTREE:
        vanishes = !above.entry && !marked;
        break;
    case TRANSFORM_FOCUS_CALLERS:
    case TRANSFORM_DROP:
        vanishes = above.entry != 0;
        break;
    case TRANSFORM_MERGE:
        vanishes = marked;
        break;
    case TRANSFORM_FOLD_DSO:
        vanishes = marked && pass->marks[call->parent];
        break;
    case TRANSFORM_FOLD_RECURSION:
        if (marked && above.entry)
            return replace_call(pass, pass->fates[above.entry].node, call);
        break;
    case TRANSFORM_NO_RECURSION:
        if (call->parent && nodes[call->parent].function == call->function)
            return replace_call(pass, above.node, call);
        break;
    case TRANSFORM_NO_INLINE:
        vanishes = call->inlined && call->parent; /* a focus may have left it without a holder */
        break;
    case TRANSFORM_NO_KERNEL:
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
    case TRANSFORM_FOCUS:
    case TRANSFORM_FOCUS_CALLERS:
    case TRANSFORM_SUBTREE:
        return !pass->fates[id].entry;
    case TRANSFORM_DROP:
        return pass->fates[id].entry != 0;
    case TRANSFORM_DSO:
        return !pass->marks[id];
    default:
        return false;
    }
}

/* Where the samples of an old node go, or 0. A stack that would lose every frame keeps its
 * outermost, since hiding frames must not hide time. */
static uint32_t place_samples(struct pass *pass, uint32_t id)
{
    if (!id || drops_samples_of(pass, id))
        return 0;
    struct fate fate = pass->fates[id];
    return fate.node ? fate.node : copy_call(pass, 0, &pass->old->nodes.items[fate.top]);
}

bool reshape_apply(struct stack_tree *tree, struct transform transform, function_id *subject,
                   struct error *err)
{
    SCOPED(pass_free) struct pass pass = { tree, { tree->profile, tree->detail }, transform.kind };
    pass.marks = operand_mark_nodes(tree, transform, err);
    if (!pass.marks)
        return false;
    if (!pass_begin(&pass))
        return error_no_memory(err);
    function_id marked = NO_NODE;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        struct fate above = pass.fates[tree->nodes.items[id].parent], *fate = &pass.fates[id];
        fate->entry = above.entry || !pass.marks[id] ? above.entry : id;
        fate->top = above.top ? above.top : id;
        fate->node = place_call(&pass, id);
        if (fate->node == NO_NODE)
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
static bool settle(struct stack_tree *tree, enum call_detail detail)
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
            pass.fates[id].node = copy_call(&pass, pass.fates[nodes[id].parent].node, &nodes[id]);
        if (pass.fates[id].node == NO_NODE)
            return false;
    }
    vec_each(node, &tree->node_of_stack)
        *node = pass.fates[*node].node;
    pass_finish(&pass, tree);
    return true;
}

bool reshape_rows(struct stack_tree *tree, const struct samples *samples, u32_vec *rows,
                  const transform_list *transforms, struct error *err)
{
    vec_each(transform, transforms)
        if (transform->kind == TRANSFORM_NO_IDLE)
            rows_drop_idle(tree->profile, samples, rows);
    /* Where it comes first, expanding does it for nothing. */
    bool no_inline = transforms->count && transforms->items[0].kind == TRANSFORM_NO_INLINE;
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
    return settle(tree, wanted) || error_no_memory(err);
}
