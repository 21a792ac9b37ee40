#include "collector/runtimes/python/qualified_names.h"

#include "core/base/text.h"

enum {
    MAX_DEPTH = 6,
    MAX_TUPLE_SIZE = 1024,
    MAX_TEXT_BYTES = 16 << 20,

    /* These are the same in 3.9 and 3.10. */
    CODE_FLAGS = 36,
    CODE_CONSTANTS = 56,
    TYPE_NAME = 24,
    TYPE_FLAGS = 168,
    TYPE_DICT = 264,
    FIRST_FIELD = 16,
};

struct search {
    struct qualified_names *names;
    const struct python_heap *heap;
    uint64_t globals;
    struct map visited;
};

static uint64_t field(const struct search *search, uint64_t object, uint64_t offset)
{
    return memory_u64(search->heap->memory, object + offset);
}

/* Other code at the same address would hardly have the same name, table and line. */
static uint64_t key_of_code(const struct python_heap *heap, uint64_t code)
{
    const struct python_layout *layout = &heap->layout;
    const uint64_t parts[] = { code, memory_u64(heap->memory, code + layout->code_name),
                               memory_u64(heap->memory, code + layout->code_lines),
                               memory_u32(heap->memory, code + layout->code_first_line) };
    return hash_bytes(parts, sizeof parts);
}

static size_t tuple_size(const struct search *search, uint64_t tuple)
{
    if (object_type(search->heap, tuple) != search->heap->layout.tuple_type)
        return 0;
    uint64_t size = field(search, tuple, OBJECT_SIZE);
    return MIN(size, (uint64_t)MAX_TUPLE_SIZE);
}

/* Names the code, and the code of the functions and classes that it defines. */
static void add_code(struct search *search, uint64_t code, const char *prefix, unsigned depth)
{
    enum { IS_FUNCTION = 1 };
    const struct python_heap *heap = search->heap;
    struct qualified_names *names = search->names;
    SCOPED(buffer_free) struct buffer name = { 0 };
    if (depth > MAX_DEPTH || names->texts.size > MAX_TEXT_BYTES ||
        !object_is_live(heap, code, heap->layout.code_type) ||
        !object_read_string(heap, field(search, code, heap->layout.code_name), &name))
        return;
    SCOPED(buffer_free) struct buffer whole = { 0 };
    buffer_printf(&whole, "%s%s", prefix, buffer_text(&name));
    size_t start = names->texts.size;
    buffer_add(&names->texts, buffer_text(&whole), whole.size + 1);
    if (whole.failed || names->texts.failed ||
        !map_put(&names->text_by_code, key_of_code(heap, code), (uint32_t)start))
        return;
    bool is_comprehension = name.data[0] == '<' && strcmp(buffer_text(&name), "<lambda>") != 0;
    bool has_locals = field(search, code, CODE_FLAGS) & IS_FUNCTION && !is_comprehension;
    buffer_add_text(&whole, has_locals ? ".<locals>." : ".");
    uint64_t constants = field(search, code, CODE_CONSTANTS);
    for (size_t i = 0, count = tuple_size(search, constants); i < count; i++)
        add_code(search, field(search, constants, OBJECT_ITEMS + i * sizeof(uint64_t)),
                 buffer_text(&whole), depth + 1);
}

static void visit(struct search *search, uint64_t object, unsigned depth);

static void visit_values(struct search *search, uint64_t dict, unsigned depth)
{
    SCOPED(vec_release) dict_items items = { 0 };
    dict_read(search->heap, dict, &items);
    vec_each(item, &items)
        visit(search, item->value, depth + 1);
}

/* A decorator gives its wrapper the name of the function that it wraps, so a function's name counts
 * only if it ends with its code's. The wrapped function is in the wrapper's closure or dict. */
static void visit_function(struct search *search, uint64_t function, unsigned depth)
{
    static const struct {
        uint8_t code, globals, closure, dict, qualname;
    } layouts[] = { { 16, 24, 48, 72, 104 }, { 48, 16, 72, 88, 40 } };
    const struct python_heap *heap = search->heap;
    __auto_type at = &layouts[heap->layout.minor - PYTHON_OLDEST];
    uint64_t code = field(search, function, at->code);
    SCOPED(buffer_free) struct buffer qualified = { 0 };
    SCOPED(buffer_free) struct buffer name = { 0 };
    uint64_t dict = field(search, function, at->dict);
    if (field(search, function, at->globals) == search->globals &&
        object_read_string(heap, field(search, function, at->qualname), &qualified) &&
        object_read_string(heap, field(search, code, heap->layout.code_name), &name) &&
        ends_with(buffer_text(&qualified), buffer_text(&name)) &&
        !dict_find(heap, dict, "__wrapped__")) {
        qualified.size -= name.size;
        if (qualified.size == 0 || qualified.data[qualified.size - 1] == '.')
            add_code(search, code, buffer_text(&qualified), 0);
    }
    uint64_t closure = field(search, function, at->closure);
    for (size_t i = 0, count = tuple_size(search, closure); i < count; i++) {
        uint64_t cell = field(search, closure, OBJECT_ITEMS + i * sizeof(uint64_t));
        visit(search, field(search, cell, FIRST_FIELD), depth + 1);
    }
    visit_values(search, dict, depth);
}

/* Returns how many of an object's first fields may be functions that it wraps. */
static size_t wrapped_count(const struct search *search, uint64_t type)
{
    char name[sizeof "staticmethod"];
    memory_text(search->heap->memory, field(search, type, TYPE_NAME), name, sizeof name);
    if (strcmp(name, "property") == 0)
        return 3;
    return strcmp(name, "staticmethod") == 0 || strcmp(name, "classmethod") == 0;
}

static void visit(struct search *search, uint64_t object, unsigned depth)
{
    const uint64_t is_heap_type = 1 << 9, is_metaclass = UINT64_C(1) << 31;
    if (depth > MAX_DEPTH || map_get(&search->visited, object) != MAP_ABSENT ||
        !map_put(&search->visited, object, 0))
        return;
    uint64_t type = object_type(search->heap, object);
    if (type == search->heap->layout.function_type) {
        visit_function(search, object, depth);
    } else if (field(search, type, TYPE_FLAGS) & is_metaclass) {
        if (field(search, object, TYPE_FLAGS) & is_heap_type)
            visit_values(search, field(search, object, TYPE_DICT), depth);
    } else {
        for (size_t i = 0, count = wrapped_count(search, type); i < count; i++)
            visit(search, field(search, object, FIRST_FIELD + i * sizeof(uint64_t)), depth + 1);
    }
}

const char *qualified_name_find(struct qualified_names *names, const struct python_heap *heap,
                                uint64_t globals, uint64_t code)
{
    uint64_t key = key_of_code(heap, code);
    uint32_t size = memory_u32(heap->memory, globals + OBJECT_SIZE) % MAP_ABSENT;
    if (map_get(&names->text_by_code, key) == MAP_ABSENT &&
        map_get(&names->state_by_globals, globals) != size &&
        map_put(&names->state_by_globals, globals, size)) {
        struct search search = { names, heap, globals };
        visit_values(&search, globals, 0);
        map_free(&search.visited);
    }
    uint32_t start = map_get(&names->text_by_code, key);
    return start == MAP_ABSENT ? NULL : (const char *)names->texts.data + start;
}

void qualified_names_free(struct qualified_names *names)
{
    buffer_free(&names->texts);
    map_free(&names->text_by_code);
    map_free(&names->state_by_globals);
}
