/* Names a branch by a short string, and finds it again in a graph that is not yet unfolded. */
#pragma once

#include "core/query/flame/branches.h"

/* In a split graph, the hash is the exclusive or of the group's and of the calls'. */
struct call_path branch_path(const struct branch *branch);

/* Sets *found, and fills `route` with the subject of each branch from below the root to the named
 * one. False when memory runs out. */
bool route_to_branch(struct unfolding *unfolding, const char *name, u32_vec *route, bool *found)
    MUST_CHECK;
