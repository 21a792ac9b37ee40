/* The tables that all threads of a Firefox Profiler file share. */
#pragma once

#include "core/query/tree/call_tree.h"

enum { NS_TO_MS_DECIMALS = 6 };
/* The names of markers are this one, and then one for each enum thread_state_kind. */
enum { LABEL_WAKEUP = 0 };

/* The member `categories` of `meta`. */
void firefox_write_categories(struct json_writer *json, bool with_states);
uint32_t firefox_state_category(enum thread_state_kind kind);
/* The members `libs` and `shared`. Call node n becomes stack n - 1. Returns the string
 * at which the names of markers begin. False without memory. */
bool firefox_write_tables(const struct call_tree *tree, struct json_writer *json,
                          uint32_t *first_label) MUST_CHECK;
