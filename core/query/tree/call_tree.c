#include "core/query/tree/call_tree.h"

#include "core/query/states/wall_events.h"
#include "core/query/tree/reshape.h"

#include <errno.h>

static bool expand_stacks(struct call_tree *tree, const transform_list *transforms,
                          enum call_detail detail, struct error *err)
{
    SCOPED(stack_tree_free) struct stack_tree stacks = { tree->profile, detail };
    if (!reshape_rows(&stacks, &tree->event->samples, &tree->rows, transforms, err))
        return false;
    tree->nodes = stacks.nodes;
    tree->node_of_stack = stacks.node_of_stack;
    stacks.nodes = (call_nodes){ 0 };
    stacks.node_of_stack = (u32_vec){ 0 };
    return true;
}

/* Parents precede children already. Subtree sizes then give each node its place. */
bool call_tree_renumber(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count;
    SCOPED(free_pointer) uint32_t *place = calloc(count, sizeof *place);
    tree->function_hashes = calloc(tree->profile->functions.count, sizeof *tree->function_hashes);
    struct call_node *ordered =
        place && tree->function_hashes ? calloc(count, sizeof *ordered) : NULL;
    if (!ordered)
        return false;
    for (size_t id = count; id-- > 1;)
        nodes[nodes[id].parent].end += ++nodes[id].end;
    ordered[0].end = (uint32_t)count;
    nodes[0].end = 1; /* once a node is placed, `end` is where its next child goes */
    for (size_t id = 1; id < count; id++) {
        struct call_node node = nodes[id];
        place[id] = nodes[node.parent].end;
        nodes[node.parent].end += node.end;
        nodes[id].end = place[id] + 1;
        node.end += place[id];
        node.parent = place[node.parent];
        ordered[place[id]] = node;
    }
    vec_each(node, &tree->node_of_stack)
        *node = place[*node];
    free(nodes);
    tree->nodes.items = ordered;
    tree->nodes.capacity = count;
    return true;
}

/* A stable counting sort, by keys[row] below key_count. */
static bool sort_rows_by(u32_vec *rows, const uint32_t *keys, size_t key_count)
{
    if (key_count < 2 || rows->count < 2)
        return true;
    SCOPED(free_pointer) uint32_t *starts = calloc(key_count + 1, sizeof *starts);
    uint32_t *sorted = starts ? calloc(rows->count, sizeof *sorted) : NULL;
    if (!sorted)
        return false;
    vec_each(row, rows)
        starts[keys[*row] + 1]++;
    for (size_t key = 1; key < key_count; key++)
        starts[key] += starts[key - 1];
    vec_each(row, rows)
        sorted[starts[keys[*row]]++] = *row;
    free(rows->items);
    *rows = (u32_vec){ sorted, rows->count, rows->count };
    return true;
}

static bool sum_sorted_rows(struct call_tree *tree, const uint32_t *group_of)
{
    const struct samples *samples = &tree->event->samples;
    SCOPED(free_pointer) uint32_t *node_of = calloc(samples->rows + 1, sizeof *node_of);
    if (!node_of)
        return false;
    vec_each(row, &tree->rows) {
        node_of[*row] = call_tree_node_of_row(tree, *row);
        tree->groups.items[group_of[*row]].end_row++;
        tree->has_negative_weight |= samples->weight[*row] < 0;
    }
    if (!sort_rows_by(&tree->rows, node_of, tree->nodes.count) ||
        !sort_rows_by(&tree->rows, group_of, tree->groups.count))
        return false;

    uint32_t next = 0;
    vec_each(group, &tree->groups) {
        group->first_row = next;
        group->end_row += next;
        group->first_sum = (uint32_t)tree->node_sums.count;
        for (uint32_t node = NO_NODE; next < group->end_row; next++) {
            uint32_t row = tree->rows.items[next];
            if (node_of[row] != node &&
                !vec_push(&tree->node_sums, (struct node_sum){ node_of[row] }))
                return false;
            node = node_of[row];
            struct amount amount = spans_amount(&tree->spans, row);
            amount_add(&vec_last(&tree->node_sums).amount, amount);
            amount_add(&group->total, amount);
        }
        group->end_sum = (uint32_t)tree->node_sums.count;
        amount_add(&tree->total, group->total);
    }
    return true;
}

/* One pass in the rows' own order, where sorting them would miss the cache on each. */
static bool sum_rows_in_table(struct call_tree *tree, const uint32_t *group_of)
{
    size_t nodes = tree->nodes.count, cells = tree->groups.count * nodes;
    SCOPED(free_pointer) struct amount *sums = calloc(cells, sizeof *sums);
    SCOPED(free_pointer) bool *has_rows = calloc(cells, sizeof *has_rows);
    if (!sums || !has_rows)
        return false;
    /* Finding a block's cells first lets their cache misses overlap. */
    size_t block[256];
    for (size_t first = 0; first < tree->rows.count; first += COUNT_OF(block)) {
        const uint32_t *rows = tree->rows.items + first;
        size_t count = MIN(COUNT_OF(block), tree->rows.count - first);
        for (size_t i = 0; i < count; i++) {
            block[i] = group_of[rows[i]] * nodes + call_tree_node_of_row(tree, rows[i]);
            __builtin_prefetch(&sums[block[i]]);
            has_rows[block[i]] = true;
        }
        for (size_t i = 0; i < count; i++) {
            amount_add(&sums[block[i]], spans_amount(&tree->spans, rows[i]));
            tree->has_negative_weight |= tree->event->samples.weight[rows[i]] < 0;
        }
    }
    size_t cell = 0;
    vec_each(group, &tree->groups) {
        group->first_sum = (uint32_t)tree->node_sums.count;
        for (uint32_t node = 0; node < nodes; node++, cell++) {
            if (!has_rows[cell])
                continue;
            if (!vec_push(&tree->node_sums, (struct node_sum){ node, sums[cell] }))
                return false;
            amount_add(&group->total, sums[cell]);
        }
        group->end_sum = (uint32_t)tree->node_sums.count;
        amount_add(&tree->total, group->total);
    }
    return true;
}

static bool sum_rows(struct call_tree *tree, unsigned grouping, bool needs_rows)
{
    SCOPED(free_pointer)
    uint32_t *group_of = calloc(tree->event->samples.rows + 1, sizeof *group_of);
    if (!group_of || !group_rows(tree->profile, &tree->spans, grouping, &tree->labels, &tree->rows,
                                 &tree->groups, group_of))
        return false;
    size_t cells = tree->groups.count * tree->nodes.count;
    return !needs_rows && cells && cells <= tree->rows.count ? sum_rows_in_table(tree, group_of)
                                                             : sum_sorted_rows(tree, group_of);
}

bool call_tree_select(struct call_tree *tree, const struct profile *profile,
                      const struct selection *selection, struct amount *whole, struct error *err)
{
    tree->profile = profile;
    if (!spans_select(&tree->spans, profile, selection, whole, err))
        return false;
    tree->event = tree->spans.event;
    return true;
}

bool call_tree_expand(struct call_tree *tree, const struct profile *profile,
                      const struct selection *selection, enum call_detail detail, struct error *err)
{
    struct amount whole_event;
    if (!call_tree_select(tree, profile, selection, &whole_event, err))
        return false;
    return (selection_rows_untransformed(selection, profile, tree->event, &tree->rows) ||
            error_no_memory(err)) &&
           expand_stacks(tree, &selection->transforms, detail, err) &&
           (call_tree_renumber(tree) || error_no_memory(err));
}

static bool build(struct call_tree *tree, const struct profile *profile,
                  const struct selection *selection, enum call_detail detail, unsigned grouping,
                  bool needs_rows, struct error *err)
{
    for (size_t i = 0; i < tree->labels.columns.count; i++)
        if (!require_label_key(profile, label_column_key(&tree->labels.columns, i), err))
            return false;
    return call_tree_expand(tree, profile, selection, detail, err) &&
           (sum_rows(tree, grouping, needs_rows) || error_no_memory(err));
}

bool call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct selection *selection, enum call_detail detail, unsigned grouping,
                     struct error *err)
{
    return build(tree, profile, selection, detail, grouping, true, err);
}

static size_t tree_memory(const struct call_tree *tree)
{
    size_t span_bytes = (tree->spans.states ? 1 : 0) +
                        (tree->event != tree->spans.whole ? sizeof(struct sample) : 0);
    return vec_bytes(&tree->nodes) + vec_bytes(&tree->node_of_stack) + vec_bytes(&tree->groups) +
           vec_bytes(&tree->node_sums) + tree->profile->functions.count * sizeof(uint64_t) +
           span_bytes * tree->event->samples.rows + interner_memory(&tree->labels.values);
}

static void release_kept(void *tree)
{
    call_tree_free(tree);
}

bool call_tree_recall(struct call_tree *tree, const struct profile *profile,
                      const struct selection *selection, enum call_detail detail, unsigned grouping,
                      struct error *err)
{
    SCOPED(buffer_free) struct buffer key = { 0 };
    buffer_printf(&key, "tree %d %u %zu ", detail, grouping, tree->labels.columns.count);
    for (size_t i = 0; i < tree->labels.columns.count; i++)
        buffer_printf(&key, "%s%c", tree->labels.columns.names[i], '\0');
    buffer_add(&key, selection->spelling.data, selection->spelling.size);
    struct memo_claim claim = { 0 };
    const struct call_tree *kept = memo_claim(&claim, profile, &key);
    if (kept) {
        *tree = *kept;
    } else if (build(tree, profile, selection, detail, grouping, false, err)) {
        /* Only exports read the rows, and they are most of a long profile's tree. */
        vec_free(&tree->rows);
        memo_keep(&claim, tree, sizeof *tree, tree_memory(tree), release_kept);
    } else {
        memo_release(&claim);
        return false;
    }
    tree->kept = claim;
    return true;
}

void call_tree_free(struct call_tree *tree)
{
    if (tree->kept.entry) {
        memo_release(&tree->kept);
        *tree = (struct call_tree){ 0 };
    }
    vec_free(&tree->nodes);
    vec_free(&tree->node_of_stack);
    vec_free(&tree->groups);
    vec_free(&tree->rows);
    vec_free(&tree->node_sums);
    free(tree->function_hashes);
    spans_free(&tree->spans);
    interner_free(&tree->labels.values);
}

bool call_tree_refuse_negative(const struct call_tree *tree, const char *drawing, struct error *err)
{
    return !tree->has_negative_weight ||
           error_set(err, EINVAL,
                     "some samples have negative weights, which %s cannot show; use the "
                     "report or the folded export",
                     drawing);
}

static int compare_rows(const void *left, const void *right, void *time_column)
{
    const int64_t *time = time_column;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return time && time[a] != time[b] ? COMPARE(time[a], time[b]) : COMPARE(a, b);
}

void call_tree_sort_rows(struct call_tree *tree)
{
    vec_each(group, &tree->groups)
        if (group->end_row > group->first_row)
            qsort_r(tree->rows.items + group->first_row, group->end_row - group->first_row,
                    sizeof *tree->rows.items, compare_rows, tree->event->samples.time);
}

bool call_tree_path(const struct call_tree *tree, uint32_t node, u32_vec *path)
{
    const struct call_node *nodes = tree->nodes.items;
    if (!vec_resize(path, nodes[node].depth))
        return false;
    for (; node; node = nodes[node].parent)
        path->items[nodes[node].depth - 1] = node;
    return true;
}

void call_tree_write_amount(const struct call_tree *tree, struct json_writer *json, const char *key,
                            struct amount amount)
{
    jw_object(json, key);
    jw_decimal(json, "weight", amount.weight, tree->event->decimals);
    jw_int(json, "samples", amount.samples);
    jw_end_object(json);
}

double call_tree_share(const struct call_tree *tree, struct amount part)
{
    return tree->total.weight ? (double)part.weight / (double)tree->total.weight : 0;
}

void call_tree_write_self_and_total(const struct call_tree *tree, struct json_writer *json,
                                    struct amount self, struct amount total)
{
    jw_decimal(json, "self_weight", self.weight, tree->event->decimals);
    jw_decimal(json, "total_weight", total.weight, tree->event->decimals);
    jw_int(json, "self_samples", self.samples);
    jw_int(json, "total_samples", total.samples);
    jw_double(json, "self_share", call_tree_share(tree, self));
    jw_double(json, "total_share", call_tree_share(tree, total));
    if (tree->spans.states) {
        jw_int(json, "self_waiting", self.waiting);
        jw_int(json, "total_waiting", total.waiting);
    }
}

void event_write_members(const struct profile *profile, const struct event *event,
                         struct json_writer *json)
{
    static const char *const kinds[] = {
        [EVENT_SAMPLED] = "sampled", [EVENT_INTERVAL] = "interval", [EVENT_SNAPSHOT] = "snapshot"
    };
    jw_string(json, "name", profile_string(profile, event->name));
    jw_string(json, "unit", profile_string(profile, event->unit));
    jw_string(json, "kind", kinds[event->kind ? event->kind : EVENT_SAMPLED]);
    if (event_has_waits(profile, event))
        jw_string(json, "measure", event_is_wall_time(profile, event) ? "wall_time" : "off_cpu");
}

void call_tree_write_heading(const struct call_tree *tree, struct json_writer *json)
{
    jw_object(json, "event");
    event_write_members(tree->profile, tree->event, json);
    jw_end_object(json);
    call_tree_write_amount(tree, json, "total", tree->total);
}

const char *module_kind_name(uint32_t kind)
{
    static const char *const names[] = {
        [MODULE_UNKNOWN] = "unknown", [MODULE_USER] = "user",     [MODULE_KERNEL] = "kernel",
        [MODULE_JIT] = "jit",         [MODULE_MARKER] = "marker",
    };
    return names[kind < COUNT_OF(names) ? kind : MODULE_UNKNOWN];
}
