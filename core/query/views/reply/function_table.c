#include "core/query/views/reply/function_table.h"

#include "core/query/select/function_ref.h"
#include "core/query/tree/call_tree.h"

enum { ROW_UNNAMED = 1, ROW_GROUP = 2 };

void function_table_free(struct function_table *table)
{
    vec_free(&table->rows);
    vec_free(&table->modules);
    map_free(&table->row_index);
    map_free(&table->module_index);
    interner_free(&table->labels);
}

static uint32_t add_row(struct function_table *table, struct function_row row)
{
    return vec_push(&table->rows, row) ? (uint32_t)table->rows.count - 1 : MAP_ABSENT;
}

uint32_t function_table_add(struct function_table *table, frame_id frame)
{
    const struct profile *profile = table->profile;
    function_id function = profile->frames.items[frame].function;
    uint32_t row = map_get(&table->row_index, function);
    if (row != MAP_ABSENT) {
        if (!profile->frames.items[table->rows.items[row].frame].file)
            table->rows.items[row].frame = frame;
        return row;
    }
    module_id module = profile->functions.items[function].module;
    if (map_get(&table->module_index, module) == MAP_ABSENT &&
        !(vec_push(&table->modules, module) &&
          map_put(&table->module_index, module, (uint32_t)table->modules.count)))
        return MAP_ABSENT;
    row = add_row(table, (struct function_row){ .function = function,
                                                .frame = frame,
                                                .module = map_get(&table->module_index, module) });
    return row != MAP_ABSENT && map_put(&table->row_index, function, row) ? row : MAP_ABSENT;
}

uint32_t function_table_add_label(struct function_table *table, const char *label, bool is_group)
{
    uint32_t id = interner_add(&table->labels, label, strlen(label));
    if (id == MAP_ABSENT)
        return MAP_ABSENT;
    return add_row(table, (struct function_row){ table->labels.entries.items[id].bytes, is_group });
}

static int row_flags(const struct profile *profile, const struct function_row *row)
{
    if (row->label)
        return row->is_group ? ROW_GROUP : 0;
    return profile->functions.items[row->function].flags & FUNCTION_UNNAMED ? ROW_UNNAMED : 0;
}

static void write_key(struct json_writer *json, const char *key, const struct profile *profile,
                      const struct function_row *row)
{
    struct function_key none = { "" };
    jw_string(json, key, (row->label ? none : function_key(profile, row->function)).text);
}

static const char *label_or(const struct profile *profile, const struct function_row *row,
                            string_id name)
{
    return row->label ? row->label : profile_string(profile, name);
}

static void write_modules(const struct function_table *table, struct json_writer *json)
{
    const struct module *modules = table->profile->modules.items;
    jw_object(json, "modules");
    jw_array(json, "name");
    jw_string(json, NULL, "");
    vec_each(id, &table->modules)
        jw_string(json, NULL, profile_string(table->profile, modules[*id].name));
    jw_end_array(json);
    jw_array(json, "kind");
    jw_string(json, NULL, module_kind_name(MODULE_MARKER));
    vec_each(id, &table->modules)
        jw_string(json, NULL, module_kind_name(modules[*id].kind));
    jw_end_array(json);
    jw_end_object(json);
}

void function_table_write(const struct function_table *table, struct json_writer *json)
{
    const struct profile *p = table->profile;
    const struct function *functions = p->functions.items;
    const struct frame *frames = p->frames.items;
#define COLUMN(key, ...) JSON_COLUMN(json, key, row, &table->rows, __VA_ARGS__)
    jw_object(json, "functions");
    COLUMN("key", write_key, p, row);
    COLUMN("name", jw_string, label_or(p, row, functions[row->function].name));
    COLUMN("linkage_name", jw_string, label_or(p, row, functions[row->function].linkage_name));
    COLUMN("module", jw_int, row->module);
    COLUMN("file", jw_string, profile_string(p, frames[row->frame].file));
    COLUMN("line", jw_int, frames[row->frame].declaration_line);
    COLUMN("flags", jw_int, row_flags(p, row));
    jw_end_object(json);
    write_modules(table, json);
}

void function_write_members(struct json_writer *json, const struct profile *p, function_id id)
{
    const struct function *function = &p->functions.items[id];
    const struct module *module = &p->modules.items[function->module];
    jw_string(json, "key", function_key(p, id).text);
    jw_string(json, "symbol", profile_string(p, function->name));
    jw_string(json, "linkage_name", profile_string(p, function->linkage_name));
    jw_string(json, "module", profile_string(p, module->name));
    jw_string(json, "kind", module_kind_name(module->kind));
}
