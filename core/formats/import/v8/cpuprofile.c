/* V8's .cpuprofile: a call tree, and the node and time of each sample. */
#include "core/formats/import/v8/ticks.h"
#include "core/formats/import/v8/tree.h"

struct reader {
    struct builder builder;
    struct json_file file;
    struct v8_tree tree;
    v8_tick_list ticks;
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    json_file_free(&r->file);
    v8_tree_free(&r->tree);
    vec_free(&r->ticks);
}

static bool recognise_cpuprofile(const void *bytes, size_t size)
{
    SCOPED(json_file_free) struct json_file file = { 0 };
    const struct json *root = json_file_peek(&file, bytes, size);
    /* Heap snapshots, the Firefox Profiler's files and Chrome's traces have some of these keys. */
    if (json_get(root, "snapshot") || json_get(root, "meta") || json_get(root, "traceEvents"))
        return false;
    const struct json *tree = json_get(root, "nodes"), *samples = json_get(root, "samples");
    if (!tree)
        tree = json_get(root, "head");
    if (json_get(root, "timeDeltas") || (tree && samples))
        return true;
    /* Graphs and lists of many kinds have "nodes" or "head" too. */
    if (tree)
        return json_contains(tree, "functionName") ||
               (json_kind(tree) >= JSON_KIND_ARRAY && !json_first(tree));
    return json_is_truncated(samples) && json_kind(json_first(samples)) == JSON_KIND_NUMBER;
}

static void read_tree(struct reader *r)
{
    const struct json *head = json_get(r->file.root, "head");
    const struct json *nodes = head ? head : json_get(r->file.root, "nodes");
    if (!nodes || json_is_truncated(nodes))
        json_fail_missing(&r->file, r->file.root, head ? "head" : "nodes");
    else if (head)
        v8_tree_add(&r->tree, head);
    else
        json_each(node, json_expect_array(&r->file, nodes))
            v8_tree_add(&r->tree, node);
    v8_tree_find_stacks(&r->tree);
}

static void read_ticks(struct reader *r)
{
    json_each(sample, json_expect_array(&r->file, json_get(r->file.root, "samples"))) {
        struct v8_tick tick = { 0, (uint32_t)r->ticks.count, v8_tree_stack(&r->tree, sample) };
        r->builder.failed |= !vec_push(&r->ticks, tick);
    }
}

/* Returns false if there are none. */
static bool read_times(struct reader *r)
{
    const struct json *deltas = json_get(r->file.root, "timeDeltas");
    const struct json *times = deltas ? deltas : json_get(r->file.root, "timestamps");
    const struct json *item = json_first(json_expect_array(&r->file, times));
    long double now = 0, first = 0;
    size_t count = 0;
    for (; count < r->ticks.count && item; count++, item = json_next(item)) {
        long double value = json_expect_number(&r->file, item);
        first = count ? first : value;
        now = deltas ? now + value : value - first;
        r->ticks.items[count].time = v8_time(now);
    }
    if (count == 0)
        return false;
    if (count < r->ticks.count && !json_is_truncated(times))
        json_fail(&r->file, times, "there are %zu samples but only %zu times", r->ticks.count,
                  count);
    r->ticks.count = count;
    return true;
}

/* Without a list of samples, the nodes still have their counts. */
static bool add_counted(struct reader *r, struct error *err)
{
    uint32_t event;
    if (!import_event(&r->builder, "samples", UNIT_COUNT, SAMPLE_COUNT, &event, err))
        return false;
    vec_each(tick, &r->ticks)
        if (!import_sample(&r->builder, event, &(struct sample){ tick->stack, 1, .count = 1 }, err))
            return false;
    vec_each(node, &r->tree.nodes) {
        int64_t hits = json_as_whole(json_get(node->place, "hitCount"), 0);
        struct sample sample = { node->stack, hits, .count = (uint32_t)MIN(hits, UINT32_MAX) };
        if (!r->ticks.count && hits > 0 && !import_sample(&r->builder, event, &sample, err))
            return false;
    }
    return import_check_total(&r->builder.profile->events.items[event], err);
}

static bool read_cpuprofile(struct source *source, struct profile *profile, void *context,
                            struct error *err)
{
    (void)context;
    SCOPED(reader_free) struct reader r = { { profile }, .tree = { &r.builder, &r.file } };
    if (!json_file_read(&r.file, source, err))
        return false;
    read_tree(&r);
    read_ticks(&r);
    if (!read_times(&r))
        return json_file_check(&r.file, err) && add_counted(&r, err) &&
               json_file_finish(&r.file, &r.builder, err);
    return json_file_finish(&r.file, &r.builder, err) && v8_add_time_event(&r.builder, 0, err) &&
           v8_add_ticks(&r.builder, &r.ticks, 0, 0, err) && v8_finish_time_event(&r.builder, err);
}

const struct importer cpuprofile_importer = { "V8 .cpuprofile", recognise_cpuprofile,
                                              read_cpuprofile };
