#include "core/query/views/summary/memory.h"

#include "core/profile/process_tree.h"

struct largest_processes largest_processes_of(const struct profile *profile)
{
    struct largest_processes largest = { 0 };
    vec_each(node, &profile->process_tree.nodes) {
        if (node->peak_rss <= 0)
            continue;
        largest.measured++;
        size_t place = largest.count;
        for (; place && largest.nodes[place - 1]->peak_rss < node->peak_rss; place--)
            if (place < MAX_LARGEST_PROCESSES)
                largest.nodes[place] = largest.nodes[place - 1];
        if (place < MAX_LARGEST_PROCESSES)
            largest.nodes[place] = node;
        largest.count = MIN(largest.measured, (size_t)MAX_LARGEST_PROCESSES);
    }
    return largest;
}

void memory_write_members(const struct profile *profile, struct json_writer *json)
{
    struct largest_processes largest = largest_processes_of(profile);
    bool has_rss = false, has_heap = false;
    vec_each(gauge, &profile->gauges) {
        has_rss |= gauge->kind == GAUGE_RSS;
        has_heap |= gauge->kind == GAUGE_HEAP;
    }
    jw_bool(json, "has_rss", has_rss);
    jw_bool(json, "has_heap", has_heap);
    jw_array(json, "peak_rss");
    for (size_t i = 0; i < largest.count; i++) {
        const struct process_node *node = largest.nodes[i];
        jw_object(json, NULL);
        jw_string(json, "id", process_id_text(node->pid, node->reuse).text);
        jw_string(json, "label", process_label(profile, node->last_row));
        jw_int(json, "bytes", node->peak_rss);
        jw_bool(json, "is_exact", node->peak_is_exact);
        jw_end_object(json);
    }
    jw_end_array(json);
}
