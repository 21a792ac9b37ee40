/* V8's .cpuprofile: a call tree, as a list of nodes or in the older nested form, and the node of
 * each sample. A sample weighs the time since the one before it. */
#include "core/base/io.h"
#include "core/formats/import/json_spans.h"
#include "core/formats/import/parts.h"

#include <inttypes.h>
#include <string.h>

enum { NODES, HEAD, SAMPLES, DELTAS, TIMESTAMPS, SNAPSHOT, META, TRACE, MEMBERS };
static const char *const member_names[] = { "nodes",      "head",        "samples",
                                            "timeDeltas", "timestamps",  "snapshot",
                                            "meta",       "traceEvents", NULL };

enum { NO_ID = INT32_MIN, NS_PER_US = 1000 };

struct node {
    int64_t id, hits;
    const char *place; /* in the file */
    uint32_t parent;   /* or MAP_ABSENT */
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
    struct span members[MEMBERS];
    VEC(struct node) nodes;
    struct map node_by_id;
    VEC(struct tick) ticks;
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    json_close(&r->file);
    vec_free(&r->nodes);
    map_free(&r->node_by_id);
    vec_free(&r->ticks);
}

static bool recognise_cpuprofile(const void *bytes, size_t size)
{
    SCOPED(json_close) struct json_file file = { 0 };
    struct span members[MEMBERS] = { 0 };
    if (!json_peek(&file, bytes, size))
        return false;
    json_members(&file, file.root, member_names, members);
    /* Heap snapshots, the Firefox Profiler's files and Chrome's traces have some of these too. */
    if (members[SNAPSHOT].start || members[META].start || members[TRACE].start)
        return false;
    /* So have graphs and lists of many kinds. */
    const char *tree = members[NODES].start ? members[NODES].start : members[HEAD].start;
    const char *ids = members[SAMPLES].start;
    bool has_other_keys = tree && strchr(tree, '"') && !strstr(tree, "\"functionName\"");
    return (tree && (ids || !has_other_keys)) || members[DELTAS].start ||
           (ids && members[SAMPLES].cut && !strpbrk(ids, "{\""));
}

static location_id location_of(struct builder *builder, const json_t *call, int first_line)
{
    const char *name = json_text_at(call, "functionName"), *url = json_text_at(call, "url");
    int64_t line = json_whole_at(call, "lineNumber", -1) + 1 - first_line;
    SCOPED(buffer_free) struct buffer identity = { 0 };
    SCOPED(buffer_free) struct buffer anonymous = { 0 };
    bool is_path = starts_with_text(url, "file://") && !strchr(url, '%');
    const char *file = url + (is_path ? strlen("file://") : 0);
    struct frame place = { .file = builder_string(builder, file) };
    place.declaration_line = url[0] && line > 0 ? (uint32_t)line : 0;
    if (!name[0]) {
        buffer_printf(&anonymous, url[0] ? "(anonymous %s:%u)" : "(anonymous)", path_basename(file),
                      place.declaration_line);
        name = buffer_text(&anonymous);
    }
    buffer_printf(&identity, url[0] ? "%s %s:%u:%" PRId64 : "%s", name, url, place.declaration_line,
                  json_whole_at(call, "columnNumber", 0));
    builder->failed |= identity.failed || anonymous.failed;
    struct module module = module_at_path(builder, url[0] ? file : "[V8]");
    module.kind = url[0] ? MODULE_JIT : MODULE_USER;
    return import_named_location(builder, builder_module(builder, module), name,
                                 buffer_text(&identity), place);
}

/* The index of the node with that id, which is added if new. MAP_ABSENT on failure. */
static uint32_t node_with_id(struct reader *r, int64_t id, const char *place)
{
    uint32_t index = id == NO_ID ? MAP_ABSENT : map_get(&r->node_by_id, (uint64_t)id);
    if (index != MAP_ABSENT)
        return index;
    index = (uint32_t)r->nodes.count;
    if (vec_push(&r->nodes, (struct node){ id, 0, place, MAP_ABSENT }) &&
        map_put(&r->node_by_id, (uint64_t)id, index))
        return index;
    r->builder.failed = true;
    return MAP_ABSENT;
}

static void adopt(struct reader *r, uint32_t parent, uint32_t child)
{
    if (parent == MAP_ABSENT || child == MAP_ABSENT)
        return;
    struct node *node = &r->nodes.items[child];
    if (node->parent != MAP_ABSENT && node->parent != parent)
        json_fail(&r->file, node->place, "node %" PRId64 " has two parents", node->id);
    node->parent = parent;
}

/* Gives its index. jansson limits the depth of nested nodes. */
static uint32_t read_node(struct reader *r, const json_t *object,
                          struct span span) // NOLINT(misc-no-recursion)
{
    const json_t *call = json_object_get(object, "callFrame"), *named = call ? call : object;
    uint32_t index = node_with_id(r, json_whole_at(object, "id", NO_ID), span.start);
    if (!json_object_get(named, "functionName"))
        json_fail_missing(&r->file, span, "functionName");
    if (index == MAP_ABSENT || r->file.failed)
        return MAP_ABSENT;
    struct node *node = &r->nodes.items[index];
    if (node->is_defined)
        json_fail(&r->file, span.start, "two nodes have the id %" PRId64, node->id);
    node->is_defined = true;
    node->hits = json_whole_at(object, "hitCount", 0);
    node->is_root = strcmp(json_text_at(named, "functionName"), "(root)") == 0;
    node->location = node->is_root ? 0 : location_of(&r->builder, named, call ? 0 : 1);
    if (json_whole_at(object, "parent", 0) > 0)
        adopt(r, node_with_id(r, json_whole_at(object, "parent", 0), span.start), index);
    const json_t *children = json_object_get(object, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        const json_t *child = json_array_get(children, i);
        if (!json_is_object(child) && json_whole(child, NO_ID) == NO_ID)
            json_fail(&r->file, span.start, "a child is neither a node nor a whole number");
        adopt(r, index,
              json_is_object(child) ? read_node(r, child, span)
                                    : node_with_id(r, json_whole(child, NO_ID), span.start));
    }
    return index;
}

static void build_node(struct reader *r, struct span span)
{
    SCOPED(json_release) json_t *object = json_build(&r->file, span);
    if (object)
        read_node(r, object, span);
}

/* Gives the node and its ancestors their stacks. */
static bool find_stack(struct reader *r, uint32_t index, u32_vec *path)
{
    struct node *nodes = r->nodes.items;
    struct error cause;
    for (path->count = 0; index != MAP_ABSENT && !nodes[index].has_stack;
         index = nodes[index].parent) {
        if (path->count == r->nodes.count)
            return json_fail(&r->file, nodes[index].place, "node %" PRId64 " is its own ancestor",
                             nodes[index].id);
        if (!vec_push(path, index))
            return !(r->builder.failed = true);
    }
    struct node above = index == MAP_ABSENT ? (struct node){ 0 } : nodes[index];
    while (path->count) {
        struct node *node = &nodes[path->items[--path->count]];
        node->stack =
            node->is_root ? above.stack : builder_stack(&r->builder, above.stack, node->location);
        node->depth = above.depth + !node->is_root;
        node->has_stack = true;
        if (!import_check_depth(node->depth, &cause))
            return json_fail_with(&r->file, (struct span){ node->place }, &cause);
        above = *node;
    }
    return true;
}

static void read_tree(struct reader *r)
{
    size_t form = r->members[HEAD].start ? HEAD : NODES;
    struct span tree = r->members[form];
    if (!tree.start || tree.cut)
        json_fail_missing(&r->file, r->file.root, member_names[form]);
    if (form == HEAD)
        build_node(r, tree);
    for (struct span node = { 0 }; form == NODES && json_next(&r->file, tree, &node);)
        build_node(r, node);
    SCOPED(vec_release) u32_vec path = { 0 };
    for (uint32_t index = 0; index < r->nodes.count && find_stack(r, index, &path); index++)
        if (!r->nodes.items[index].is_defined)
            json_fail(&r->file, r->nodes.items[index].place, "there is no node %" PRId64,
                      r->nodes.items[index].id);
}

static void read_ticks(struct reader *r)
{
    for (struct span sample = { 0 }; json_next(&r->file, r->members[SAMPLES], &sample);) {
        long double id = json_span_number(&r->file, sample);
        uint32_t index = map_get(&r->node_by_id, (uint64_t)import_time(id));
        if (index == MAP_ABSENT)
            json_fail(&r->file, sample.start, "there is no node %Lg", id);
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

/* Sets times from the profile's start, in order, since V8's deltas can be negative. False if there
 * are none. */
static bool read_times(struct reader *r)
{
    bool are_deltas = r->members[DELTAS].start;
    struct span times = r->members[are_deltas ? DELTAS : TIMESTAMPS], item = { 0 };
    long double now = 0, first = 0;
    size_t count = 0;
    for (; count < r->ticks.count && json_next(&r->file, times, &item); count++) {
        long double value = json_span_number(&r->file, item);
        first = count ? first : value;
        now = are_deltas ? now + value : value - first;
        r->ticks.items[count].time = import_time(MAX(now, 0) * NS_PER_US);
    }
    if (count == 0)
        return false;
    if (count < r->ticks.count && !times.cut)
        json_fail(&r->file, times.start, "there are %zu samples but only %zu times", r->ticks.count,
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
    if (!json_open(&r.file, source, err))
        return false;
    json_members(&r.file, r.file.root, member_names, r.members);
    read_tree(&r);
    read_ticks(&r);
    bool timed = read_times(&r);
    return json_check(&r.file, err) && (timed ? add_timed(&r, err) : add_counted(&r, err)) &&
           json_finish(&r.file, &r.builder, err);
}

const struct importer cpuprofile_importer = { "V8 .cpuprofile", recognise_cpuprofile,
                                              read_cpuprofile };
