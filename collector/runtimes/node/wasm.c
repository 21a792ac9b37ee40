#include "collector/runtimes/node/wasm.h"

#include "collector/runtimes/reader/script_frames.h"
#include "core/base/cursor.h"
#include "core/base/io.h"

#include <inttypes.h>

enum { MAX_MODULES = 64, NATIVE_MODULE_WORDS = 96, MAX_FUNCTIONS = 1 << 20 };

static const uint64_t recheck_interval_ns = 25 * NS_PER_MS;

/* A WasmCode opens with its module and the address of its instructions. */
struct code_layout {
    int32_t version;
    uint8_t size, index;
};

static const struct code_layout code_layouts[] = {
    { 1002, 32, 48 }, { 1103, 24, 44 }, { 1204, 24, 44 }, { 1306, 32, 56 }, { 1406, 32, 56 },
};

static const struct code_layout *code_layout_of(const struct v8_heap *heap)
{
    for (size_t i = 0; i < COUNT_OF(code_layouts); i++)
        if (code_layouts[i].version == heap->layout.version)
            return &code_layouts[i];
    return NULL;
}

static void free_module(struct wasm_module *module)
{
    buffer_free(&module->names);
    map_free(&module->name_by_index);
    vec_free(&module->code);
}

void wasm_modules_free(wasm_modules *modules)
{
    vec_each(module, modules)
        free_module(module);
    vec_free(modules);
}

/* Modules */

/* Newer frames have the instance's trusted data, which leads to the instance. The script's managed
 * object points to a record, whose fourth word points to a shared pointer. */
static uint64_t native_module_of(struct v8_heap *heap, uint64_t instance)
{
    enum { INSTANCE_FIELDS = 32, OBJECT_FIELDS = 6, SHARED_POINTER = 3 * V8_WORD };
    const struct v8_layout *layout = &heap->layout;
    if (layout->script_native_module == V8_ABSENT)
        return 0;
    int32_t fields = INSTANCE_FIELDS;
    if (layout->type.wasm_instance != V8_ABSENT) {
        instance = v8_find_field(heap, instance, fields, layout->type.wasm_instance);
        fields = OBJECT_FIELDS;
    }
    uint64_t object = v8_find_field(heap, instance, fields, layout->type.wasm_module);
    uint64_t script = v8_find_field(heap, object, OBJECT_FIELDS, layout->type.script);
    uint64_t record = v8_field(heap, v8_field(heap, script, layout->script_native_module), V8_WORD);
    struct memory *memory = heap->context->memory;
    return memory_u64(memory, memory_u64(memory, record + SHARED_POINTER));
}

/* Returns 0 if the bytes cannot be read. */
static uint64_t hash_tail(struct memory *memory, uint64_t bytes, uint64_t size)
{
    uint8_t tail[MEMORY_BLOCK_SIZE];
    size_t part = MIN(size, sizeof tail);
    return memory_read(memory, bytes + size - part, tail, part) ? hash_bytes(tail, part) | 1 : 0;
}

static bool find_file(struct wasm_module *module, struct memory *memory)
{
    const uint64_t magic = UINT64_C(0x016d736100); /* "\0asm", version 1 */
    for (uint64_t i = 0; i < NATIVE_MODULE_WORDS; i++) {
        uint64_t vector = memory_u64(memory, module->address + i * V8_WORD);
        uint64_t bytes = memory_u64(memory, vector);
        if (memory_u64(memory, bytes) != magic)
            continue;
        module->bytes = bytes;
        module->size = memory_u64(memory, vector + V8_WORD);
        module->tail_hash = hash_tail(memory, bytes, module->size);
        return module->size <= UINT32_MAX && module->tail_hash;
    }
    return false;
}

struct range {
    uint64_t start, end;
};

/* Sections, and the parts of the name section, are each an ID, a size and the contents. */
static bool next_section(struct memory *memory, struct range *rest, uint8_t *id,
                         struct range *contents)
{
    uint8_t head[6];
    size_t size = MIN(sizeof head, rest->end - rest->start);
    if (!memory_read(memory, rest->start, head, size))
        return false;
    struct cursor cursor = cursor_over(head, size);
    *id = cursor_u8(&cursor);
    uint64_t length = cursor_varint(&cursor);
    *contents = (struct range){ rest->start + cursor.pos, rest->start + cursor.pos + length };
    rest->start = contents->end;
    return !cursor.overrun && contents->end <= rest->end;
}

static void read_names(struct wasm_module *module, struct reader_context *context)
{
    enum { HEADER_SIZE = 8, CUSTOM_SECTION = 0, FUNCTION_NAMES = 1, MAX_NAMES_SIZE = 32 << 20 };
    static const char title[] = "\4name";
    struct memory *memory = context->memory;
    struct range file = { module->bytes + MIN(module->size, (uint64_t)HEADER_SIZE),
                          module->bytes + module->size };
    struct range section, part;
    uint8_t id;
    while (!module->names.size && next_section(memory, &file, &id, &section)) {
        char start[sizeof title - 1];
        if (id != CUSTOM_SECTION || section.end - section.start < sizeof start ||
            !memory_read(memory, section.start, start, sizeof start) ||
            memcmp(start, title, sizeof start) != 0)
            continue;
        section.start += sizeof start;
        while (!module->names.size && next_section(memory, &section, &id, &part))
            if (id == FUNCTION_NAMES && part.end - part.start <= MAX_NAMES_SIZE)
                memory_append(memory, part.start, part.end - part.start, &module->names);
    }
    struct cursor names = cursor_over(module->names.data, module->names.size);
    cursor_varint(&names);
    while (cursor_left(&names) && module->name_by_index.count < MAX_FUNCTIONS) {
        uint64_t index = cursor_varint(&names);
        uint32_t offset = (uint32_t)names.pos;
        if (cursor_bytes(&names, cursor_varint(&names)))
            context->builder->failed |= !map_put(&module->name_by_index, index, offset);
    }
}

/* While a module lives, no address of its code is used twice. One that cannot be read at all has
 * gone with its process, and is kept for that process's last samples. */
static bool is_current(struct wasm_module *module, struct reader_context *context)
{
    uint64_t age = context->time - MIN(context->time, module->checked_at);
    uint8_t byte;
    if (age < recheck_interval_ns)
        return true;
    if (!memory_read(context->memory, module->address, &byte, 1))
        return age < NS_PER_SECOND;
    struct wasm_module now = { .address = module->address };
    module->checked_at = context->now;
    return find_file(&now, context->memory) && now.bytes == module->bytes &&
           now.size == module->size && now.tail_hash == module->tail_hash;
}

static void remove_module(wasm_modules *modules, struct wasm_module *module)
{
    free_module(module);
    *module = modules->items[--modules->count];
}

static struct wasm_module *add_module(wasm_modules *modules, struct reader_context *context,
                                      uint64_t address)
{
    vec_each(known, modules) {
        if (known->address != address)
            continue;
        if (is_current(known, context))
            return known;
        remove_module(modules, known);
        break;
    }
    struct wasm_module module = { .address = address, .checked_at = context->now };
    if (!address || !find_file(&module, context->memory))
        return NULL;
    if (modules->count == MAX_MODULES)
        wasm_modules_free(modules);
    if (!vec_push(modules, module)) {
        context->builder->failed = true;
        return NULL;
    }
    read_names(&vec_last(modules), context);
    return &vec_last(modules);
}

/* Code */

static struct wasm_code *known_code(const struct wasm_module *module, uint64_t pc)
{
    size_t before = vec_upper_bound(&module->code, start, pc);
    return before && pc < module->code.items[before - 1].end ? &module->code.items[before - 1]
                                                             : NULL;
}

/* Returns false unless the object is code of this module that was not known. */
static bool add_code(wasm_code_vec *found, const struct wasm_module *module, struct v8_heap *heap,
                     uint64_t object)
{
    struct memory *memory = heap->context->memory;
    const struct code_layout *layout = code_layout_of(heap);
    if (memory_u64(memory, object) != module->address || module->code.count >= MAX_FUNCTIONS)
        return false;
    uint64_t start = memory_u64(memory, object + V8_WORD);
    struct wasm_code code = { start, start + memory_u32(memory, object + layout->size),
                              (int32_t)memory_u32(memory, object + layout->index) };
    if (code.end <= start || known_code(module, start))
        return false;
    bool was_added = vec_push(found, code);
    heap->context->builder->failed |= !was_added;
    return was_added;
}

static int compare_code(const void *a, const void *b)
{
    uint64_t first = ((const struct wasm_code *)a)->start,
             second = ((const struct wasm_code *)b)->start;
    return (first > second) - (first < second);
}

/* Returns the value with the greatest key up to `pc`, if the node is of libstdc++'s std::map. */
static uint64_t search_tree(struct memory *memory, uint64_t node, uint64_t pc)
{
    enum { LEFT = 16, RIGHT = 24, KEY = 32, VALUE = 40, MAX_DEPTH = 48 };
    uint64_t found = 0;
    for (size_t depth = 0; node && depth < MAX_DEPTH; depth++) {
        bool is_before = memory_u64(memory, node + KEY) <= pc;
        if (is_before)
            found = memory_u64(memory, node + VALUE);
        node = memory_u64(memory, node + (is_before ? RIGHT : LEFT));
    }
    return found;
}

/* A module keeps its code in a map by address, and its newest code in a vector. Each word of the
 * module is tried as both. */
static struct wasm_code *read_code(struct wasm_module *module, struct v8_heap *heap, uint64_t pc)
{
    struct memory *memory = heap->context->memory;
    SCOPED(vec_release) wasm_code_vec found = { 0 };
    for (uint64_t i = 0; i < NATIVE_MODULE_WORDS; i++) {
        uint64_t word = memory_u64(memory, module->address + i * V8_WORD);
        uint64_t end = memory_u64(memory, module->address + (i + 1) * V8_WORD);
        add_code(&found, module, heap, search_tree(memory, word, pc));
        if (end - word > (uint64_t)MAX_FUNCTIONS * V8_WORD)
            continue;
        while (end > word && add_code(&found, module, heap, memory_u64(memory, end - V8_WORD)))
            end -= V8_WORD;
    }
    vec_each(code, &found)
        heap->context->builder->failed |= !vec_push(&module->code, *code);
    if (found.count)
        vec_sort(&module->code, compare_code);
    return known_code(module, pc);
}

static location_id location_of(const struct wasm_module *module, struct reader_context *context,
                               int32_t index)
{
    enum { MAX_NAME_SIZE = 1024 };
    SCOPED(buffer_free) struct buffer name = { 0 };
    SCOPED(buffer_free) struct buffer identity = { 0 };
    uint32_t offset = map_get(&module->name_by_index, (uint64_t)index);
    if (offset != MAP_ABSENT) {
        struct cursor names = cursor_over(module->names.data + offset, module->names.size - offset);
        uint64_t size = cursor_varint(&names);
        buffer_add(&name, names.data + names.pos, MIN(size, (uint64_t)MAX_NAME_SIZE));
    }
    if (!name.size)
        buffer_printf(&name, "wasm-function[%d]", index);
    buffer_printf(&identity, "%s wasm-%" PRIx64 ":%d", buffer_text(&name),
                  hash_mix(module->tail_hash, module->size), index);
    context->builder->failed |= name.failed || identity.failed;
    struct script_function function = { buffer_text(&name), buffer_text(&identity), "" };
    return script_location(context,
                           builder_frame(context->builder, script_frame(context, &function)));
}

bool wasm_find(wasm_modules *modules, struct v8_heap *heap, uint64_t pc, uint64_t instance,
               location_id *location)
{
    struct wasm_module *module = NULL;
    struct wasm_code *code = NULL;
    for (size_t i = modules->count; !code && i-- > 0;) {
        module = &modules->items[i];
        code = known_code(module, pc);
        if (code && !is_current(module, heap->context)) {
            remove_module(modules, module);
            code = NULL;
        }
    }
    if (!code && instance && code_layout_of(heap)) {
        module = add_module(modules, heap->context, native_module_of(heap, instance));
        code = module ? read_code(module, heap, pc) : NULL;
    }
    if (!code)
        return false;
    if (!code->location && code->index >= 0)
        code->location = location_of(module, heap->context, code->index);
    *location = code->location;
    return true;
}
