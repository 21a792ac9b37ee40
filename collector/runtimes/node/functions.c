#include "collector/runtimes/node/functions.h"

#include "collector/runtimes/reader/script_frames.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <inttypes.h>

/* A longer script would use up a sample's reads, so its functions have no lines. */
enum { MAX_SOURCE_LENGTH = 24 << 20 };

static void free_script(struct v8_script *script)
{
    buffer_free(&script->name);
    vec_free(&script->line_starts);
}

void v8_functions_free(struct v8_functions *functions)
{
    vec_each(script, &functions->scripts)
        free_script(script);
    vec_free(&functions->scripts);
    vec_free(&functions->all);
    map_free(&functions->by_shared);
    map_free(&functions->script_by_address);
    functions->bytes = 0;
}

/* Scripts */

struct line_scan {
    struct v8_script *script;
    uint32_t position, after_return; /* the position after the last carriage return */
    bool failed;
};

static void find_lines(void *context, const uint8_t *bytes, size_t count, size_t width)
{
    enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
    struct line_scan *scan = context;
    u32_vec *starts = &scan->script->line_starts;
    if (!scan->script->name.size)
        scan->script->hash = hash_mix(scan->script->hash, hash_bytes(bytes, count * width));
    for (size_t i = 0; i < count && !scan->failed; i++) {
        unsigned code = width == 1 ? bytes[i] : (unsigned)(bytes[2 * i] | bytes[2 * i + 1] << 8);
        if (code != '\n' && code != '\r' && code != LINE_SEPARATOR && code != PARAGRAPH_SEPARATOR)
            continue;
        uint32_t next = scan->position + (uint32_t)i + 1;
        if (code == '\n' && starts->count && scan->after_return == next - 1)
            starts->count--;
        if (code == '\r')
            scan->after_return = next;
        scan->failed = !vec_push(starts, next);
    }
    scan->position += (uint32_t)count;
}

static uint64_t script_id(const struct v8_heap *heap, uint64_t script)
{
    return v8_field(heap, script, heap->layout.script_line_ends + V8_WORD);
}

/* V8 keeps a table of lines only once something has asked for one, so the source is scanned. */
static bool read_script(struct v8_heap *heap, uint64_t address, struct v8_script *script)
{
    const struct v8_layout *layout = &heap->layout;
    uint64_t name = v8_field(heap, address, layout->script_name);
    uint64_t line_offset = v8_field(heap, address, layout->script_name + V8_WORD);
    uint64_t column_offset = v8_field(heap, address, layout->script_name + 2 * V8_WORD);
    if (!v8_is_integer(script->id) || !v8_is_integer(line_offset) || !v8_is_integer(column_offset))
        return false;
    script->line_offset = v8_integer(line_offset);
    script->column_offset = v8_integer(column_offset);
    if (v8_type(heap, name) != layout->type.oddball && !v8_read_name(heap, name, &script->name))
        return false;
    /* Such a URL is the source itself. */
    if (after_prefix(buffer_text(&script->name), "data:"))
        script->name.size = 0;
    uint64_t source = v8_field(heap, address, layout->script_source);
    struct line_scan scan = { .script = script };
    bool was_read =
        script->length > MAX_SOURCE_LENGTH || v8_scan_string(heap, source, find_lines, &scan);
    heap->context->builder->failed |= scan.failed || script->name.failed;
    /* A young string may have been moved while it was read. */
    memory_forget(heap->context->memory);
    return was_read && !scan.failed && v8_field(heap, address, layout->script_source) == source &&
           v8_field(heap, address, layout->script_name) == name;
}

/* Returns its index, or MAP_ABSENT. */
static uint32_t find_script(struct v8_functions *functions, struct v8_heap *heap, uint64_t address)
{
    struct v8_script script = {
        .id = script_id(heap, address),
        .length = v8_string_length(heap, v8_field(heap, address, heap->layout.script_source)),
    };
    uint32_t index = map_get(&functions->script_by_address, address);
    if (index != MAP_ABSENT && functions->scripts.items[index].id == script.id &&
        functions->scripts.items[index].length == script.length)
        return index;
    index = (uint32_t)functions->scripts.count;
    if (read_script(heap, address, &script)) {
        if (vec_reserve(&functions->scripts, index + 1) &&
            map_put(&functions->script_by_address, address, index)) {
            functions->scripts.items[functions->scripts.count++] = script;
            functions->bytes += sizeof script + script.name.capacity +
                                script.line_starts.capacity * sizeof(uint32_t);
            return index;
        }
        heap->context->builder->failed = true;
    }
    free_script(&script);
    return MAP_ABSENT;
}

/* Both count from 1. */
struct place {
    uint32_t line, column;
};

static struct place place_of(const struct v8_script *script, uint32_t position)
{
    if (script->length > MAX_SOURCE_LENGTH)
        return (struct place){ 0, position + 1 };
    size_t low = 0, high = script->line_starts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (script->line_starts.items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = (int64_t)low + 1 + script->line_offset;
    uint32_t column = low ? position - script->line_starts.items[low - 1]
                          : position + (uint32_t)script->column_offset;
    return (struct place){ (uint32_t)MAX(line, (int64_t)0), column + 1 };
}

uint32_t v8_function_line(const struct v8_functions *functions, const struct v8_function *function,
                          uint32_t position)
{
    if (position < function->start || position > function->end)
        return 0;
    return place_of(&functions->scripts.items[function->script], position).line;
}

/* Functions */

/* What a ScopeInfo says about its function. A name is 0 if there is none. */
struct scope {
    uint64_t name, inferred_name;
    uint64_t start, end;
};

static uint64_t scope_word(const struct v8_heap *heap, uint64_t scope_info, int64_t index)
{
    return v8_field(heap, scope_info, (index + 1) * V8_WORD);
}

/* The flags that say which parts are present are not published, so the parts are told apart by
 * their types. In order, they are: a module's count of variables, the names of the locals (in a
 * table if there are many), an integer for each local, the function's name and an integer, and an
 * inferred name. The two positions come last, or in newer versions before all of these. */
static bool read_scope(struct v8_heap *heap, uint64_t info, struct scope *scope)
{
    const struct v8_layout *layout = &heap->layout;
    uint64_t count = scope_word(heap, info, layout->scope_locals);
    if (v8_type(heap, info) != layout->type.scope_info || !v8_is_integer(count))
        return false;
    int64_t locals = v8_integer(count), at = layout->scope_variables;
    bool has_early_positions = layout->scope_variables == layout->scope_locals + 3;
    if (has_early_positions && v8_is_integer(scope_word(heap, info, at)) &&
        (locals > 0 || v8_is_object(scope_word(heap, info, at + 1))))
        at++;
    if (locals > 0)
        at += locals + (v8_is_string(heap, scope_word(heap, info, at)) ? locals : 1);
    uint64_t name = scope_word(heap, info, at);
    if ((name && !v8_is_string(heap, name)) || !v8_is_integer(scope_word(heap, info, at + 1)))
        return false;
    at += 2;
    uint64_t inferred = scope_word(heap, info, at);
    at += v8_is_object(inferred);
    if (has_early_positions)
        at = layout->scope_locals + 1;
    *scope = (struct scope){ .name = name,
                             .inferred_name = v8_is_string(heap, inferred) ? inferred : 0,
                             .start = scope_word(heap, info, at),
                             .end = scope_word(heap, info, at + 1) };
    return v8_is_integer(scope->start) && v8_is_integer(scope->end) && scope->start <= scope->end;
}

/* A program given on the command line has a name such as [eval]. */
static bool is_module(const char *file)
{
    return file[0] == '/' || file[0] == '[' || after_prefix(file, "file:") ||
           after_prefix(file, "node:");
}

/* The identity and the name are those that a perf map would lead to. */
static bool make_frame(struct v8_heap *heap, const struct scope *scope, struct v8_script *script,
                       struct v8_function *function)
{
    SCOPED(buffer_free) struct buffer name = { 0 };
    SCOPED(buffer_free) struct buffer identity = { 0 };
    if (scope->name && !v8_read_name(heap, scope->name, &name))
        return false;
    if (!name.size && scope->inferred_name && !v8_read_name(heap, scope->inferred_name, &name))
        return false;
    struct place place = place_of(script, function->start);
    const char *file = buffer_text(&script->name);
    buffer_printf(&identity, "%s %s", buffer_text(&name), file);
    if (!file[0])
        buffer_printf(&identity, "eval-%016" PRIx64, script->hash);
    buffer_printf(&identity, ":%u:%u", place.line, place.column);
    if (!name.size)
        buffer_printf(&name, "(anonymous %s:%u)", file[0] ? path_basename(file) : "eval",
                      place.line);
    struct script_function text = { .name = buffer_text(&name),
                                    .identity = buffer_text(&identity),
                                    .file = file,
                                    .is_top_level = function->start == 0 ||
                                                    ends_with(buffer_text(&name), "_initializer>"),
                                    .first_line = place.line };
    function->is_evaluated = !is_module(file);
    function->frame = script_frame(heap->context, &text);
    heap->context->builder->failed |= name.failed || identity.failed;
    return true;
}

/* While a debugger is attached, older versions put its record between a function and its script. */
static uint64_t script_of(struct v8_heap *heap, uint64_t shared)
{
    enum { DEBUG_INFO_FIELDS = 4 };
    uint64_t script = v8_field(heap, shared, heap->layout.shared_script);
    if (v8_type(heap, script) == heap->layout.type.script)
        return script;
    return v8_find_field(heap, script, DEBUG_INFO_FIELDS, heap->layout.type.script);
}

static struct v8_function_key key_of(struct v8_heap *heap, uint64_t shared)
{
    uint64_t script =
        v8_type(heap, shared) == heap->layout.type.shared ? script_of(heap, shared) : 0;
    if (!script)
        return (struct v8_function_key){ 0 };
    return (struct v8_function_key){ shared, v8_field(heap, shared, heap->layout.shared_scope_info),
                                     script_id(heap, script) };
}

static bool same_key(const struct v8_function_key *a, const struct v8_function_key *b)
{
    return a->shared == b->shared && a->scope_info == b->scope_info && a->script_id == b->script_id;
}

bool v8_function_is_intact(struct v8_heap *heap, const struct v8_function_key *key)
{
    struct v8_function_key now = key_of(heap, key->shared);
    return same_key(&now, key);
}

bool v8_function_read(struct v8_functions *functions, struct v8_heap *heap, uint64_t shared,
                      struct v8_function *function)
{
    struct v8_function_key key = key_of(heap, shared);
    if (!key.shared)
        return false;
    uint32_t index = map_get(&functions->by_shared, shared);
    if (index != MAP_ABSENT && same_key(&functions->all.items[index].key, &key)) {
        *function = functions->all.items[index];
        return true;
    }
    uint32_t script_index = find_script(functions, heap, script_of(heap, shared));
    struct scope scope;
    if (script_index == MAP_ABSENT || !read_scope(heap, key.scope_info, &scope))
        return false;
    struct v8_script *script = &functions->scripts.items[script_index];
    *function = (struct v8_function){ .key = key,
                                      .start = (uint32_t)v8_integer(scope.start),
                                      .end = (uint32_t)v8_integer(scope.end),
                                      .script = script_index };
    if (function->start > script->length || !make_frame(heap, &scope, script, function))
        return false;
    index = (uint32_t)functions->all.count;
    functions->bytes += 2 * sizeof *function;
    if (!vec_push(&functions->all, *function) || !map_put(&functions->by_shared, shared, index))
        heap->context->builder->failed = true;
    return true;
}

uint64_t v8_bytecode_behind(struct v8_heap *heap, uint64_t object)
{
    enum { CODE_FIELDS = 2, INTERPRETER_DATA_FIELDS = 2 };
    const struct v8_layout *layout = &heap->layout;
    if (v8_type(heap, object) == layout->type.code) {
        uint64_t bytecode = v8_find_field(heap, object, CODE_FIELDS, layout->type.bytecode);
        if (bytecode)
            return bytecode;
        object = v8_find_field(heap, object, CODE_FIELDS, layout->type.interpreter_data);
    }
    if (v8_type(heap, object) == layout->type.interpreter_data)
        return v8_find_field(heap, object, INTERPRETER_DATA_FIELDS, layout->type.bytecode);
    return v8_type(heap, object) == layout->type.bytecode ? object : 0;
}

/* The function's data is its first field in every version. */
uint64_t v8_function_bytecode(struct v8_heap *heap, uint64_t shared)
{
    if (v8_type(heap, shared) != heap->layout.type.shared)
        return 0;
    return v8_bytecode_behind(heap, v8_field(heap, shared, V8_WORD));
}
