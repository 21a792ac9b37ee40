/* Folded stacks: `thread name;root;...;leaf VALUE`, one line for each distinct stack. */
#include "core/base/text.h"
#include "core/formats/export/export.h"

/* The names on the last line, kept since the next one mostly begins the same way. */
struct line {
    struct buffer text;
    u32_vec nodes, path;
    VEC(size_t) ends; /* by depth: where the text ends after that many calls */
};

static void line_free(struct line *line)
{
    buffer_free(&line->text);
    vec_free(&line->nodes);
    vec_free(&line->path);
    vec_free(&line->ends);
}

static void add_name(struct buffer *text, const char *name)
{
    if (text->size)
        buffer_add_text(text, ";");
    name = name[0] ? name : "[unknown]";
    size_t start = text->size;
    add_printable(text, name, SIZE_MAX);
    for (size_t at = start; at < text->size; at++)
        if (text->data[at] == ';')
            text->data[at] = ':';
}

static bool move_to(struct line *line, const struct call_tree *tree, uint32_t node)
{
    if (!call_tree_path(tree, node, &line->path) || !vec_resize(&line->ends, line->path.count + 1))
        return false;
    size_t depth = 0, shared = MIN(line->nodes.count, line->path.count);
    while (depth < shared && line->nodes.items[depth] == line->path.items[depth])
        depth++;
    for (line->text.size = line->ends.items[depth]; depth < line->path.count; depth++) {
        function_id function = tree->nodes.items[line->path.items[depth]].function;
        add_name(&line->text,
                 profile_string(tree->profile, tree->profile->functions.items[function].name));
        line->ends.items[depth + 1] = line->text.size;
    }
    u32_vec spare = line->nodes;
    line->nodes = line->path;
    line->path = spare;
    return !line->text.failed;
}

static bool write_group(const struct export_job *job, const struct call_group *group,
                        struct sink *out)
{
    const struct call_tree *tree = &job->tree;
    SCOPED(line_free) struct line line = { 0 };
    if (tree->event->columns & SAMPLE_THREAD)
        add_name(&line.text, group_thread_name(tree->profile, group));
    if (!vec_push(&line.ends, line.text.size))
        return false;
    for (uint32_t i = group->first_sum; i < group->end_sum && !out->failure; i++) {
        const struct node_sum *sum = &tree->node_sums.items[i];
        if (!move_to(&line, tree, sum->node))
            return false;
        sink_write(out, line.text.data, line.text.size);
        sink_char(out, ' ');
        sink_text(out, decimal_text(export_value(job, sum->amount), export_decimals(job)).text);
        sink_char(out, '\n');
    }
    return true;
}

static bool write_folded(const struct export_job *job, struct sink *out)
{
    vec_each(group, &job->tree.groups)
        if (!write_group(job, group, out))
            return false;
    return true;
}

static bool check_depth(struct export_job *job, const struct profile *profile, struct error *err)
{
    const struct call_tree *tree = &job->tree;
    SCOPED(vec_release) u64_vec deep_bytes = { 0 }; /* by node, if any is that deep */
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (node->depth <= USUAL_STACK_DEPTH)
            continue;
        if (!deep_bytes.count && !vec_resize(&deep_bytes, tree->nodes.count))
            return error_no_memory(err);
        deep_bytes.items[id] =
            deep_bytes.items[node->parent] + 1 +
            profile_string_size(profile, profile->functions.items[node->function].name);
    }
    uint64_t bytes = 0;
    for (size_t i = 0; deep_bytes.count && i < tree->node_sums.count && bytes <= job->max_bytes;
         i++)
        bytes += deep_bytes.items[tree->node_sums.items[i].node];
    return check_deep_frames(bytes, job->max_bytes, err);
}

const struct exporter folded_exporter = {
    .name = "folded",
    .prepare = check_depth,
    .write = write_folded,
    .suffix = ".folded",
    .media_type = "text/plain; charset=utf-8",
    .detail = CALLS_BY_NAME,
    .grouping = GROUP_BY_COMM,
};
