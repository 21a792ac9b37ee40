#include "core/formats/import/v8/tree.h"

#include "core/base/io.h"

#include <inttypes.h>
#include <string.h>

enum { NO_ID = INT32_MIN };

void v8_tree_free(struct v8_tree *tree)
{
    vec_free(&tree->nodes);
    map_free(&tree->node_by_id);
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
static uint32_t node_with_id(struct v8_tree *tree, int64_t id, const struct json *place)
{
    uint32_t index = id == NO_ID ? MAP_ABSENT : map_get(&tree->node_by_id, (uint64_t)id);
    if (index != MAP_ABSENT)
        return index;
    index = (uint32_t)tree->nodes.count;
    if (vec_push(&tree->nodes,
                 (struct v8_node){ .id = id, .place = place, .parent = MAP_ABSENT }) &&
        map_put(&tree->node_by_id, (uint64_t)id, index))
        return index;
    tree->builder->failed = true;
    return MAP_ABSENT;
}

static void set_parent(struct v8_tree *tree, uint32_t parent, uint32_t child)
{
    if (parent == MAP_ABSENT || child == MAP_ABSENT)
        return;
    struct v8_node *node = &tree->nodes.items[child];
    if (node->parent != MAP_ABSENT && node->parent != parent)
        json_fail(tree->file, node->place, "node %" PRId64 " has two parents", node->id);
    node->parent = parent;
}

/* JSON_MAX_DEPTH bounds the recursion. */
uint32_t v8_tree_add(struct v8_tree *tree, const struct json *object) // NOLINT(misc-no-recursion)
{
    const struct json *call = json_get(object, "callFrame"), *named = call ? call : object;
    uint32_t index = node_with_id(tree, whole_member(object, "id", NO_ID), object);
    if (!json_get(named, "functionName"))
        json_fail_missing(tree->file, named, "functionName");
    if (index == MAP_ABSENT || tree->file->failed)
        return MAP_ABSENT;
    struct v8_node *node = &tree->nodes.items[index];
    if (node->is_defined)
        json_fail(tree->file, object, "two nodes have the id %" PRId64, node->id);
    node->is_defined = true;
    node->place = object;
    node->is_root = strcmp(json_text(named, "functionName"), "(root)") == 0;
    node->location = node->is_root ? 0 : location_of(tree->builder, named, call ? 0 : 1);
    int64_t parent = whole_member(object, "parent", 0);
    if (parent > 0)
        set_parent(tree, node_with_id(tree, parent, object), index);
    json_each(child, json_expect_array(tree->file, json_get(object, "children"))) {
        int64_t id = json_as_whole(child, NO_ID);
        if (json_kind(child) == JSON_KIND_OBJECT)
            set_parent(tree, index, v8_tree_add(tree, child));
        else if (id != NO_ID)
            set_parent(tree, index, node_with_id(tree, id, child));
        else
            json_fail(tree->file, child, "a child is neither a node nor a whole number");
    }
    return index;
}

/* Sets the stacks of the node and its ancestors. */
static bool find_stack(struct v8_tree *tree, uint32_t index, u32_vec *path)
{
    struct v8_node *nodes = tree->nodes.items;
    struct error cause;
    for (path->count = 0; index != MAP_ABSENT && !nodes[index].has_stack;
         index = nodes[index].parent) {
        if (path->count == tree->nodes.count)
            return json_fail(tree->file, nodes[index].place, "node %" PRId64 " is its own ancestor",
                             nodes[index].id);
        if (!vec_push(path, index)) {
            tree->builder->failed = true;
            return false;
        }
    }
    struct v8_node above = index == MAP_ABSENT ? (struct v8_node){ 0 } : nodes[index];
    while (path->count) {
        struct v8_node *node = &nodes[path->items[--path->count]];
        node->stack =
            node->is_root ? above.stack : builder_stack(tree->builder, above.stack, node->location);
        node->depth = above.depth + !node->is_root;
        node->has_stack = true;
        if (!import_check_depth(node->depth, &cause))
            return json_fail_with(tree->file, node->place, &cause);
        above = *node;
    }
    return true;
}

void v8_tree_find_stacks(struct v8_tree *tree)
{
    vec_each(node, &tree->nodes) {
        if (node->is_defined)
            continue;
        if (!tree->may_lack_nodes)
            json_fail(tree->file, node->place, "there is no node %" PRId64, node->id);
        node->location = import_truncation(tree->builder);
        tree->lacks_nodes = true;
    }
    SCOPED(vec_release) u32_vec path = { 0 };
    for (uint32_t index = 0; index < tree->nodes.count; index++)
        if (!find_stack(tree, index, &path))
            return;
}

stack_id v8_tree_stack(struct v8_tree *tree, const struct json *id)
{
    long double number = json_expect_number(tree->file, id);
    uint32_t index = map_get(&tree->node_by_id, (uint64_t)import_time(number));
    if (index != MAP_ABSENT)
        return tree->nodes.items[index].stack;
    if (!tree->may_lack_nodes)
        json_fail(tree->file, id, "there is no node %Lg", number);
    tree->lacks_nodes = true;
    return builder_stack(tree->builder, 0, import_truncation(tree->builder));
}
