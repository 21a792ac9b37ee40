/* The `functions` and `modules` tables of a reply. They contain only the rows that the reply
 * uses. */
#pragma once

#include "core/base/json_writer.h"
#include "core/profile/profile.h"

/* The `flags` column of the `nodes` that refer to these tables. */
enum { NODE_INLINED = 1, NODE_HAS_HIDDEN_CHILDREN = 2, NODE_MATCHES = 4, NODE_OPEN = 8 };

struct function_row {
    const char *label; /* NULL for a function */
    bool is_group;
    function_id function;
    frame_id frame;
    uint32_t module; /* its index in `modules` */
};

/* Set `profile`, and zero the rest. */
struct function_table {
    const struct profile *profile;
    VEC(struct function_row) rows;
    /* In the reply these follow a nameless module, which is for the rows that are not code. */
    u32_vec modules;
    struct map row_index, module_index;
    struct interner labels;
};

/* These return the row's index, or MAP_ABSENT if memory runs out. Each function has one row. */
uint32_t function_table_add(struct function_table *table, frame_id frame);
/* Adds a row that is not code: the root, or a group such as a thread or a process. */
uint32_t function_table_add_label(struct function_table *table, const char *label, bool is_group);

void function_table_write(const struct function_table *table, struct json_writer *json);
void function_table_free(struct function_table *table);

/* Writes one function as the members `key`, `symbol`, `linkage_name`, `module` and `kind`. */
void function_write_members(struct json_writer *json, const struct profile *profile,
                            function_id id);

/* Writes one column of a table as an array, with a value for each item of the list. */
#define JSON_COLUMN(json, key, item, list, write, ...) \
    do {                                               \
        jw_array(json, key);                           \
        vec_each(item, list)                           \
            write(json, NULL, __VA_ARGS__);            \
        jw_end_array(json);                            \
    } while (0)
