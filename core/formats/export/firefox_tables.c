#include "core/formats/export/firefox_tables.h"

#include "core/query/states/wall_events.h"

enum { RESOURCE_LIBRARY = 1 };

/* By enum module_kind. The viewer needs a grey one, as its default. */
static const struct {
    const char *name, *color;
} categories[] = {
    [MODULE_UNKNOWN] = { "Other", "grey" },
    [MODULE_USER] = { "User", "yellow" },
    [MODULE_KERNEL] = { "Kernel", "orange" },
    [MODULE_JIT] = { "JIT", "green" },
};

static const char *const state_colors[] = {
    [THREAD_RUNNING] = "blue", [THREAD_RUNNABLE] = "magenta", [THREAD_SLEEPING] = "lightblue",
    [THREAD_IO_WAIT] = "red",  [THREAD_UNKNOWN] = "grey",
};

/* The rows of one of the profile's tables that the file holds, numbered from 0. */
struct subset {
    u32_vec ids;
    struct map places;
};

struct tables {
    const struct profile *profile;
    struct json_writer *json;
    struct subset strings, files, modules, functions, symbols, frames;
    VEC(struct frame) function_frames; /* for each of `functions`, a frame with its file */
    u32_vec inline_depths, physical;   /* for each of `frames`; `physical` is a row of `symbols` */
    bool failed;
};

static void tables_free(struct tables *t)
{
    struct subset *all[] = { &t->strings,   &t->files,   &t->modules,
                             &t->functions, &t->symbols, &t->frames };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        vec_free(&all[i]->ids);
        map_free(&all[i]->places);
    }
    vec_free(&t->function_frames);
    vec_free(&t->inline_depths);
    vec_free(&t->physical);
}

/* Adds the id if it is new. */
static uint32_t place_of(struct tables *t, struct subset *subset, uint32_t id)
{
    uint32_t place = map_get(&subset->places, id);
    if (place != MAP_ABSENT)
        return place;
    place = (uint32_t)subset->ids.count;
    t->failed |= !map_put(&subset->places, id, place) || !vec_push(&subset->ids, id);
    return place;
}

static const struct module *module_of(const struct tables *t, function_id function)
{
    return &t->profile->modules.items[t->profile->functions.items[function].module];
}

static uint32_t category_of(const struct tables *t, function_id function)
{
    uint32_t kind = module_of(t, function)->kind;
    return kind < COUNT_OF(categories) ? kind : MODULE_UNKNOWN;
}

static bool gather_frame(struct tables *t, frame_id id)
{
    const struct frame *frames = t->profile->frames.items, *frame = &frames[id], *outer = frame;
    uint32_t depth = 0, function = place_of(t, &t->functions, frame->function);
    for (; outer->inlined_into; outer = &frames[outer->inlined_into])
        depth++;
    if (!vec_resize(&t->function_frames, MAX(t->function_frames.count, function + 1)))
        return false;
    if (!t->function_frames.items[function].file)
        t->function_frames.items[function] = *frame;
    place_of(t, &t->modules, t->profile->functions.items[frame->function].module);
    place_of(t, &t->modules, t->profile->functions.items[outer->function].module);
    uint32_t symbol = place_of(t, &t->symbols, outer->function);
    return vec_push(&t->inline_depths, depth) && vec_push(&t->physical, symbol);
}

static bool gather(struct tables *t, const struct call_tree *tree)
{
    for (size_t id = 1; id < tree->nodes.count; id++)
        place_of(t, &t->frames, tree->nodes.items[id].frame);
    vec_each(frame, &t->frames.ids)
        if (!gather_frame(t, *frame))
            return false;
    return !t->failed;
}

/* A column of `count` numbers, each computed from `i`. NONE is written as null. */
#define NONE INT64_MIN
#define COLUMN(key, count, value)                  \
    do {                                           \
        jw_array(t->json, key);                    \
        for (size_t i = 0; i < (count); i++)       \
            write_cell(t->json, (int64_t)(value)); \
        jw_end_array(t->json);                     \
    } while (0)

static void write_cell(struct json_writer *json, int64_t value)
{
    if (value == NONE)
        jw_literal(json, NULL, "null");
    else
        jw_int(json, NULL, value);
}

static void write_constant_column(struct tables *t, const char *key, size_t count,
                                  const char *literal)
{
    jw_array(t->json, key);
    for (size_t i = 0; i < count; i++)
        jw_literal(t->json, NULL, literal);
    jw_end_array(t->json);
}

static size_t begin_table(struct tables *t, const char *key, size_t count)
{
    jw_object(t->json, key);
    jw_int(t->json, "length", (int64_t)count);
    return count;
}

static void write_libs(struct tables *t)
{
    const struct profile *p = t->profile;
    jw_array(t->json, "libs");
    vec_each(id, &t->modules.ids) {
        const struct module *module = &p->modules.items[*id];
        jw_object(t->json, NULL);
        jw_string(t->json, "arch", profile_fact_text(p, FACT_ARCH));
        jw_string(t->json, "name", profile_string(p, module->name));
        jw_string(t->json, "path", profile_string(p, module->path));
        jw_string(t->json, "debugName", profile_string(p, module->name));
        jw_string(t->json, "debugPath", profile_string(p, module->path));
        jw_string(t->json, "breakpadId", ""); /* names are in the file, so none is looked up */
        jw_string(t->json, "codeId", profile_string(p, module->build_id));
        jw_end_object(t->json);
    }
    jw_end_array(t->json);
}

static void write_resources_and_symbols(struct tables *t)
{
    const struct function *functions = t->profile->functions.items;
    const struct module *modules = t->profile->modules.items;
    size_t count = begin_table(t, "resourceTable", t->modules.ids.count);
    COLUMN("lib", count, i);
    COLUMN("name", count, place_of(t, &t->strings, modules[t->modules.ids.items[i]].name));
    COLUMN("host", count, NONE);
    COLUMN("type", count, RESOURCE_LIBRARY);
    jw_end_object(t->json);

    const uint32_t *ids = t->symbols.ids.items;
    count = begin_table(t, "nativeSymbols", t->symbols.ids.count);
    COLUMN("libIndex", count, place_of(t, &t->modules, functions[ids[i]].module));
    COLUMN("address", count, 0);
    COLUMN("name", count, place_of(t, &t->strings, functions[ids[i]].name));
    COLUMN("functionSize", count, NONE);
    jw_end_object(t->json);
}

static void write_functions(struct tables *t)
{
    const struct function *functions = t->profile->functions.items;
    const struct frame *frames = t->function_frames.items;
    const uint32_t *ids = t->functions.ids.items;
    size_t count = begin_table(t, "funcTable", t->functions.ids.count);
    COLUMN("name", count, place_of(t, &t->strings, functions[ids[i]].name));
    write_constant_column(t, "isJS", count, "false");
    write_constant_column(t, "relevantForJS", count, "false");
    COLUMN("resource", count,
           module_of(t, ids[i])->name ? (int64_t)place_of(t, &t->modules, functions[ids[i]].module)
                                      : -1);
    COLUMN("source", count, frames[i].file ? place_of(t, &t->files, frames[i].file) : NONE);
    COLUMN("lineNumber", count, frames[i].declaration_line ? frames[i].declaration_line : NONE);
    COLUMN("columnNumber", count, NONE);
    jw_end_object(t->json);

    count = begin_table(t, "sources", t->files.ids.count);
    COLUMN("uuid", count, NONE);
    COLUMN("filename", count, place_of(t, &t->strings, t->files.ids.items[i]));
    jw_end_object(t->json);
}

/* The viewer knows one file for a function, so a line in another file would be a wrong one. */
static int64_t line_of(struct tables *t, const struct frame *frame)
{
    string_id file = t->function_frames.items[place_of(t, &t->functions, frame->function)].file;
    return frame->line && frame->file == file ? frame->line : NONE;
}

static void write_frames(struct tables *t)
{
    const struct frame *frames = t->profile->frames.items;
    const uint32_t *ids = t->frames.ids.items;
    size_t count = begin_table(t, "frameTable", t->frames.ids.count);
    COLUMN("address", count, -1);
    COLUMN("inlineDepth", count, t->inline_depths.items[i]);
    COLUMN("category", count, category_of(t, frames[ids[i]].function));
    COLUMN("subcategory", count, 0);
    COLUMN("func", count, place_of(t, &t->functions, frames[ids[i]].function));
    COLUMN("nativeSymbol", count, t->physical.items[i]);
    COLUMN("innerWindowID", count, NONE);
    COLUMN("line", count, line_of(t, &frames[ids[i]]));
    COLUMN("column", count, NONE);
    jw_end_object(t->json);
}

static void write_stacks(struct tables *t, const struct call_tree *tree)
{
    const struct call_node *calls = tree->nodes.items + 1;
    size_t count = begin_table(t, "stackTable", tree->nodes.count - 1);
    COLUMN("frame", count, place_of(t, &t->frames, calls[i].frame));
    COLUMN("prefix", count, calls[i].parent ? calls[i].parent - 1 : NONE);
    jw_end_object(t->json);
}

bool firefox_write_tables(const struct call_tree *tree, struct json_writer *json,
                          uint32_t *first_label)
{
    SCOPED(tables_free) struct tables t = { tree->profile, json };
    if (!gather(&t, tree))
        return false;
    write_libs(&t);
    jw_object(json, "shared");
    write_resources_and_symbols(&t);
    write_functions(&t);
    write_frames(&t);
    write_stacks(&t, tree);
    jw_array(json, "stringArray");
    vec_each(string, &t.strings.ids)
        jw_string(json, NULL, profile_string(t.profile, *string));
    *first_label = (uint32_t)t.strings.ids.count;
    for (uint32_t kind = 0; tree->profile->thread_states.count && kind <= THREAD_UNKNOWN; kind++)
        jw_string(json, NULL, kind == LABEL_WAKEUP ? "Woken" : thread_state_label(kind));
    jw_end_array(json);
    jw_end_object(json);
    return !t.failed;
}

bool firefox_measure_tables(const struct call_tree *tree, struct size_by_time *size)
{
    enum { LIB_BYTES = 200, FRAME_BYTES = 44, FUNCTION_BYTES = 84 };
    const struct profile *p = tree->profile;
    vec_each(module, &p->modules)
        size_by_time_add(size, 0,
                         LIB_BYTES + 3 * profile_string_size(p, module->name) +
                             2 * profile_string_size(p, module->path));
    uint64_t node_bytes =
        json_number_size((double)tree->nodes.count) + json_number_size((double)p->frames.count);
    return size_by_time_add_tables(size, tree,
                                   (struct table_bytes){ node_bytes, FRAME_BYTES, FUNCTION_BYTES });
}

static void write_category(struct json_writer *json, const char *name, const char *color)
{
    jw_object(json, NULL);
    jw_string(json, "name", name);
    jw_string(json, "color", color);
    jw_literal(json, "subcategories", "[\"Other\"]");
    jw_end_object(json);
}

void firefox_write_categories(struct json_writer *json, bool with_states)
{
    jw_array(json, "categories");
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        write_category(json, categories[i].name, categories[i].color);
    for (uint32_t kind = THREAD_RUNNING; with_states && kind <= THREAD_UNKNOWN; kind++)
        write_category(json, thread_state_label(kind), state_colors[kind]);
    jw_end_array(json);
}

uint32_t firefox_state_category(enum thread_state_kind kind)
{
    return (uint32_t)COUNT_OF(categories) + kind - THREAD_RUNNING;
}
