/* Identifies a branch by a short hash, and finds it again in a graph that is not yet expanded. */
#pragma once

#include "core/query/views/flame/branches.h"

/* In a split graph, the hash is the exclusive or of the group's and of the calls'. */
struct call_path branch_path(const struct flame_branch *branch);

/* Sets *found, and fills `route` with the subject of each branch from below the root to the named
 * one. Returns false if memory runs out. */
bool route_to_branch(struct lazy_tree *lazy_tree, const char *name, u32_vec *route, bool *found)
    MUST_CHECK;
