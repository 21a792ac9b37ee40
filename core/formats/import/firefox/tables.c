#include "core/formats/import/firefox/tables.h"

#include "core/formats/import/firefox/code.h"

#include <inttypes.h>

enum { NONE = -1 };

/* From version 71 of frames and 75 of functions, a column of flags replaces nulls. */
enum { FRAME_IS_INLINED = 1, FRAME_HAS_ADDRESS = 2, FRAME_HAS_CATEGORY = 4, FRAME_HAS_LINE = 16 };
enum {
    FUNC_IS_SCRIPT = 1,
    FUNC_HAS_RESOURCE = 4,
    FUNC_HAS_SOURCE = 8,
    FUNC_HAS_LINE = 16,
    FUNC_HAS_COLUMN = 32,
};

struct func {
    struct firefox_function text;
    int64_t lib;
    bool is_made;
    location_id location;
};

struct frame_row {
    location_id location;
    bool is_inlined;
};

struct job {
    struct firefox_reader *r;
    struct firefox_tables *tables;
    const struct json *owner;
    i64_vec resource_libs;
    VEC(struct func) funcs;
    VEC(struct frame_row) frames;
};

static void job_free(struct job *job)
{
    vec_free(&job->resource_libs);
    vec_free(&job->funcs);
    vec_free(&job->frames);
}

void firefox_tables_free(struct firefox_tables *tables)
{
    vec_free(&tables->categories);
    vec_free(&tables->libs);
    vec_free(&tables->strings);
    vec_free(&tables->source_files);
    vec_free(&tables->stacks);
}

/* Returns the number in a cell, which is NONE for null or false, and 1 for true. */
static int64_t number_in(const struct json *cell)
{
    return json_kind(cell) == JSON_KIND_TRUE ? 1 : json_as_whole(cell, NONE);
}

/* Steps through the rows of a table, whose first column sets their number. */
enum { MAX_COLUMNS = 8 };
struct rows {
    const struct json *next[MAX_COLUMNS];
    const struct json *cell; /* of the first column */
    int64_t values[MAX_COLUMNS];
};

/* Returns its length. */
static size_t check_column(struct json_file *file, const struct json *column)
{
    size_t length = 0;
    json_each(cell, json_expect_array(file, column)) {
        if (json_kind(cell) > JSON_KIND_NUMBER)
            json_fail(file, cell, "expected a number");
        length++;
    }
    return length;
}

/* The keys end in NULL. Only the first column is required. */
static struct rows open_rows(struct job *job, const char *name, const char *const *keys)
{
    struct json_file *file = &job->r->file;
    const struct json *table = json_get(job->owner, name);
    struct rows rows = { 0 };
    if (!table || json_is_truncated(table))
        json_fail_missing(file, job->owner, name);
    else if (!json_get(table, keys[0]))
        json_fail_missing(file, table, keys[0]);
    size_t length = check_column(file, json_get(table, keys[0]));
    for (size_t i = 0; keys[i]; i++) {
        const struct json *column = json_expect_array(file, json_get(table, keys[i]));
        rows.next[i] = json_first(column);
        if (rows.next[i] && check_column(file, column) < length)
            json_fail(file, table, "\"%s\" has fewer rows than \"%s\"", keys[i], keys[0]);
    }
    return rows;
}

static bool next_row(const struct job *job, struct rows *rows)
{
    rows->cell = rows->next[0];
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        rows->values[i] = number_in(rows->next[i]);
        rows->next[i] = json_next(rows->next[i]);
    }
    return rows->cell && !firefox_failed(job->r);
}

/* Returns the value, or NONE if the row has flags that say that it is absent. */
static int64_t flagged(int64_t value, int64_t flags, int64_t flag)
{
    return flags == NONE || flags & flag ? value : NONE;
}

static uint32_t position(int64_t value)
{
    return (uint32_t)MAX(value, 0);
}

/* Whether the index is a row. Any other value but NONE is a failure, which is blamed on `place`. */
static bool is_row(struct firefox_reader *r, const struct json *place, const char *what,
                   int64_t index, size_t count)
{
    return index != NONE && ((uint64_t)index < count ||
                             json_fail(&r->file, place, "there is no %s %" PRId64, what, index));
}

static const char *string_at(struct job *job, const struct json *place, int64_t index)
{
    const struct firefox_tables *t = job->tables;
    return is_row(job->r, place, "string", index, t->strings.count) ? t->strings.items[index] : "";
}

static void read_numbers(struct firefox_reader *r, i64_vec *numbers, const struct json *column)
{
    numbers->count = 0;
    json_each(cell, json_expect_array(&r->file, column))
        r->builder.failed |= !vec_push(numbers, number_in(cell));
}

static void read_funcs(struct job *job)
{
    enum { NAME, FLAGS, IS_SCRIPT, RESOURCE, FILE_NAME, SOURCE, LINE, COLUMN };
    static const char *const keys[] = { "name",       "flags",        "isJS",
                                        "resource",   "fileName",     "source",
                                        "lineNumber", "columnNumber", NULL };
    const i64_vec *sources = &job->tables->source_files;
    for (struct rows rows = open_rows(job, "funcTable", keys); next_row(job, &rows);) {
        const int64_t *row = rows.values;
        int64_t flags = row[FLAGS], file = row[FILE_NAME];
        int64_t source = flagged(row[SOURCE], flags, FUNC_HAS_SOURCE);
        int64_t resource = flagged(row[RESOURCE], flags, FUNC_HAS_RESOURCE);
        if (is_row(job->r, rows.cell, "source", source, sources->count))
            file = sources->items[source];
        struct func func = { .lib = NONE };
        if ((uint64_t)resource < job->resource_libs.count)
            func.lib = job->resource_libs.items[resource];
        func.text = (struct firefox_function){
            .place = rows.cell,
            .name = string_at(job, rows.cell, row[NAME]),
            .file = string_at(job, rows.cell, file),
            .line = position(flagged(row[LINE], flags, FUNC_HAS_LINE)),
            .column = position(flagged(row[COLUMN], flags, FUNC_HAS_COLUMN)),
            .is_script = flags == NONE ? row[IS_SCRIPT] == 1 : flags & FUNC_IS_SCRIPT,
        };
        job->r->builder.failed |= !vec_push(&job->funcs, func);
    }
}

/* What a frame says about its code. Each may be NONE. */
struct code_place {
    int64_t lib, category, address, line;
};

/* A library's first frame says what kind of code it holds. */
static module_id library_of(struct job *job, const struct json *cell, struct code_place place)
{
    struct firefox_tables *t = job->tables;
    if (!is_row(job->r, cell, "library", place.lib, t->libs.count))
        return 0;
    struct firefox_lib *lib = &t->libs.items[place.lib];
    if (!lib->is_made) {
        bool has_category = (uint64_t)place.category < t->categories.count;
        enum module_kind kind = has_category ? t->categories.items[place.category] : MODULE_UNKNOWN;
        lib->module = firefox_library(job->r, lib->json, kind, place.address >= 0);
        lib->is_made = true;
    }
    return lib->module;
}

static bool is_marker(const struct profile *profile, location_id location)
{
    module_id module = profile->locations.items[location].module;
    return !location || profile->modules.items[module].kind == MODULE_MARKER;
}

static location_id location_of(struct job *job, struct func *func, module_id library,
                               struct code_place place)
{
    struct builder *builder = &job->r->builder;
    if (firefox_is_address(func->text.name))
        return library && place.address >= 0
                   ? firefox_unnamed_location(builder, library, (uint64_t)place.address)
                   : firefox_unnamed_location(builder, 0, strtoull(func->text.name, NULL, 16));
    if (!func->is_made || func->text.library != library) {
        func->text.library = library;
        func->location = firefox_function_location(job->r, &func->text);
        func->is_made = true;
    }
    if (is_marker(builder->profile, func->location))
        return func->location;
    struct location location = builder->profile->locations.items[func->location];
    struct frame frame = builder->profile->frames.items[location.frame];
    frame.line = position(place.line);
    location.generation = location.frame = builder_frame(builder, frame);
    location.address = library ? (uint64_t)MAX(place.address, 0) : 0;
    return builder_location(builder, location);
}

static void read_frames(struct job *job)
{
    enum { FUNC, FLAGS, INLINE_DEPTH, LIB, CATEGORY, ADDRESS, LINE };
    static const char *const keys[] = { "func",     "flags",   "inlineDepth", "lib",
                                        "category", "address", "line",        NULL };
    for (struct rows rows = open_rows(job, "frameTable", keys); next_row(job, &rows);) {
        const int64_t *row = rows.values;
        int64_t flags = row[FLAGS];
        struct frame_row frame = { 0 };
        frame.is_inlined = flags == NONE ? row[INLINE_DEPTH] > 0 : flags & FRAME_IS_INLINED;
        if (is_row(job->r, rows.cell, "function", row[FUNC], job->funcs.count)) {
            struct func *func = &job->funcs.items[row[FUNC]];
            int64_t lib = flagged(row[LIB], flags, FRAME_HAS_ADDRESS);
            struct code_place place = {
                .lib = lib == NONE ? func->lib : lib,
                .category = flagged(row[CATEGORY], flags, FRAME_HAS_CATEGORY),
                .address = flagged(row[ADDRESS], flags, FRAME_HAS_ADDRESS),
                .line = flagged(row[LINE], flags, FRAME_HAS_LINE),
            };
            frame.location = location_of(job, func, library_of(job, rows.cell, place), place);
        }
        job->r->builder.failed |= !vec_push(&job->frames, frame);
    }
}

static struct firefox_stack stack_below(struct builder *builder, struct firefox_stack prefix,
                                        struct frame_row callee)
{
    const struct profile *profile = builder->profile;
    if (!callee.is_inlined || prefix.inline_depth + 1 == IMPORT_MAX_INLINES ||
        is_marker(profile, prefix.location) || is_marker(profile, callee.location))
        return (struct firefox_stack){ builder_stack(builder, prefix.caller, prefix.location),
                                       callee.location };
    struct location location = profile->locations.items[prefix.location];
    struct frame frame = profile->frames.items[profile->locations.items[callee.location].frame];
    frame.inlined_into = location.frame;
    location.generation = location.frame = builder_frame(builder, frame);
    return (struct firefox_stack){ prefix.caller, builder_location(builder, location),
                                   prefix.inline_depth + 1 };
}

static void read_stacks(struct job *job)
{
    enum { FRAME, PREFIX, PREFIX_OFFSET };
    static const char *const keys[] = { "frame", "prefix", "prefixOffset", NULL };
    struct firefox_tables *t = job->tables;
    struct rows rows = open_rows(job, "stackTable", keys);
    if (rows.next[FRAME] && !rows.next[PREFIX] && !rows.next[PREFIX_OFFSET])
        json_fail_missing(&job->r->file, json_get(job->owner, "stackTable"), "prefix");
    for (t->stacks.count = 0; next_row(job, &rows);) {
        const int64_t *row = rows.values;
        int64_t prefix = row[PREFIX];
        if (row[PREFIX_OFFSET] > 0)
            prefix = (int64_t)t->stacks.count - MIN(row[PREFIX_OFFSET], (int64_t)t->stacks.count);
        if (row[PREFIX_OFFSET] > (int64_t)t->stacks.count)
            json_fail(&job->r->file, rows.cell, "the stack's prefix lies before the table");
        struct frame_row frame = { 0 };
        if (is_row(job->r, rows.cell, "frame", row[FRAME], job->frames.count))
            frame = job->frames.items[row[FRAME]];
        struct firefox_stack stack = { .location = frame.location };
        if (is_row(job->r, rows.cell, "earlier stack", prefix, t->stacks.count))
            stack = stack_below(&job->r->builder, t->stacks.items[prefix], frame);
        job->r->builder.failed |= !vec_push(&t->stacks, stack);
    }
}

void firefox_read_categories(struct firefox_reader *r, struct firefox_tables *tables)
{
    json_each(category, json_expect_array(&r->file, json_get(r->meta, "categories"))) {
        const char *name = json_text(category, "name");
        enum module_kind kind = MODULE_UNKNOWN;
        if (strcmp(name, "Kernel") == 0)
            kind = MODULE_KERNEL;
        if (r->own && strcmp(name, "JIT") == 0)
            kind = MODULE_JIT;
        if (r->own && strcmp(name, "User") == 0)
            kind = MODULE_USER;
        r->builder.failed |= !vec_push(&tables->categories, kind);
    }
}

void firefox_read_tables(struct firefox_reader *r, struct firefox_tables *tables,
                         const struct json *owner)
{
    const struct json *libs = json_get(owner, "libs"), *strings = json_get(owner, "stringArray");
    if (libs)
        tables->libs.count = 0;
    json_each(lib, json_expect_array(&r->file, libs))
        r->builder.failed |= !vec_push(&tables->libs, (struct firefox_lib){ lib });
    if (strings)
        tables->strings.count = 0;
    json_each(cell, json_expect_array(&r->file, strings)) {
        const char *text = json_as_string(cell);
        r->builder.failed |= !vec_push(&tables->strings, text ? text : "");
    }
    if (json_get(owner, "sources"))
        read_numbers(r, &tables->source_files, json_get(json_get(owner, "sources"), "filename"));
    if (!json_get(owner, "stackTable"))
        return;

    SCOPED(job_free) struct job job = { r, tables, owner };
    read_numbers(r, &job.resource_libs, json_get(json_get(owner, "resourceTable"), "lib"));
    read_funcs(&job);
    read_frames(&job);
    read_stacks(&job);
}

stack_id firefox_stack(struct firefox_reader *r, const struct firefox_tables *tables,
                       const struct json *cell)
{
    int64_t index =
        json_kind(cell) == JSON_KIND_NULL ? NONE : import_time(json_expect_number(&r->file, cell));
    if (!is_row(r, cell, "stack", index, tables->stacks.count))
        return 0;
    struct firefox_stack stack = tables->stacks.items[index];
    return builder_stack(&r->builder, stack.caller, stack.location);
}
