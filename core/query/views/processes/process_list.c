#include "core/query/views/processes/process_list.h"

#include "core/profile/process_tree.h"
#include "core/query/select/selection_params.h"
#include "core/query/select/time_range.h"
#include "core/query/states/wall_events.h"
#include "core/query/tree/reshape.h"

#include <errno.h>

bool process_list_parse(struct process_list *list, struct params *params, struct error *err)
{
    static const char *const keys[] = { "start", "total",   "self", "duration",
                                        "peak",  "command", "pid",  NULL };
    unsigned sort = BY_START;
    if (!params_choice(params, "sort", keys, &sort, err))
        return false;
    list->sort = sort;
    list->toggled = params_text(params, "toggled", "");
    bool ascends = sort == BY_START || sort == BY_COMMAND || sort == BY_PID;
    return sort_order_parse(&list->order, params, ascends ? ORDER_ASCENDING : ORDER_DESCENDING,
                            err) &&
           params_flag(params, "flat", &list->is_flat, err) &&
           params_integer(params, "depth", 0, UINT32_MAX, &list->open_levels, err) &&
           search_parse(&list->search, params, err);
}

void process_list_free(struct process_list *list)
{
    call_tree_free(&list->tree);
    search_release(&list->search);
    vec_free(&list->entries);
    vec_free(&list->rows);
}

int64_t process_list_cpu_ns(const struct process_list *list, struct amount amount)
{
    const struct event *event = list->tree.event;
    double weight_ns = event_weight_ns(list->tree.profile, event), ns = -1;
    if (event->measure == MEASURES_WALL_TIME && list->tree.spans.states)
        ns = (double)amount.weight - (double)amount.waiting;
    else if (event->measure == MEASURES_CPU_TIME && weight_ns > 0)
        ns = (double)amount.weight * weight_ns;
    else if (event->measure == MEASURES_CYCLES && event->frequency)
        ns = (double)amount.samples * 1e9 / event->frequency;
    return (int64_t)MIN(MAX(ns, -1), 9e18);
}

static const struct process_node *nodes_of(const struct process_list *list)
{
    return list->tree.profile->process_tree.nodes.items;
}

static bool sum_samples(struct process_list *list, const struct selection *selection)
{
    const struct profile *profile = list->tree.profile;
    const struct samples *samples = &list->tree.event->samples;
    SCOPED(vec_release) u32_vec rows = { 0 };
    if (!selection_rows(selection, profile, list->tree.event, &rows))
        return false;
    vec_each(entry, &list->entries)
        entry->start = INT64_MAX;
    vec_each(row, &rows) {
        thread_id thread = samples->thread ? samples->thread[*row] : 0;
        uint32_t node = process_image_of(profile, profile->threads.items[thread].process)->node;
        struct process_entry *entry = &list->entries.items[node];
        struct amount amount = spans_amount(&list->tree.spans, *row);
        amount_add(&entry->self, amount);
        amount_add(&list->tree.total, amount);
        if (samples->time) {
            entry->start = MIN(entry->start, samples->time[*row]);
            entry->end = MAX(entry->end, samples->time[*row]);
        }
    }
    return true;
}

static void set_lifetime(const struct process_list *list, struct process_entry *entry,
                         const struct process_node *node)
{
    if (node->origin) {
        entry->start = node->start;
        entry->end = node->ending ? node->end : list->duration;
    }
    entry->end = MIN(MAX(entry->end, 0), list->duration);
    entry->start = MIN(MAX(entry->start, 0), entry->end);
}

static bool is_selected(const struct process_list *list, const struct selection *selection,
                        uint32_t index)
{
    const struct process_entry *entry = &list->entries.items[index];
    const struct process_node *node = &nodes_of(list)[index];
    if (amount_is_some(entry->self))
        return true;
    return node->origin && selection_keeps_unsampled_processes(selection) &&
           selection_allows_process(selection, list->tree.profile, node->first_row) &&
           (!selection->timed || (entry->start < selection->to && entry->end >= selection->from));
}

/* A child that has yet to call exec is not what a search for its parent's command means. */
static bool is_found(const struct process_list *list, const struct process_node *node)
{
    const struct profile *profile = list->tree.profile;
    if (!list->search || search_matches(list->search, process_id_text(node->pid, node->reuse).text))
        return true;
    for (process_id row = node->first_row; row; row = process_image_of(profile, row)->next) {
        const struct process_image *image = process_image_of(profile, row);
        if (image->next && !image->by_exec)
            continue;
        if (search_matches(list->search, process_command(profile, row)) ||
            search_matches(list->search,
                           profile_string(profile, profile->processes.items[row].name)))
            return true;
    }
    return false;
}

/* Children follow their parents, so one backward pass completes each subtree. */
static void choose_entries(struct process_list *list, const struct selection *selection)
{
    const struct process_node *nodes = nodes_of(list);
    for (uint32_t i = (uint32_t)list->entries.count; i-- > 1;) {
        struct process_entry *entry = &list->entries.items[i];
        struct process_entry *parent = &list->entries.items[nodes[i].parent];
        set_lifetime(list, entry, &nodes[i]);
        entry->matches = is_selected(list, selection, i) && is_found(list, &nodes[i]);
        entry->is_listed = entry->matches || (entry->children && !list->is_flat);
        list->match_count += entry->matches;
        amount_add(&entry->total, entry->self);
        amount_add(&parent->total, entry->total);
        parent->children += entry->is_listed;
        parent->descendants += entry->is_listed + entry->descendants;
    }
}

static bool open_entries(struct process_list *list, struct error *err)
{
    for (uint32_t i = 1; !list->is_flat && i < list->entries.count; i++) {
        struct process_entry *entry = &list->entries.items[i];
        uint32_t parent = nodes_of(list)[i].parent;
        entry->depth = parent ? list->entries.items[parent].depth + 1 : 0;
        entry->is_open = !list->open_levels || entry->depth + 1 < list->open_levels;
    }
    for (const char *text = list->toggled; *text; text += *text == ',') {
        struct process_filter id = { 0 };
        if (!parse_process_id(&text, &id) || (*text && *text != ','))
            return error_set(err, EINVAL, "toggled takes IDs, as in 120,135.2, not '%.100s'",
                             list->toggled);
        uint32_t node = process_tree_find(list->tree.profile, id.pid, id.reuse);
        list->entries.items[node].is_open ^= !list->is_flat;
    }
    return true;
}

/* Where the event tells CPU time, that is what is shown. */
static int64_t rank_of(const struct process_list *list, struct amount amount)
{
    int64_t cpu_ns = process_list_cpu_ns(list, amount);
    return cpu_ns < 0 ? amount.weight : cpu_ns;
}

static int compare_by_key(const struct process_list *list, uint32_t left, uint32_t right)
{
    const struct process_entry *a = &list->entries.items[left], *b = &list->entries.items[right];
    const struct process_node *first = &nodes_of(list)[left], *second = &nodes_of(list)[right];
    switch (list->sort) {
    case BY_TOTAL:
        return COMPARE(rank_of(list, a->total), rank_of(list, b->total));
    case BY_SELF:
        return COMPARE(rank_of(list, a->self), rank_of(list, b->self));
    case BY_DURATION:
        return COMPARE(a->end - a->start, b->end - b->start);
    case BY_PEAK:
        return COMPARE(first->peak_rss, second->peak_rss);
    case BY_COMMAND:
        return strcmp(process_label(list->tree.profile, first->last_row),
                      process_label(list->tree.profile, second->last_row));
    case BY_PID:
        return COMPARE(first->pid, second->pid);
    default:
        return COMPARE(a->start, b->start);
    }
}

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct process_list *list = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = compare_by_key(list, a, b);
    if (order)
        return list->order == ORDER_ASCENDING ? order : -order;
    order = COMPARE(nodes_of(list)[a].pid, nodes_of(list)[b].pid);
    return order ? order : COMPARE(a, b);
}

/* Turns sorted rows into a walk of the open part of the tree, with siblings still in that order. */
static bool nest_rows(struct process_list *list)
{
    struct family {
        uint32_t first_child, next_sibling;
    };
    SCOPED(free_pointer) struct family *links = calloc(list->entries.count, sizeof *links);
    if (!links)
        return false;
    const struct process_node *nodes = nodes_of(list);
    while (list->rows.count) {
        uint32_t node = list->rows.items[--list->rows.count];
        links[node].next_sibling = links[nodes[node].parent].first_child;
        links[nodes[node].parent].first_child = node;
    }
    for (uint32_t at = links[0].first_child; at;) {
        list->rows.items[list->rows.count++] = at;
        uint32_t next = list->entries.items[at].is_open ? links[at].first_child : 0;
        for (; !next && at; at = nodes[at].parent)
            next = links[at].next_sibling;
        at = next;
    }
    return true;
}

static bool order_rows(struct process_list *list)
{
    for (uint32_t i = 1; i < list->entries.count; i++)
        if (list->entries.items[i].is_listed && !vec_push(&list->rows, i))
            return false;
    if (list->rows.count)
        qsort_r(list->rows.items, list->rows.count, sizeof(uint32_t), compare_nodes, list);
    return list->is_flat || nest_rows(list);
}

bool process_list_build(struct process_list *list, const struct profile *profile,
                        const struct selection *selection, struct error *err)
{
    struct amount whole;
    if (!call_tree_select(&list->tree, profile, selection, &whole, err))
        return false;
    list->duration =
        MAX(MAX(profile_fact_number(profile, FACT_DURATION_NS, 0), profile_last_time(profile)), 0);
    vec_each(node, &profile->process_tree.nodes)
        list->duration = MAX(list->duration, MAX(node->start, node->end));
    if (!vec_resize(&list->entries, MAX(profile->process_tree.nodes.count, (size_t)1)) ||
        !sum_samples(list, selection))
        return error_no_memory(err);
    choose_entries(list, selection);
    return search_check(list->search, err) && open_entries(list, err) &&
           (order_rows(list) || error_no_memory(err));
}
