/* V8's .cpuprofile: a call tree, as a list of nodes or in the older nested form, and the node of
 * each sample. A sample's weight is the time since the previous one. */
#include "core/base/io.h"
#include "core/formats/import/json_file.h"
#include "core/formats/import/parts.h"

#include <inttypes.h>
#include <string.h>

enum { NO_ID = INT32_MIN, NS_PER_US = 1000 };

struct node {
    int64_t id, hits;
    const struct json *place; /* where the file first mentions it */
    uint32_t parent;          /* or MAP_ABSENT */
    location_id location;
    bool is_defined, is_root, has_stack;
    stack_id stack;
    uint32_t depth;
};

struct tick {
    int64_t time;
    uint32_t order;
    stack_id stack;
};

struct reader {
    struct builder builder;
    struct json_file file;
    VEC(struct node) nodes;
    struct map node_by_id;
    VEC(struct tick) ticks;
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    json_file_free(&r->file);
    vec_free(&r->nodes);
    map_free(&r->node_by_id);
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

static int64_t whole_member(const struct json *object, const char *key, int64_t otherwise)
{
    return json_as_whole(json_get(object, key), otherwise);
}

static location_id location_of(struct builder *builder, const struct json *call, int first_line)
{
    const char *name = json_text(call, "functionName"), *url = json_text(call, "url");
    int64_t line = whole_member(call, "lineNumber", -1) + 1 - first_line;
    SCOPED(buffer_free) struct buffer identity = { 0 };
    SCOPED(buffer_free) struct buffer anonymous = { 0 };
    bool is_path = starts_with(url, "file://") && !strchr(url, '%');
    const char *file = url + (is_path ? strlen("file://") : 0);
    struct frame place = { .file = builder_string(builder, file) };
    place.declaration_line = url[0] && line > 0 ? (uint32_t)line : 0;
    if (!name[0]) {
        buffer_printf(&anonymous, url[0] ? "(anonymous %s:%u)" : "(anonymous)", path_basename(file),
                      place.declaration_line);
        name = buffer_text(&anonymous);
    }
    buffer_printf(&identity, url[0] ? "%s %s:%u:%" PRId64 : "%s", name, url, place.declaration_line,
                  whole_member(call, "columnNumber", 0));
    builder->failed |= identity.failed || anonymous.failed;
    struct module module = module_at_path(builder, url[0] ? file : "[V8]");
    module.kind = url[0] ? MODULE_JIT : MODULE_USER;
    return import_named_location(builder, builder_module(builder, module), name,
                                 buffer_text(&identity), place);
}

/* Returns the index of the node with that id, which is added if new. Returns MAP_ABSENT on failure.
 */
static uint32_t node_with_id(struct reader *r, int64_t id, const struct json *place)
{
    uint32_t index = id == NO_ID ? MAP_ABSENT : map_get(&r->node_by_id, (uint64_t)id);
    if (index != MAP_ABSENT)
        return index;
    index = (uint32_t)r->nodes.count;
    if (vec_push(&r->nodes, (struct node){ .id = id, .place = place, .parent = MAP_ABSENT }) &&
        map_put(&r->node_by_id, (uint64_t)id, index))
        return index;
    r->builder.failed = true;
    return MAP_ABSENT;
}

static void set_parent(struct reader *r, uint32_t parent, uint32_t child)
{
    if (parent == MAP_ABSENT || child == MAP_ABSENT)
        return;
    struct node *node = &r->nodes.items[child];
    if (node->parent != MAP_ABSENT && node->parent != parent)
        json_fail(&r->file, node->place, "node %" PRId64 " has two parents", node->id);
    node->parent = parent;
}

/* Returns the node's index. JSON_MAX_DEPTH bounds the recursion. */
static uint32_t read_node(struct reader *r, const struct json *object) // NOLINT(misc-no-recursion)
{
    const struct json *call = json_get(object, "callFrame"), *named = call ? call : object;
    uint32_t index = node_with_id(r, whole_member(object, "id", NO_ID), object);
    if (!json_get(named, "functionName"))
        json_fail_missing(&r->file, named, "functionName");
    if (index == MAP_ABSENT || r->file.failed)
        return MAP_ABSENT;
    struct node *node = &r->nodes.items[index];
    if (node->is_defined)
        json_fail(&r->file, object, "two nodes have the id %" PRId64, node->id);
    node->is_defined = true;
    node->hits = whole_member(object, "hitCount", 0);
    node->is_root = strcmp(json_text(named, "functionName"), "(root)") == 0;
    node->location = node->is_root ? 0 : location_of(&r->builder, named, call ? 0 : 1);
    int64_t parent = whole_member(object, "parent", 0);
    if (parent > 0)
        set_parent(r, node_with_id(r, parent, object), index);
    json_each(child, json_expect_array(&r->file, json_get(object, "children"))) {
        int64_t id = json_as_whole(child, NO_ID);
        if (json_kind(child) == JSON_KIND_OBJECT)
            set_parent(r, index, read_node(r, child));
        else if (id != NO_ID)
            set_parent(r, index, node_with_id(r, id, child));
        else
            json_fail(&r->file, child, "a child is neither a node nor a whole number");
    }
    return index;
}

/* Sets the stacks of the node and its ancestors. */
static bool find_stack(struct reader *r, uint32_t index, u32_vec *path)
{
    struct node *nodes = r->nodes.items;
    struct error cause;
    for (path->count = 0; index != MAP_ABSENT && !nodes[index].has_stack;
         index = nodes[index].parent) {
        if (path->count == r->nodes.count)
            return json_fail(&r->file, nodes[index].place, "node %" PRId64 " is its own ancestor",
                             nodes[index].id);
        if (!vec_push(path, index)) {
            r->builder.failed = true;
            return false;
        }
    }
    struct node above = index == MAP_ABSENT ? (struct node){ 0 } : nodes[index];
    while (path->count) {
        struct node *node = &nodes[path->items[--path->count]];
        node->stack =
            node->is_root ? above.stack : builder_stack(&r->builder, above.stack, node->location);
        node->depth = above.depth + !node->is_root;
        node->has_stack = true;
        if (!import_check_depth(node->depth, &cause))
            return json_fail_with(&r->file, node->place, &cause);
        above = *node;
    }
    return true;
}

static void read_tree(struct reader *r)
{
    const struct json *head = json_get(r->file.root, "head");
    const struct json *tree = head ? head : json_get(r->file.root, "nodes");
    if (!tree || json_is_truncated(tree))
        json_fail_missing(&r->file, r->file.root, head ? "head" : "nodes");
    else if (head)
        read_node(r, head);
    else
        json_each(node, json_expect_array(&r->file, tree))
            read_node(r, node);
    SCOPED(vec_release) u32_vec path = { 0 };
    for (uint32_t index = 0; index < r->nodes.count && find_stack(r, index, &path); index++)
        if (!r->nodes.items[index].is_defined)
            json_fail(&r->file, r->nodes.items[index].place, "there is no node %" PRId64,
                      r->nodes.items[index].id);
}

static void read_ticks(struct reader *r)
{
    json_each(sample, json_expect_array(&r->file, json_get(r->file.root, "samples"))) {
        long double id = json_expect_number(&r->file, sample);
        uint32_t index = map_get(&r->node_by_id, (uint64_t)import_time(id));
        if (index == MAP_ABSENT)
            json_fail(&r->file, sample, "there is no node %Lg", id);
        struct tick tick = { 0, (uint32_t)r->ticks.count,
                             index == MAP_ABSENT ? 0 : r->nodes.items[index].stack };
        r->builder.failed |= !vec_push(&r->ticks, tick);
    }
}

static int compare_ticks(const void *a, const void *b)
{
    const struct tick *left = a, *right = b;
    return left->time != right->time ? COMPARE(left->time, right->time)
                                     : COMPARE(left->order, right->order);
}

/* Sets times from the profile's start, in order, since V8's deltas can be negative. Returns false
 * if there are none. */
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
        r->ticks.items[count].time = import_time(MAX(now, 0) * NS_PER_US);
    }
    if (count == 0)
        return false;
    if (count < r->ticks.count && !json_is_truncated(times))
        json_fail(&r->file, times, "there are %zu samples but only %zu times", r->ticks.count,
                  count);
    r->ticks.count = count;
    vec_sort(&r->ticks, compare_ticks);
    return true;
}

static bool add_timed(struct reader *r, struct error *err)
{
    SCOPED(vec_release) weight_list weights = { 0 };
    uint32_t event;
    int64_t previous = 0;
    if (!import_event(&r->builder, "time", "microseconds", SAMPLE_TIME | SAMPLE_DURATION, &event,
                      err))
        return false;
    vec_each(tick, &r->ticks) {
        struct sample sample = { tick->stack, .time = previous, .duration = tick->time - previous };
        r->builder.failed |= !vec_push(&weights, (long double)sample.duration / NS_PER_US);
        if (!import_sample(&r->builder, event, &sample, err))
            return false;
        previous = tick->time;
    }
    import_rebase_times(&r->builder);
    return import_set_weights(&r->builder.profile->events.items[event], &weights, err);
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
    vec_each(node, &r->nodes) {
        struct sample sample = { node->stack, node->hits,
                                 .count = (uint32_t)MIN(node->hits, UINT32_MAX) };
        if (!r->ticks.count && node->hits > 0 && !import_sample(&r->builder, event, &sample, err))
            return false;
    }
    return true;
}

static bool read_cpuprofile(struct source *source, struct profile *profile, void *context,
                            struct error *err)
{
    (void)context;
    SCOPED(reader_free) struct reader r = { { profile } };
    if (!json_file_read(&r.file, source, err))
        return false;
    read_tree(&r);
    read_ticks(&r);
    bool timed = read_times(&r);
    if (!json_file_finish(&r.file, &r.builder, err))
        return false;
    bool added = timed ? add_timed(&r, err) : add_counted(&r, err);
    return added && builder_check(&r.builder, err);
}

const struct importer cpuprofile_importer = { "V8 .cpuprofile", recognise_cpuprofile,
                                              read_cpuprofile };
