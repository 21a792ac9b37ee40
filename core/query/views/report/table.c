#include "core/query/views/report/table.h"

#include <errno.h>

/* A label such as a span ID can have a value for every sample, and each value has a row for every
 * function on its stacks. */
enum { MAX_LABEL_ROWS = 4000000 };

struct key_state {
    uint32_t covered_until; /* the end of the last subtree whose root has this key */
    size_t row_plus_one;    /* the key's latest row, which may be an earlier group's */
};

struct row_sums {
    struct report_table *table;
    u32_vec key_of_node;
    VEC(bool) outermost; /* by node: no ancestor has its key */
    VEC(struct key_state) states;
    VEC(struct amount) subtree_sum; /* by node; grows as the group is summed */
};

static void row_sums_free(struct row_sums *s)
{
    vec_free(&s->key_of_node);
    vec_free(&s->outermost);
    vec_free(&s->states);
    vec_free(&s->subtree_sum);
}

static uint32_t intern_code_key(struct report_table *table, frame_id id)
{
    const struct profile *profile = table->tree.profile;
    const struct frame *frame = &profile->frames.items[id];
    const bool *by = table->keys;
    struct code_key key = {
        .module =
            by[KEY_DSO] || by[KEY_SYMBOL] ? profile->functions.items[frame->function].module : 0,
        .function = by[KEY_SYMBOL] ? frame->function : 0,
        .file = by[KEY_SRCLINE] ? frame->file : 0,
        .line = by[KEY_SRCLINE] && frame->file ? frame->line : 0,
    };
    return interner_add(&table->code_keys, &key, sizeof key);
}

static bool assign_node_keys(struct row_sums *s)
{
    const struct call_tree *tree = &s->table->tree;
    size_t count = tree->nodes.count, frames = tree->profile->frames.count;
    SCOPED(free_pointer) uint32_t *key_plus_one = calloc(frames, sizeof *key_plus_one);
    if (!key_plus_one || !vec_resize(&s->key_of_node, count) || !vec_resize(&s->outermost, count) ||
        !vec_resize(&s->subtree_sum, count) || !vec_resize(&s->states, MIN(count, frames)))
        return false;
    for (uint32_t id = 1; id < count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (!key_plus_one[node->frame])
            key_plus_one[node->frame] = intern_code_key(s->table, node->frame) + 1;
        if (!key_plus_one[node->frame])
            return false;
        uint32_t key = s->key_of_node.items[id] = key_plus_one[node->frame] - 1;
        s->outermost.items[id] = id >= s->states.items[key].covered_until;
        if (s->outermost.items[id])
            s->states.items[key].covered_until = node->end;
    }
    return true;
}

/* Returns NULL if memory runs out. */
static struct report_row *row_for(struct row_sums *s, const struct call_group *group, uint32_t node)
{
    struct report_table *table = s->table;
    uint32_t key = s->key_of_node.items[node];
    size_t *known = &s->states.items[key].row_plus_one;
    if (!*known || table->rows.items[*known - 1].task != &group->key) {
        const void *code = table->code_keys.entries.items[key].bytes;
        if (!vec_push(&table->rows, (struct report_row){ &group->key, code }))
            return NULL;
        *known = table->rows.count;
    }
    return &table->rows.items[*known - 1];
}

/* The sums are in preorder. Once the next one is outside a node's subtree, that subtree's sum is
 * complete and is added to its parent. Only the nodes that the group uses are visited. */
static bool sum_group(struct row_sums *s, const struct call_group *group)
{
    const struct call_tree *tree = &s->table->tree;
    const struct call_node *nodes = tree->nodes.items;
    struct amount *subtree_sum = s->subtree_sum.items;
    for (uint32_t i = group->first_sum; i < group->end_sum; i++) {
        const struct node_sum *sum = &tree->node_sums.items[i];
        uint32_t next = i + 1 < group->end_sum ? sum[1].node : NO_NODE;
        struct report_row *row = row_for(s, group, sum->node);
        if (!row)
            return false;
        amount_add(&row->self, sum->amount);
        amount_add(&subtree_sum[sum->node], sum->amount);
        for (uint32_t node = sum->node; node && nodes[node].end <= next;
             node = nodes[node].parent) {
            if (s->outermost.items[node]) {
                row = row_for(s, group, node);
                if (!row)
                    return false;
                amount_add(&row->total, subtree_sum[node]);
            }
            amount_add(&subtree_sum[nodes[node].parent], subtree_sum[node]);
            subtree_sum[node] = (struct amount){ 0 };
        }
    }
    return true;
}

bool report_table_build(struct report_table *table, const struct profile *profile,
                        const struct selection *selection, struct error *err)
{
    const bool *by = table->keys;
    unsigned tasks = (by[KEY_COMM] ? GROUP_BY_COMM : 0) | (by[KEY_PID] ? GROUP_BY_PID : 0) |
                     (by[KEY_TID] ? GROUP_BY_TID : 0) | (by[KEY_CMDLINE] ? GROUP_BY_COMMAND : 0);
    if (!call_tree_recall(&table->tree, profile, selection,
                          by[KEY_SRCLINE] ? CALLS_BY_LINE : CALLS_BY_FUNCTION,
                          tasks | (by[KEY_CPU] ? GROUP_BY_CPU : 0), err))
        return false;
    const struct event *event = table->tree.event;
    if (((by[KEY_PID] || by[KEY_TID]) &&
         !event_require(event, SAMPLE_THREAD, "pid and tid", err)) ||
        (by[KEY_CMDLINE] && !event_require(event, SAMPLE_THREAD, "cmdline", err)) ||
        (by[KEY_CPU] && !event_require(event, SAMPLE_CPU, "cpu", err)))
        return false;
    SCOPED(row_sums_free) struct row_sums row_sums = { table };
    if (!assign_node_keys(&row_sums))
        return error_no_memory(err);
    vec_each(group, &table->tree.groups) {
        if (!sum_group(&row_sums, group))
            return error_no_memory(err);
        if (by[KEY_LABEL] && table->rows.count > MAX(MAX_LABEL_ROWS, table->tree.groups.count))
            return error_set(err, EINVAL,
                             "grouping by %.100s makes more than %d rows; group by fewer keys, or "
                             "filter the samples first",
                             table->tree.labels.columns.names[0], MAX_LABEL_ROWS);
    }
    return true;
}

void report_table_free(struct report_table *table)
{
    call_tree_free(&table->tree);
    interner_free(&table->code_keys);
    vec_free(&table->rows);
}
