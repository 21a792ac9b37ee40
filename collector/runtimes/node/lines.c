#include "collector/runtimes/node/lines.h"

#include "collector/runtimes/reader/script_frames.h"
#include "core/base/cursor.h"

enum { MAX_INLININGS = 1024 };

/* V8's SourcePosition, unpacked. A position that is not known is UINT32_MAX. */
struct position {
    uint32_t in_script, inlining;
};

static struct position unpack(uint64_t bits)
{
    enum { IS_EXTERNAL = 1, OFFSET_BITS = 30, INLINING_BITS = 16 };
    uint32_t offset = (uint32_t)(bits >> 1) & ((1u << OFFSET_BITS) - 1);
    return (struct position){ bits & IS_EXTERNAL ? UINT32_MAX : offset - 1,
                              (uint32_t)(bits >> (1 + OFFSET_BITS)) & ((1u << INLINING_BITS) - 1) };
}

static uint64_t signed_varint(struct cursor *table)
{
    uint64_t zigzag = cursor_varint(table);
    return zigzag >> 1 ^ -(zigzag & 1);
}

static uint32_t line_at(const struct v8_lines *lines, const struct v8_line_reader *reader,
                        const struct v8_function *outermost, struct position position)
{
    const struct v8_function *function =
        position.inlining ? &lines->inlinings.items[position.inlining - 1].function : outermost;
    return function->key.shared ? v8_function_line(reader->functions, function, position.in_script)
                                : 0;
}

/* Each entry has two differences from the last: in offset, with flags in its lowest bits, and in
 * position. */
static void read_rows(struct v8_lines *lines, struct v8_line_reader *reader,
                      const struct v8_function *function, const struct buffer *bytes)
{
    struct cursor table = cursor_over(bytes->data, bytes->size);
    uint64_t offset = 0, bits = 0;
    while (cursor_left(&table)) {
        offset += (uint32_t)(cursor_varint(&table) >> reader->flag_bits);
        bits += signed_varint(&table);
        struct position position = unpack(bits);
        if (table.overrun || position.inlining > lines->inlinings.count) {
            vec_free(&lines->rows);
            return;
        }
        struct v8_line row = { offset, line_at(lines, reader, function, position),
                               position.inlining };
        if (lines->rows.count && vec_last(&lines->rows).line == row.line &&
            vec_last(&lines->rows).inlining == row.inlining)
            continue;
        if (!vec_push(&lines->rows, row)) {
            reader->heap->context->builder->failed = true;
            return;
        }
    }
}

/* The number of flags is not published. But a bytecode table opens with an entry for the start of
 * the function, whose difference in offset is zero, and whose highest flag alone is set. */
static bool read_bytecode_table(struct v8_line_reader *reader, const struct v8_function *function,
                                uint64_t bytecode, struct buffer *bytes)
{
    struct v8_heap *heap = reader->heap;
    if (!v8_read_bytes(heap, v8_field(heap, bytecode, heap->layout.bytecode_positions), bytes))
        return false;
    struct cursor table = cursor_over(bytes->data, bytes->size);
    uint64_t flags = cursor_varint(&table);
    if (!reader->flag_bits && (flags == 1 || flags == 2) &&
        unpack(signed_varint(&table)).in_script == function->start)
        reader->flag_bits = (unsigned)flags;
    return reader->flag_bits != 0;
}

void v8_lines_of_bytecode(struct v8_lines *lines, struct v8_line_reader *reader,
                          const struct v8_function *function, uint64_t bytecode)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (read_bytecode_table(reader, function, bytecode, &bytes))
        read_rows(lines, reader, function, &bytes);
}

uint64_t v8_unwrap_function(struct v8_heap *heap, uint64_t value)
{
    enum { WEAK_BIT = 2 };
    value &= ~(uint64_t)WEAK_BIT;
    int32_t type = heap->layout.type.shared;
    return v8_type(heap, value) == type ? value : v8_find_field(heap, value, 1, type);
}

/* A caller always precedes the functions that were inlined into it. */
static bool read_inlinings(struct v8_lines *lines, struct v8_line_reader *reader,
                           const struct v8_function *outermost, uint64_t deopt_data)
{
    struct entry {
        uint64_t call;
        int32_t literal; /* -1 for the outermost function */
    } entry;
    struct v8_heap *heap = reader->heap;
    uint64_t literals = v8_array_element(heap, deopt_data, heap->layout.deopt.literals);
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (!v8_read_bytes(heap, v8_array_element(heap, deopt_data, heap->layout.deopt.inlinings),
                       &bytes) ||
        bytes.size % sizeof entry || bytes.size / sizeof entry > MAX_INLININGS)
        return false;
    for (size_t i = 0; i < bytes.size / sizeof entry; i++) {
        memcpy(&entry, bytes.data + i * sizeof entry, sizeof entry);
        struct position call = unpack(entry.call);
        if (call.inlining > i)
            return false;
        struct v8_inlining inlining = { *outermost, line_at(lines, reader, outermost, call),
                                        call.inlining };
        uint64_t shared = v8_unwrap_function(heap, v8_array_element(heap, literals, entry.literal));
        if (entry.literal != -1 &&
            !v8_function_read(reader->functions, heap, shared, &inlining.function))
            inlining.function = (struct v8_function){ 0 };
        if (!vec_push(&lines->inlinings, inlining)) {
            heap->context->builder->failed = true;
            return false;
        }
    }
    return true;
}

void v8_lines_of_optimised(struct v8_lines *lines, struct v8_line_reader *reader,
                           const struct v8_function *function, uint64_t table, uint64_t deopt_data)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (!reader->flag_bits &&
        !read_bytecode_table(reader, function,
                             v8_function_bytecode(reader->heap, function->key.shared), &bytes))
        return;
    bytes.size = 0;
    if (read_inlinings(lines, reader, function, deopt_data) &&
        v8_read_bytes(reader->heap, table, &bytes))
        read_rows(lines, reader, function, &bytes);
}

void v8_lines_free(struct v8_lines *lines)
{
    vec_free(&lines->rows);
    vec_free(&lines->inlinings);
}

static frame_id frame_at(const struct v8_lines *lines, struct reader_context *context,
                         const struct v8_function *outermost, uint32_t inlining, uint32_t line)
{
    struct frame frame = outermost->frame;
    if (inlining) {
        const struct v8_inlining *inlined = &lines->inlinings.items[inlining - 1];
        frame = inlined->function.frame;
        if (!inlined->function.key.shared) {
            location_id unnamed = unnamed_script_location(context);
            frame.function = profile_physical_function(context->builder->profile, unnamed);
        }
        frame.inlined_into =
            frame_at(lines, context, outermost, inlined->caller, inlined->call_line);
    }
    frame.line = line;
    return builder_frame(context->builder, frame);
}

location_id v8_lines_location(struct v8_lines *lines, struct reader_context *context,
                              const struct v8_function *function, int64_t offset)
{
    bool is_known = offset == V8_ENTRY_OFFSET || (offset >= 0 && lines->rows.count);
    size_t rows_before =
        offset >= 0 ? vec_upper_bound(&lines->rows, offset, (uint64_t)offset + 1) : 0;
    location_id *location = is_known ? &lines->entry : &lines->unknown;
    uint32_t line = is_known ? function->frame.declaration_line : 0, inlining = 0;
    if (rows_before) {
        struct v8_line *row = &lines->rows.items[rows_before - 1];
        location = &row->location;
        line = row->line;
        inlining = row->inlining;
    }
    if (!*location)
        *location = script_location(context, frame_at(lines, context, function, inlining, line));
    return *location;
}
