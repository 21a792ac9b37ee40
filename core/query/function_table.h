/* The tables `functions` and `modules` of a reply for the viewer, with only the rows that it uses.
 */
#pragma once

#include "core/base/json_writer.h"
#include "core/profile/profile.h"

struct function_row {
    const char *label; /* NULL for a function */
    bool is_group;
    function_id function;
    frame_id frame;
    uint32_t module; /* its place in `modules` */
};

/* Set `profile`, and zero the rest. */
struct function_table {
    const struct profile *profile;
    VEC(struct function_row) rows;
    u32_vec
        modules; /* in the reply, a nameless marker for the rows that are not code comes first */
    struct map row_index, module_index;
    struct interner labels;
};

/* These give the row, or MAP_ABSENT when memory runs out. A function has one row. */
uint32_t function_table_add(struct function_table *table, frame_id frame);
/* A row that is not code: the root, or a group, which is a thread or a process. */
uint32_t function_table_add_label(struct function_table *table, const char *label, bool is_group);

void function_table_write(const struct function_table *table, struct json_writer *json);
void function_table_free(struct function_table *table);

/* One array of a table, with an item for each of the list's. */
#define JSON_COLUMN(json, key, item, list, write, ...) \
    do {                                               \
        jw_array(json, key);                           \
        vec_each(item, list)                           \
            write(json, NULL, __VA_ARGS__);            \
        jw_end_array(json);                            \
    } while (0)
