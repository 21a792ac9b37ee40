/* The tables that all threads of a Firefox Profiler file share. */
#pragma once

#include "core/query/call_tree.h"

/* The member `categories` of `meta`. */
void firefox_write_categories(struct json_writer *json);
/* The members `libs` and `shared`. Call node n becomes stack n - 1. False without memory. */
bool firefox_write_tables(const struct call_tree *tree, struct json_writer *json) MUST_CHECK;
