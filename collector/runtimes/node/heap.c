#include "collector/runtimes/node/heap.h"

#include "core/base/text.h"

enum { MAX_NAME_LENGTH = 1024, MAX_STRING_DEPTH = 64, MAX_ARRAY_BYTES = 16 << 20 };
enum { PIECE_SIZE = 32 << 10 };

/* Types from here on belong to JavaScript's objects, whose maps come and go. */
enum { FIRST_MORTAL_TYPE = 1024, MAX_CACHED_MAPS = 4096 };

static int32_t read_type(const struct v8_heap *heap, uint64_t map)
{
    uint16_t type;
    return v8_is_object(map) &&
                   memory_read(heap->context->memory, map - 1 + (uint64_t)heap->layout.map_type,
                               &type, sizeof type)
               ? type
               : V8_NO_TYPE;
}

int32_t v8_type_of_map(struct v8_heap *heap, uint64_t map)
{
    uint32_t known = map_get(&heap->type_by_map, map);
    if (known != MAP_ABSENT)
        return (int32_t)known;
    if (read_type(heap, v8_field(heap, map, 0)) != heap->layout.type.map)
        return V8_NO_TYPE;
    int32_t type = read_type(heap, map);
    if (type >= 0 && type < FIRST_MORTAL_TYPE && heap->type_by_map.count < MAX_CACHED_MAPS)
        heap->context->builder->failed |= !map_put(&heap->type_by_map, map, (uint32_t)type);
    return type;
}

int32_t v8_type(struct v8_heap *heap, uint64_t value)
{
    return v8_type_of_map(heap, v8_field(heap, value, 0));
}

bool v8_is_string(struct v8_heap *heap, uint64_t value)
{
    int32_t type = v8_type(heap, value);
    return type >= 0 && type < heap->layout.type.first_nonstring;
}

uint64_t v8_find_field(struct v8_heap *heap, uint64_t object, int32_t count, int32_t type)
{
    for (int64_t i = 1; i <= count; i++) {
        uint64_t value = v8_field(heap, object, i * V8_WORD);
        if (v8_type(heap, value) == type)
            return value;
    }
    return 0;
}

uint32_t v8_array_length(const struct v8_heap *heap, uint64_t array)
{
    uint64_t length = v8_field(heap, array, heap->layout.array_length);
    return v8_is_integer(length) ? (uint32_t)MAX(v8_integer(length), 0) : 0;
}

uint64_t v8_array_element(const struct v8_heap *heap, uint64_t array, int64_t index)
{
    if (index < 0 || index >= v8_array_length(heap, array))
        return 0;
    return v8_field(heap, array, heap->layout.array_data + index * V8_WORD);
}

bool v8_read_bytes(struct v8_heap *heap, uint64_t array, struct buffer *out)
{
    const struct v8_layout *layout = &heap->layout;
    int32_t type = v8_type(heap, array);
    if (type != layout->type.byte_array && type != layout->type.trusted_byte_array)
        return false;
    uint32_t size = v8_array_length(heap, array);
    return size <= MAX_ARRAY_BYTES &&
           memory_append(heap->context->memory, array - 1 + (uint64_t)layout->array_data, size,
                         out);
}

uint32_t v8_string_length(const struct v8_heap *heap, uint64_t string)
{
    return memory_u32(heap->context->memory, string - 1 + (uint64_t)heap->layout.string.length);
}

struct string_scan {
    struct v8_heap *heap;
    v8_text_sink *sink;
    void *context;
    uint8_t *piece; /* of PIECE_SIZE bytes */
};

static bool scan_characters(const struct string_scan *scan, uint64_t address, size_t count,
                            size_t width)
{
    uint8_t *bytes = scan->piece;
    for (size_t done = 0; done < count;) {
        size_t part = MIN(count - done, PIECE_SIZE / width);
        if (!memory_read(scan->heap->context->memory, address + done * width, bytes, part * width))
            return false;
        scan->sink(scan->context, bytes, part, width);
        done += part;
    }
    return true;
}

/* The resource is an object of the embedder's. All of Node's kinds have a pointer and then the
 * length. V8 also keeps the pointer, after the resource, unless the string is too small for it. */
static uint64_t external_characters(const struct v8_heap *heap, uint64_t string, int32_t type)
{
    enum { IS_UNCACHED = 16, RESOURCE_WORDS = 6 };
    int32_t offset = heap->layout.string.resource;
    if (!(type & IS_UNCACHED))
        return v8_field(heap, string, offset + V8_WORD);
    struct memory *memory = heap->context->memory;
    uint64_t resource = v8_field(heap, string, offset);
    for (uint64_t i = 2; i < RESOURCE_WORDS; i++)
        if (memory_u64(memory, resource + i * V8_WORD) == v8_string_length(heap, string))
            return memory_u64(memory, resource + (i - 1) * V8_WORD);
    return 0;
}

static bool scan_range(const struct string_scan *scan, uint64_t string, uint64_t start,
                       uint64_t count, unsigned depth)
{
    struct v8_heap *heap = scan->heap;
    const struct v8_layout *layout = &heap->layout;
    if (depth == MAX_STRING_DEPTH || !v8_is_string(heap, string) ||
        start + count > v8_string_length(heap, string))
        return false;
    if (count == 0)
        return true;
    int32_t type = v8_type(heap, string), form = type & layout->string.representation_mask;
    if (form == layout->string.thin)
        return scan_range(scan, v8_field(heap, string, layout->string.actual), start, count,
                          depth + 1);
    if (form == layout->string.sliced) {
        uint32_t offset = (uint32_t)v8_integer(v8_field(heap, string, layout->string.offset));
        return scan_range(scan, v8_field(heap, string, layout->string.parent), start + offset,
                          count, depth + 1);
    }
    if (form == layout->string.cons) {
        uint64_t first = v8_field(heap, string, layout->string.first);
        uint64_t split = v8_string_length(heap, first), skipped = MIN(start, split);
        uint64_t in_first = MIN(count, split - skipped);
        return scan_range(scan, first, skipped, in_first, depth + 1) &&
               scan_range(scan, v8_field(heap, string, layout->string.second), start - skipped,
                          count - in_first, depth + 1);
    }
    size_t width = type & layout->string.one_byte ? 1 : 2;
    uint64_t characters = form == layout->string.external
                              ? external_characters(heap, string, type)
                              : string - 1 + (uint64_t)layout->string.chars;
    return characters && scan_characters(scan, characters + start * width, count, width);
}

bool v8_scan_string(struct v8_heap *heap, uint64_t string, v8_text_sink *sink, void *context)
{
    uint8_t piece[PIECE_SIZE];
    struct string_scan scan = { heap, sink, context, piece };
    return scan_range(&scan, string, 0, v8_string_length(heap, string), 0);
}

struct name_text {
    uint16_t units[MAX_NAME_LENGTH];
    size_t count;
};

static void collect_units(void *context, const uint8_t *bytes, size_t count, size_t width)
{
    struct name_text *text = context;
    for (size_t i = 0; i < count && text->count < MAX_NAME_LENGTH; i++)
        text->units[text->count++] =
            width == 1 ? bytes[i] : (uint16_t)(bytes[2 * i] | bytes[2 * i + 1] << 8);
}

bool v8_read_name(struct v8_heap *heap, uint64_t string, struct buffer *out)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, SURROGATES = 0x400, REPLACEMENT = 0xfffd };
    struct name_text text = { .count = 0 };
    uint8_t piece[PIECE_SIZE];
    struct string_scan scan = { heap, collect_units, &text, piece };
    if (!scan_range(&scan, string, 0,
                    MIN(v8_string_length(heap, string), (uint32_t)MAX_NAME_LENGTH), 0))
        return false;
    for (size_t i = 0; i < text.count; i++) {
        uint32_t code = text.units[i], next = i + 1 < text.count ? text.units[i + 1] : 0;
        if (code - HIGH < SURROGATES && next - LOW < SURROGATES) {
            code = 0x10000 + (code - HIGH) * SURROGATES + (next - LOW);
            i++;
        } else if (code == 0 || code - HIGH < 2 * SURROGATES) {
            code = REPLACEMENT;
        }
        add_utf8(out, code);
    }
    return true;
}
