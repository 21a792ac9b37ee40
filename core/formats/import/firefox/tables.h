/* The processed format's tables of strings, functions, frames and stacks. Over its versions, they
 * moved one by one from each thread to the profile. A version is known by the columns that it has.
 */
#pragma once

#include "core/formats/import/firefox/reader.h"

struct firefox_lib {
    const struct json *json;
    bool is_made;
    module_id module;
};

struct firefox_stack {
    stack_id caller; /* of its physical frame */
    location_id location;
    uint32_t inline_depth;
};

/* Zero-initialise it. */
struct firefox_tables {
    VEC(enum module_kind) categories;
    VEC(struct firefox_lib) libs;
    VEC(const char *) strings;
    i64_vec source_files;
    VEC(struct firefox_stack) stacks;
};

void firefox_tables_free(struct firefox_tables *tables);

void firefox_read_categories(struct firefox_reader *r, struct firefox_tables *tables);
/* Replaces those of the tables that `owner` has. It is the profile, its "shared", or a thread. */
void firefox_read_tables(struct firefox_reader *r, struct firefox_tables *tables,
                         const struct json *owner);
/* Returns the stack that a sample's cell names, which is 0 for null. */
stack_id firefox_stack(struct firefox_reader *r, const struct firefox_tables *tables,
                       const struct json *cell);
