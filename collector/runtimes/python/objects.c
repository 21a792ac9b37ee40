#include "collector/runtimes/python/objects.h"

#include "core/base/cursor.h"
#include "core/base/text.h"

enum { MAX_STRING_LENGTH = 4096, MAX_DICT_ITEMS = 1 << 15 };

/* An allocator overwrites the reference count of a freed object with a link, which is null or has
 * some of the bits that no count reaches. The highest bits are flags from 3.14 on. */
bool object_is_live(const struct python_heap *heap, uint64_t object, uint64_t type)
{
    uint64_t count = memory_u64(heap->memory, object);
    return (uint32_t)count && !(uint16_t)(count >> 32) && object_type(heap, object) == type;
}

/* Python keeps a byte of a path that is not valid UTF-8 as a low surrogate. */
static void add_character(struct buffer *text, uint32_t code)
{
    bool is_raw_byte = code >= 0xdc80 && code <= 0xdcff;
    if (is_raw_byte)
        buffer_add(text, &(uint8_t){ (uint8_t)code }, 1);
    else
        add_utf8(text, code);
}

bool object_read_string(const struct python_heap *heap, uint64_t string, struct buffer *text)
{
    enum { STATE = 32, COMPACT = 1 << 5, ASCII = 1 << 6, MAX_CODE = 0x10ffff };
    text->size = 0;
    uint64_t length = memory_u64(heap->memory, string + OBJECT_SIZE);
    uint32_t state = memory_u32(heap->memory, string + STATE);
    size_t width = state >> 2 & 7;
    if (!object_is_live(heap, string, heap->layout.string_type) || !(state & COMPACT) ||
        length > MAX_STRING_LENGTH || (width != 1 && width != 2 && width != 4))
        return false;
    /* The header of any other string has two more fields, or three before 3.12. */
    size_t extra_fields = state & ASCII ? 0 : heap->layout.minor < PYTHON_ENTRY_FRAMES ? 3 : 2;
    uint64_t data = string + heap->layout.ascii_size + extra_fields * sizeof(uint64_t);
    uint8_t bytes[(MAX_STRING_LENGTH + 1) * sizeof(uint32_t)];
    if (!memory_read(heap->memory, data, bytes, (length + 1) * width))
        return false;
    struct cursor characters = cursor_over(bytes, (length + 1) * width);
    for (size_t i = 0; i < length; i++) {
        uint32_t code = (uint32_t)cursor_uint(&characters, width);
        if (code == 0 || code > MAX_CODE)
            return false;
        add_character(text, code);
    }
    return cursor_uint(&characters, width) == 0 && !text->failed;
}

bool object_is_string(const struct python_heap *heap, uint64_t string, const char *ascii)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return memory_u64(heap->memory, string + OBJECT_SIZE) == strlen(ascii) &&
           object_read_string(heap, string, &text) && strcmp(buffer_text(&text), ascii) == 0;
}

bool object_read_number(const struct python_heap *heap, uint64_t number, uint64_t *value)
{
    enum { DIGIT_BITS = 30, MAX_DIGITS = 2, TAG_BITS = 3 };
    uint64_t digits = memory_u64(heap->memory, number + OBJECT_SIZE);
    if (heap->layout.minor >= PYTHON_ENTRY_FRAMES)
        digits >>= TAG_BITS;
    if (digits == 0 || digits > MAX_DIGITS)
        return false;
    *value = 0;
    while (digits-- > 0)
        *value = *value << DIGIT_BITS |
                 memory_u32(heap->memory, number + OBJECT_ITEMS + digits * sizeof(uint32_t));
    return true;
}

/* The entries of a dict's keys object. Each ends with its key and its value. */
struct dict_entries {
    uint64_t address, count;
    size_t words;
};

static struct dict_entries find_entries(const struct python_heap *heap, uint64_t keys)
{
    struct memory *memory = heap->memory;
    if (heap->layout.minor < PYTHON_INLINED_CALLS) {
        enum { SLOTS = 8, COUNT = 32, INDICES = 40 };
        uint64_t slots = memory_u64(memory, keys + SLOTS);
        uint64_t index_size = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
        return (struct dict_entries){ keys + INDICES + slots * index_size,
                                      memory_u64(memory, keys + COUNT), 3 };
    }
    enum { LOG2_INDEX_BYTES = 9, KIND = 10, COUNT = 24, INDICES = 32 };
    uint64_t index_bytes = UINT64_C(1) << memory_number(memory, keys + LOG2_INDEX_BYTES, 1) % 64;
    bool has_hashes = memory_number(memory, keys + KIND, 1) == 0;
    return (struct dict_entries){ keys + INDICES + index_bytes, memory_u64(memory, keys + COUNT),
                                  has_hashes ? 3 : 2 };
}

/* If `values` is not 0, the keys are shared by a class's instances, and the values are there. */
static void read_items(const struct python_heap *heap, uint64_t keys, uint64_t values,
                       dict_items *items)
{
    enum { VALUES_HEADER_SIZE = 8 };
    items->count = 0;
    struct dict_entries entries = find_entries(heap, keys);
    if (values && heap->layout.minor >= PYTHON_DEBUG_OFFSETS) {
        uint64_t capacity = memory_number(heap->memory, values, 1);
        entries.count = MIN(entries.count, capacity);
        values += VALUES_HEADER_SIZE;
    }
    SCOPED(vec_release) u64_vec words = { 0 };
    if (entries.count > MAX_DICT_ITEMS || !vec_resize(&words, entries.count * entries.words) ||
        !memory_read(heap->memory, entries.address, words.items, words.count * sizeof(uint64_t)))
        return;
    for (size_t i = 0; i < entries.count; i++) {
        const uint64_t *pair = words.items + (i + 1) * entries.words - 2;
        struct dict_item item = { pair[0], pair[1] };
        if (values)
            item.value = memory_u64(heap->memory, values + i * sizeof(uint64_t));
        if (item.key && item.value && !vec_push(items, item))
            return;
    }
}

void dict_read(const struct python_heap *heap, uint64_t dict, dict_items *items)
{
    enum { KEYS = 32, VALUES = 40 };
    items->count = 0;
    if (object_is_live(heap, dict, heap->layout.dict_type))
        read_items(heap, memory_u64(heap->memory, dict + KEYS),
                   memory_u64(heap->memory, dict + VALUES), items);
}

static uint64_t find_item(const struct python_heap *heap, const dict_items *items, const char *key)
{
    vec_each(item, items)
        if (object_is_string(heap, item->key, key))
            return item->value;
    return 0;
}

uint64_t dict_find(const struct python_heap *heap, uint64_t dict, const char *key)
{
    SCOPED(vec_release) dict_items items = { 0 };
    dict_read(heap, dict, &items);
    return find_item(heap, &items, key);
}

/* From 3.11 on, an instance keeps bare values until something asks for its dict. Returns their
 * address, or 0. */
static uint64_t bare_values(const struct python_heap *heap, uint64_t object, uint64_t type_flags,
                            uint64_t dict)
{
    enum { VALUES_BEFORE = 32, INLINE_VALUES = 1 << 2, HEADER_SIZE = 16, IS_VALID = 3 };
    if (heap->layout.minor == PYTHON_INLINED_CALLS)
        return memory_u64(heap->memory, object - VALUES_BEFORE);
    if (heap->layout.minor == PYTHON_ENTRY_FRAMES)
        return dict & 1 ? dict + 1 : 0;
    uint64_t values = object + HEADER_SIZE;
    bool is_valid = memory_number(heap->memory, values + IS_VALID, 1) == 1;
    return !dict && type_flags & INLINE_VALUES && is_valid ? values : 0;
}

uint64_t object_attribute(const struct python_heap *heap, uint64_t object, const char *name)
{
    enum { TYPE_FLAGS = 168, TYPE_DICT_OFFSET = 288, MANAGED_DICT = 1 << 4, DICT_BEFORE = 24 };
    struct memory *memory = heap->memory;
    uint64_t type = object_type(heap, object), flags = memory_u64(memory, type + TYPE_FLAGS);
    if (heap->layout.minor < PYTHON_INLINED_CALLS || !(flags & MANAGED_DICT)) {
        uint64_t offset = memory_u64(memory, type + TYPE_DICT_OFFSET);
        return dict_find(heap, memory_u64(memory, object + offset), name);
    }
    uint64_t dict = memory_u64(memory, object - DICT_BEFORE);
    uint64_t values = bare_values(heap, object, flags, dict);
    if (!values)
        return dict_find(heap, dict, name);
    SCOPED(vec_release) dict_items items = { 0 };
    read_items(heap, memory_u64(memory, type + heap->layout.type_shared_keys), values, &items);
    return find_item(heap, &items, name);
}
