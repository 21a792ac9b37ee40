/* V8's .heapprofile: a nested call tree with an estimate of the bytes that each node holds, and the
 * sampled objects. */
#include "core/formats/import/v8/tree.h"

static bool recognise_heapprofile(const void *bytes, size_t size)
{
    SCOPED(json_file_free) struct json_file file = { 0 };
    const struct json *root = json_file_peek(&file, bytes, size);
    return json_contains(json_get(root, "head"), "selfSize") ||
           json_get(json_first(json_get(root, "samples")), "nodeId");
}

/* Only the objects are counted. Their sizes include what V8 allocated to write the profile, so the
 * bytes come from the tree, as in DevTools. */
static void count_objects(const struct v8_tree *tree, const struct json *samples, u32_vec *counts)
{
    json_each(sample, json_expect_array(tree->file, samples)) {
        int64_t id = json_as_whole(json_get(sample, "nodeId"), -1);
        uint32_t index = map_get(&tree->node_by_id, (uint64_t)id);
        if (index != MAP_ABSENT)
            counts->items[index]++;
    }
}

static bool add_sizes(const struct v8_tree *tree, struct error *err)
{
    const struct json *samples = json_get(tree->file->root, "samples");
    SCOPED(vec_release) u32_vec counts = { 0 };
    uint32_t event;
    if (!vec_resize(&counts, tree->nodes.count))
        return error_no_memory(err);
    if (json_first(samples) && !json_is_truncated(samples))
        count_objects(tree, samples, &counts);
    else
        import_note_uncounted(tree->builder, "record");
    if (!import_event(tree->builder, EVENT_LIVE_BYTES, UNIT_BYTES, SAMPLE_COUNT, &event, err))
        return false;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct v8_node *node = &tree->nodes.items[i];
        long double size = json_expect_number(tree->file, json_get(node->place, "selfSize"));
        struct sample sample = { node->stack, import_time(size), .count = MAX(counts.items[i], 1) };
        if (sample.weight > 0 && !import_sample(tree->builder, event, &sample, err))
            return false;
    }
    return import_check_total(&tree->builder->profile->events.items[event], err);
}

static bool read_heapprofile(struct source *source, struct profile *profile, void *context,
                             struct error *err)
{
    (void)context;
    SCOPED(builder_free) struct builder builder = { profile };
    SCOPED(json_file_free) struct json_file file = { 0 };
    SCOPED(v8_tree_free) struct v8_tree tree = { &builder, &file };
    if (!json_file_read(&file, source, err))
        return false;
    const struct json *head = json_get(file.root, "head");
    if (!head || json_is_truncated(head))
        json_fail_missing(&file, file.root, "head");
    else
        v8_tree_add(&tree, head);
    v8_tree_find_stacks(&tree);
    return json_file_check(&file, err) && builder_check(&builder, err) && add_sizes(&tree, err) &&
           json_file_finish(&file, &builder, err);
}

const struct importer heapprofile_importer = { "V8 .heapprofile", recognise_heapprofile,
                                               read_heapprofile };
