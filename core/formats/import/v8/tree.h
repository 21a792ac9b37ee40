/* The call tree that V8's formats share: a list of nodes that name their parents or children, or
 * nested nodes. Failures are kept in the file and the builder. */
#pragma once

#include "core/formats/import/json_file.h"
#include "core/formats/import/parts.h"

struct v8_node {
    int64_t id;
    const struct json *place; /* its object, or else where the file first mentions it */
    uint32_t parent;          /* or MAP_ABSENT */
    location_id location;
    bool is_defined, is_root, has_stack;
    stack_id stack;
    uint32_t depth;
};

/* Set the first group of fields, and zero the rest. */
struct v8_tree {
    struct builder *builder;
    struct json_file *file;
    bool may_lack_nodes; /* a missing node is then [truncated], and not a failure */

    bool lacks_nodes;
    VEC(struct v8_node) nodes;
    struct map node_by_id;
};

void v8_tree_free(struct v8_tree *tree);

/* Adds a node and those nested in it. Returns its index, or MAP_ABSENT on failure. */
uint32_t v8_tree_add(struct v8_tree *tree, const struct json *object);
/* Sets each node's stack. Call it once, after the last node is added. */
void v8_tree_find_stacks(struct v8_tree *tree);
/* Returns the stack of the node that this number names. */
stack_id v8_tree_stack(struct v8_tree *tree, const struct json *id);
