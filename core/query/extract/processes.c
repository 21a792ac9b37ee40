#include "core/query/extract/processes.h"

#include "core/profile/process_tree.h"

static const struct process_node *node_of(const struct profile *profile, process_id row)
{
    uint32_t node = process_image_of(profile, row)->node;
    return node ? &profile->process_tree.nodes.items[node] : NULL;
}

static bool is_covered(const struct profile *profile, const struct selection *selection,
                       process_id row)
{
    const struct process_image *image = process_image_of(profile, row);
    const struct process_node *node = node_of(profile, row);
    if (!node || !node->origin || !selection_allows_process(selection, profile, row))
        return false;
    int64_t end = node->ending ? node->end : INT64_MAX;
    if (image->next)
        end = process_image_of(profile, image->next)->start;
    return !selection->timed || (image->start < selection->to && end >= selection->from);
}

bool copy_selected_processes(struct copier *copier, const struct selection *selection,
                             const bool *kept_threads, bool unsampled_too)
{
    const struct profile *from = copier->from;
    SCOPED(free_pointer) bool *kept = calloc(from->processes.count, sizeof *kept);
    if (!kept)
        return false;
    for (thread_id id = 1; id < from->threads.count; id++)
        kept[from->threads.items[id].process] |= kept_threads[id];
    bool by_life = unsampled_too && selection_keeps_unsampled_processes(selection);
    for (process_id row = 1; row < from->processes.count; row++)
        if (kept[row] || (by_life && is_covered(from, selection, row)))
            copy_id(copier, TABLE_PROCESSES, row);
    return true;
}

static bool is_copied(const struct copier *copier, process_id row)
{
    return copier->ids[TABLE_PROCESSES].items[row] != 0;
}

/* The first and last images of a process that were copied. */
struct copied_rows {
    process_id first, last;
};

/* These facts belong to the process, so they go to whichever of its images were copied. */
static void copy_lifetime(struct copier *copier, const struct selection *selection,
                          const struct copied_rows *by_node, uint32_t index)
{
    const struct process_node *node = &copier->from->process_tree.nodes.items[index];
    struct process_fact origin = { .time = node->start,
                                   .process = by_node[index].first,
                                   .parent = by_node[node->parent].last,
                                   .kind = node->origin };
    if (selection->timed && node->start < selection->from) {
        origin.time = selection->from;
        origin.kind = PROCESS_FOUND;
    } else if (node->origin == PROCESS_EXECUTED) {
        origin.kind = PROCESS_FORKED;
    }
    if (node->origin)
        copy_row(copier, TABLE_PROCESS_FACTS, &origin);
    if (node->ending && (!selection->timed || node->end < selection->to))
        copy_row(copier, TABLE_PROCESS_FACTS,
                 &(struct process_fact){
                     .time = node->end, .process = by_node[index].last, .kind = node->ending });
}

static void copy_lifetimes(struct copier *copier, const struct selection *selection)
{
    const struct process_tree *tree = &copier->from->process_tree;
    SCOPED(vec_release) VEC(struct copied_rows) by_node = { 0 };
    if (!vec_resize(&by_node, tree->nodes.count)) {
        copier->to->failed = true;
        return;
    }
    for (process_id row = 1; row < tree->images.count; row++) {
        struct copied_rows *rows = &by_node.items[tree->images.items[row].node];
        if (is_copied(copier, row))
            *rows = (struct copied_rows){ rows->first ? rows->first : row, row };
    }
    for (uint32_t node = 1; node < by_node.count; node++)
        if (by_node.items[node].first)
            copy_lifetime(copier, selection, by_node.items, node);
}

/* A peak says nothing about a part of a life. */
static bool lives_within(const struct profile *profile, const struct selection *selection,
                         process_id row)
{
    const struct process_node *node = node_of(profile, row);
    return !selection->timed || (node && node->origin != PROCESS_FOUND && node->ending &&
                                 node->start >= selection->from && node->end < selection->to);
}

/* Of the titles and levels before the range, only the last still holds when it begins. */
static void note_earlier(struct copier *copier, struct map *latest, uint64_t key, size_t row)
{
    copier->to->failed |= !map_put(latest, key, (uint32_t)row);
}

void copy_selected_process_facts(struct copier *copier, const struct selection *selection)
{
    const struct profile *from = copier->from;
    int64_t start = selection->timed ? selection->from : INT64_MIN;
    SCOPED(map_free) struct map titles = { 0 };
    copy_lifetimes(copier, selection);
    for (size_t row = 0; row < from->process_facts.count; row++) {
        const struct process_fact *fact = &from->process_facts.items[row];
        if (fact->kind == PROCESS_TITLE && fact->time < start)
            note_earlier(copier, &titles, fact->process, row);
    }
    for (size_t row = 0; row < from->process_facts.count; row++) {
        struct process_fact fact = from->process_facts.items[row];
        bool is_kept = fact.kind == PROCESS_EXECUTED || fact.kind == PROCESS_ARGUMENTS ||
                       fact.kind == PROCESS_INHERITED_COMMAND;
        if (fact.kind == PROCESS_TITLE)
            is_kept = selection_allows_time(selection, fact.time) ||
                      map_get(&titles, fact.process) == row;
        if (fact.kind == PROCESS_PEAK_RSS || fact.kind == PROCESS_LEAST_PEAK_RSS)
            is_kept = lives_within(from, selection, fact.process);
        fact.time = MAX(fact.time, start);
        fact.parent = 0;
        if (is_kept && is_copied(copier, fact.process))
            copy_row(copier, TABLE_PROCESS_FACTS, &fact);
    }
}

void copy_selected_gauges(struct copier *copier, const struct selection *selection)
{
    const struct profile *from = copier->from;
    int64_t start = selection->timed ? selection->from : INT64_MIN;
    SCOPED(map_free) struct map levels = { 0 };
    for (size_t row = 0; row < from->gauges.count; row++) {
        const struct gauge *gauge = &from->gauges.items[row];
        if (gauge->time <= start)
            note_earlier(copier, &levels, pair_key(gauge->process, gauge->kind), row);
    }
    for (size_t row = 0; row < from->gauges.count; row++) {
        struct gauge gauge = from->gauges.items[row];
        bool is_kept = gauge.time <= start
                           ? map_get(&levels, pair_key(gauge.process, gauge.kind)) == row
                           : selection_allows_time(selection, gauge.time);
        gauge.time = MAX(gauge.time, start);
        if (is_kept && is_copied(copier, gauge.process))
            copy_row(copier, TABLE_GAUGES, &gauge);
    }
}
