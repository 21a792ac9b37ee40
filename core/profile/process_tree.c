#include "core/profile/process_tree.h"

#include "core/profile/process_names.h"

/* What the facts say about one row. */
struct row_summary {
    const struct process_fact *origin, *end;
    int64_t peak_rss;
    bool peak_is_exact;
};

struct link {
    process_id parent_row;
    uint32_t first_child, next_sibling;
    uint32_t walk;     /* the first walk towards the root that passed this node */
    uint32_t position; /* in preorder */
};

struct growth {
    const struct profile *profile;
    struct process_tree *tree;
    VEC(struct row_summary) rows;
    VEC(struct process_node) nodes; /* in the order of their first rows */
    VEC(struct link) links;         /* by node */
    struct map latest_by_pid;
};

static void growth_free(struct growth *g)
{
    vec_free(&g->rows);
    vec_free(&g->nodes);
    vec_free(&g->links);
    map_free(&g->latest_by_pid);
}

static void take_fact(struct growth *g, const struct process_fact *fact)
{
    struct row_summary *row = &g->rows.items[fact->process];
    struct process_image *image = &g->tree->images.items[fact->process];
    switch (fact->kind) {
    case PROCESS_FORKED:
    case PROCESS_FOUND:
        row->origin = fact;
        break;
    case PROCESS_EXECUTED:
        image->by_exec = true;
        image->start = fact->time;
        break;
    case PROCESS_EXITED:
    case PROCESS_LEFT:
        row->end = fact;
        break;
    case PROCESS_ARGUMENTS:
    case PROCESS_INHERITED_COMMAND:
        image->arguments = fact->text;
        image->is_inherited = fact->kind == PROCESS_INHERITED_COMMAND;
        image->is_hidden = !fact->text;
        break;
    case PROCESS_TITLE:
        image->is_hidden |= !fact->text;
        break;
    case PROCESS_PEAK_RSS:
    case PROCESS_LEAST_PEAK_RSS:
        row->peak_rss = MAX(row->peak_rss, fact->number);
        row->peak_is_exact = fact->kind == PROCESS_PEAK_RSS;
        break;
    default: /* a later release's */
        break;
    }
}

static void summarise_rows(struct growth *g)
{
    vec_each(fact, &g->profile->process_facts)
        if (fact->process)
            take_fact(g, fact);
    vec_each(gauge, &g->profile->gauges) {
        struct row_summary *row = &g->rows.items[gauge->process];
        if (gauge->kind == GAUGE_RSS)
            row->peak_rss = MAX(row->peak_rss, gauge->value);
    }
}

/* Returns the node that the row continues or begins, or 0 if memory runs out. */
static uint32_t node_for(struct growth *g, process_id id)
{
    const struct process_fact *origin = g->rows.items[id].origin;
    const struct process_image *image = &g->tree->images.items[id];
    uint32_t pid = g->profile->processes.items[id].pid, latest = map_get(&g->latest_by_pid, pid);
    bool was_forked = origin && origin->kind == PROCESS_FORKED;
    if (latest != MAP_ABSENT && !was_forked && g->nodes.items[latest].ending != PROCESS_EXITED)
        return latest;
    struct process_node node = { .pid = pid, .first_row = id };
    if (latest != MAP_ABSENT)
        node.reuse = g->nodes.items[latest].reuse + 1;
    if (origin) {
        node.origin = origin->kind;
        node.start = origin->time;
    } else if (image->by_exec) {
        node.origin = PROCESS_EXECUTED;
        node.start = image->start;
    }
    uint32_t index = (uint32_t)g->nodes.count;
    bool added = vec_push(&g->nodes, node) && vec_push(&g->links, (struct link){ 0 }) &&
                 map_put(&g->latest_by_pid, pid, index);
    return added ? index : 0;
}

static void add_row(struct growth *g, process_id id, uint32_t index)
{
    const struct row_summary *row = &g->rows.items[id];
    struct process_image *images = g->tree->images.items;
    struct process_node *node = &g->nodes.items[index];
    if (node->last_row)
        images[node->last_row].next = id;
    /* Until its first exec, a child has its parent's pages. */
    bool replaces_fork = node->origin == PROCESS_FORKED && node->last_row == node->first_row &&
                         !images[node->first_row].by_exec;
    node->peak_rss = replaces_fork ? row->peak_rss : MAX(node->peak_rss, row->peak_rss);
    node->peak_is_exact = row->peak_is_exact;
    node->last_row = id;
    node->ending = row->end ? row->end->kind : 0;
    node->end = row->end ? MAX(row->end->time, node->start) : 0;
    if (row->origin && !g->links.items[index].parent_row)
        g->links.items[index].parent_row = row->origin->parent;
    if (!images[id].by_exec)
        images[id].start = row->origin ? row->origin->time : node->start;
    images[id].node = index;
}

/* A file can claim any parent, so each cycle is cut. */
static void link_parents(struct growth *g)
{
    struct process_node *nodes = g->nodes.items;
    struct link *links = g->links.items;
    for (uint32_t i = 1; i < g->nodes.count; i++)
        nodes[i].parent = g->tree->images.items[links[i].parent_row].node;
    for (uint32_t walk = 1; walk < g->nodes.count; walk++) {
        uint32_t at = walk;
        for (; at && !links[at].walk; at = nodes[at].parent)
            links[at].walk = walk;
        if (at && links[at].walk == walk)
            nodes[at].parent = 0;
    }
    for (uint32_t i = (uint32_t)g->nodes.count; i-- > 1;) {
        links[i].next_sibling = links[nodes[i].parent].first_child;
        links[nodes[i].parent].first_child = i;
    }
}

static void store_in_preorder(struct growth *g)
{
    struct link *links = g->links.items;
    struct process_node *stored = g->tree->nodes.items;
    uint32_t count = 1;
    for (uint32_t at = links[0].first_child; at;) {
        struct process_node node = g->nodes.items[at];
        node.parent = links[node.parent].position;
        links[at].position = count;
        stored[count++] = node;
        uint32_t next = links[at].first_child;
        for (; !next && at; at = g->nodes.items[at].parent) {
            stored[links[at].position].subtree_end = count;
            next = links[at].next_sibling;
        }
        at = next;
    }
    stored[0].subtree_end = count;
    vec_each(image, &g->tree->images)
        image->node = links[image->node].position;
}

static bool grow(struct growth *g)
{
    struct process_tree *tree = g->tree;
    size_t rows = g->profile->processes.count;
    if (!vec_resize(&tree->images, rows) || !vec_resize(&g->rows, rows) ||
        !vec_resize(&g->nodes, 1) || !vec_resize(&g->links, 1))
        return false;
    summarise_rows(g);
    for (process_id id = 1; id < rows; id++) {
        uint32_t node = node_for(g, id);
        if (!node)
            return false;
        add_row(g, id, node);
    }
    if (!vec_resize(&tree->nodes, g->nodes.count))
        return false;
    link_parents(g);
    store_in_preorder(g);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct process_node *node = &tree->nodes.items[i];
        if (!map_put(&tree->node_by_id, pair_key(node->pid, node->reuse), i))
            return false;
    }
    return true;
}

bool process_tree_build(struct profile *profile)
{
    process_tree_free(&profile->process_tree);
    SCOPED(growth_free) struct growth growth = { profile, &profile->process_tree };
    if (grow(&growth) && name_processes(profile))
        return true;
    process_tree_free(&profile->process_tree);
    return false;
}

uint32_t process_tree_find(const struct profile *profile, uint32_t pid, uint32_t reuse)
{
    uint32_t node = map_get(&profile->process_tree.node_by_id, pair_key(pid, reuse));
    return node == MAP_ABSENT ? 0 : node;
}

uint32_t process_pid_reuse(const struct profile *profile, process_id row)
{
    uint32_t node = process_image_of(profile, row)->node;
    return node ? profile->process_tree.nodes.items[node].reuse : 0;
}

struct short_text process_id_text(uint32_t pid, uint32_t reuse)
{
    struct short_text id;
    if (reuse)
        snprintf(id.text, sizeof id.text, "%d.%u", (int)pid, reuse + 1);
    else
        snprintf(id.text, sizeof id.text, "%d", (int)pid);
    return id;
}

static const char *text_or_name(const struct profile *profile, process_id row, uint32_t text)
{
    if (text)
        return profile->process_tree.texts.entries.items[text].bytes;
    string_id name = profile->processes.items[row].name;
    return name ? profile_string(profile, name) : "[unknown]";
}

const char *process_command(const struct profile *profile, process_id row)
{
    return text_or_name(profile, row, process_image_of(profile, row)->command);
}

const char *process_label(const struct profile *profile, process_id row)
{
    return text_or_name(profile, row, process_image_of(profile, row)->label);
}

const char *labelled_thread_name(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    const struct process *process = &profile->processes.items[thread->process];
    if (thread->tid == process->pid && thread->name == process->name)
        return process_label(profile, thread->process);
    return thread->name ? profile_string(profile, thread->name) : "[unknown]";
}
