/* The raw format. Each process is a profile of its own, a table is rows under a schema, and a frame
 * is a text: an address, a label, or a function with its script or library. */
#include "core/formats/import/firefox/code.h"

#include <ctype.h>

struct mapping {
    uint64_t start, end, base;
    const struct json *lib; /* NULL once the module is made */
    module_id module;
};

struct frame_row {
    location_id location; /* unless it is an address */
    uint64_t address;
};

struct stack_row {
    stack_id caller;
    struct frame_row frame;
};

struct process_reader {
    struct firefox_reader *r;
    long double start_ms; /* after that of the first process */
    VEC(struct mapping) mappings;
    /* Of the current thread. */
    VEC(const char *) strings;
    VEC(struct frame_row) frames;
    VEC(struct stack_row) stacks;
};

static void process_reader_free(struct process_reader *p)
{
    vec_free(&p->mappings);
    vec_free(&p->strings);
    vec_free(&p->frames);
    vec_free(&p->stacks);
}

static uint64_t address_member(const struct json *lib, const char *key)
{
    const char *text = json_as_number(json_get(lib, key));
    return text ? strtoull(text, NULL, 10) : 0;
}

static int compare_mappings(const void *a, const void *b)
{
    return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

static void read_mappings(struct process_reader *p, const struct json *libs)
{
    json_each(lib, json_expect_array(&p->r->file, libs)) {
        struct mapping mapping = { address_member(lib, "start"), address_member(lib, "end") };
        mapping.base = mapping.start - address_member(lib, "offset");
        mapping.lib = lib;
        p->r->builder.failed |= !vec_push(&p->mappings, mapping);
    }
    vec_sort(&p->mappings, compare_mappings);
}

/* A caller's address is a return address, which may lie in the next line or function. */
static stack_id stack_of(struct process_reader *p, const struct stack_row *row, bool is_caller)
{
    struct builder *builder = &p->r->builder;
    if (!row->frame.address)
        return builder_stack(builder, row->caller, row->frame.location);
    uint64_t address = row->frame.address - is_caller;
    size_t after = vec_upper_bound(&p->mappings, start, address);
    module_id module = 0;
    if (after && address < p->mappings.items[after - 1].end) {
        struct mapping *mapping = &p->mappings.items[after - 1];
        if (mapping->lib)
            mapping->module = firefox_library(p->r, mapping->lib, MODULE_UNKNOWN, true);
        mapping->lib = NULL;
        module = mapping->module;
        address -= mapping->base;
    }
    return builder_stack(builder, row->caller, firefox_unnamed_location(builder, module, address));
}

/* Removes a number that ends the text after `separator`, and returns it or 0. */
static uint32_t cut_number(char *text, char separator)
{
    char *last = strrchr(text, separator);
    if (!last || !last[1] || last[1 + strspn(last + 1, "0123456789")])
        return 0;
    *last = '\0';
    return (uint32_t)strtoul(last + 1, NULL, 10);
}

/* Splits "NAME (URL:LINE:COLUMN)" or "URL:LINE:COLUMN", either of which may end in "[SOURCE]". */
static bool split_script(char *text, struct firefox_function *function)
{
    size_t length = strlen(text), end = length;
    if (end && text[end - 1] == ']') {
        for (end--; end && isdigit((unsigned char)text[end - 1]);)
            end--;
        end = end && text[end - 1] == '[' ? end - 1 : length;
    }
    char *open = end && text[end - 1] == ')' ? strstr(text, " (") : NULL;
    char *url = open ? open + strlen(" (") : text;
    text[end - (open != NULL)] = '\0';
    function->column = cut_number(url, ':');
    function->line = cut_number(url, ':');
    if (!function->line) {
        function->line = function->column;
        function->column = 0;
    }
    if (!function->line || (!open && (strchr(url, ' ') || !strchr(url, '/'))))
        return false;
    if (open)
        *open = '\0';
    function->name = open ? text : "(top level)";
    function->file = url;
    function->is_script = true;
    return true;
}

/* Splits "NAME (in LIBRARY)", which may end in " + OFFSET". */
static bool split_native(struct builder *builder, char *text, struct firefox_function *function)
{
    char *in = strstr(text, " (in "), *close = in ? strchr(in, ')') : NULL;
    if (!close)
        return false;
    *in = *close = '\0';
    function->name = text;
    function->library = import_module(builder, in + strlen(" (in "));
    return true;
}

static location_id named_location(struct firefox_reader *r, const struct json *row,
                                  const char *text, int64_t line)
{
    struct builder *builder = &r->builder;
    struct firefox_function label = { row, text, "" }, function = label;
    SCOPED(buffer_free) struct buffer copy = { 0 };
    buffer_add(&copy, text, strlen(text) + 1);
    builder->failed |= copy.failed;
    r->name_bytes += copy.size;
    if (builder->failed)
        return 0;
    if (!split_native(builder, (char *)copy.data, &function) &&
        !split_script((char *)copy.data, &function))
        function = label;
    return import_location_at_line(builder, firefox_function_location(r, &function), line);
}

struct table {
    const struct json *rows;
    int64_t columns[3]; /* where each key is in a row, or -1 */
};

/* The keys end in NULL, and the required ones come first. */
static struct table open_table(struct json_file *file, const struct json *thread, const char *name,
                               const char *const *keys, size_t required)
{
    const struct json *json = json_get(thread, name), *schema = json_get(json, "schema");
    struct table table = { 0 };
    if (!schema)
        json_fail_missing(file, json ? json : thread, json ? "schema" : name);
    for (size_t i = 0; schema && keys[i]; i++) {
        table.columns[i] = json_as_whole(json_get(schema, keys[i]), -1);
        if (table.columns[i] < 0 && i < required)
            json_fail_missing(file, schema, keys[i]);
    }
    table.rows = json_expect_array(file, json_get(json, "data"));
    return table;
}

/* Returns NULL for null, and where a row leaves out its last cells. */
static const struct json *cell_at(const struct table *table, const struct json *row, size_t key)
{
    const struct json *cell = table->columns[key] < 0 ? NULL : json_first(row);
    for (int64_t i = 0; cell && i < table->columns[key]; i++)
        cell = json_next(cell);
    return json_kind(cell) == JSON_KIND_NULL ? NULL : cell;
}

/* Returns the row that a cell names, or MAP_ABSENT if it is absent or wrong. */
static uint32_t row_named(struct json_file *file, const struct json *cell, const char *what,
                          size_t count)
{
    long double index = json_expect_number(file, cell);
    if (cell && (index < 0 || index >= count))
        json_fail(file, cell, "there is no %s %Lg", what, index);
    return cell && !file->failed ? (uint32_t)index : MAP_ABSENT;
}

static void read_frames(struct process_reader *p, const struct json *thread)
{
    enum { LOCATION, LINE };
    struct firefox_reader *r = p->r;
    p->strings.count = p->frames.count = 0;
    json_each(cell, json_expect_array(&r->file, json_get(thread, "stringTable"))) {
        const char *text = json_as_string(cell);
        r->builder.failed |= !vec_push(&p->strings, text ? text : "");
    }
    struct table table = open_table(&r->file, thread, "frameTable",
                                    (const char *const[]){ "location", "line", NULL }, 1);
    json_each(row, table.rows) {
        if (firefox_failed(r))
            return;
        uint32_t string =
            row_named(&r->file, cell_at(&table, row, LOCATION), "string", p->strings.count);
        const char *text = string < p->strings.count ? p->strings.items[string] : "";
        struct frame_row frame = { 0 };
        if (firefox_is_address(text))
            frame.address = strtoull(text, NULL, 16);
        else
            frame.location =
                named_location(r, row, text, json_as_whole(cell_at(&table, row, LINE), 0));
        r->builder.failed |= !vec_push(&p->frames, frame);
    }
}

static void read_stacks(struct process_reader *p, const struct json *thread)
{
    enum { FRAME, PREFIX };
    struct json_file *file = &p->r->file;
    p->stacks.count = 0;
    struct table table =
        open_table(file, thread, "stackTable", (const char *const[]){ "frame", "prefix", NULL }, 2);
    json_each(row, table.rows) {
        uint32_t frame = row_named(file, cell_at(&table, row, FRAME), "frame", p->frames.count);
        uint32_t prefix =
            row_named(file, cell_at(&table, row, PREFIX), "earlier stack", p->stacks.count);
        struct stack_row stack = { 0 };
        if (frame < p->frames.count)
            stack.frame = p->frames.items[frame];
        if (prefix < p->stacks.count)
            stack.caller = stack_of(p, &p->stacks.items[prefix], true);
        p->r->builder.failed |= !vec_push(&p->stacks, stack);
    }
}

static void read_samples(struct process_reader *p, const struct json *thread)
{
    enum { STACK, TIME, WEIGHT };
    struct firefox_reader *r = p->r;
    struct table table = open_table(&r->file, thread, "samples",
                                    (const char *const[]){ "stack", "time", "weight", NULL }, 2);
    if (!json_first(table.rows))
        return;
    struct firefox_event *event = firefox_event(r, json_get(thread, "samples"));
    struct sample sample = { .thread = firefox_thread(r, thread) };
    json_each(row, table.rows) {
        uint32_t stack = row_named(&r->file, cell_at(&table, row, STACK), "stack", p->stacks.count);
        const struct json *weight = cell_at(&table, row, WEIGHT);
        long double time = p->start_ms + json_expect_number(&r->file, cell_at(&table, row, TIME));
        sample.stack = stack < p->stacks.count ? stack_of(p, &p->stacks.items[stack], false) : 0;
        if (firefox_failed(r) ||
            !firefox_add_sample(r, event, sample, time,
                                weight ? json_expect_number(&r->file, weight) : 1))
            return;
    }
}

static long double start_of(struct firefox_reader *r, const struct json *process)
{
    return json_expect_number(&r->file, json_get(json_get(process, "meta"), "startTime"));
}

/* JSON_MAX_DEPTH bounds the recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static void read_process(struct firefox_reader *r, const struct json *process,
                         long double first_start_ms)
{
    SCOPED(process_reader_free)
    struct process_reader p = { r, start_of(r, process) - first_start_ms };
    read_mappings(&p, json_get(process, "libs"));
    json_each(thread, json_expect_array(&r->file, json_get(process, "threads"))) {
        if (json_is_truncated(thread) || firefox_failed(r))
            break;
        r->whole_threads++;
        read_frames(&p, thread);
        read_stacks(&p, thread);
        read_samples(&p, thread);
    }
    json_each(child, json_expect_array(&r->file, json_get(process, "processes")))
        read_process(r, child, first_start_ms);
}

void firefox_read_gecko(struct firefox_reader *r)
{
    read_process(r, r->file.root, start_of(r, r->file.root));
}
