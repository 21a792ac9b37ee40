/* The tables that all threads of a Firefox Profiler file share. */
#pragma once

#include "core/formats/export/size_limit.h"

enum { NS_TO_MS_DECIMALS = 6 };
/* The names of markers are this one, and then one for each enum thread_state_kind. */
enum { LABEL_WAKEUP = 0 };

/* Returns the most that nanoseconds take in a column of milliseconds. */
static inline uint64_t firefox_time_size(int64_t ns)
{
    return json_number_size((double)MAX(ns, NS_PER_MS)) + strlen(".");
}

/* The member `categories` of `meta`. */
void firefox_write_categories(struct json_writer *json, bool with_states);
uint32_t firefox_state_category(enum thread_state_kind kind);
/* The members `libs` and `shared`. Call node n becomes stack n - 1. Returns the string
 * at which the names of markers begin. False without memory. */
bool firefox_write_tables(const struct call_tree *tree, struct json_writer *json,
                          uint32_t *first_label) MUST_CHECK;
/* Adds at least their size. Returns false if memory runs out. */
bool firefox_measure_tables(const struct call_tree *tree, struct size_by_time *size) MUST_CHECK;
