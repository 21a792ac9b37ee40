#include "collector/runtimes/node/maglev.h"

#include "collector/runtimes/reader/script_frames.h"
#include "core/base/cursor.h"

/* None of this is published. It is as V8 13.6 has it, and is checked against itself. */
enum { KNOWN_VERSION = 1306, KINDS_AFTER_INTERPRETED = 2 };
enum { TRANSLATIONS_INDEX = 0, FIRST_POINT_INDEX = 12 };
enum { POINT_TRANSLATION = 1, POINT_EXIT = 2, POINT_SIZE = 3 };
enum {
    LAST_INTERPRETED_FRAME = 1,
    BEGIN = 14,
    BEGIN_WITH_FEEDBACK = 15,
    REPEAT = 44,
    OPCODES = 45
};

static const char operand_counts[OPCODES + 1] = "643321343331003311101111111111111111101111121";

enum { MAX_SAFEPOINTS = 1 << 16, MAX_STEPS = 1 << 16 };

/* Returns the index in the deoptimization data of the call's translation, or 0. Once the code is
 * marked for deoptimisation, the call returns to its exit instead. */
static int64_t find_point(struct v8_heap *heap, const struct v8_code *code, uint32_t return_offset)
{
    struct memory *memory = heap->context->memory;
    struct {
        uint32_t stack_slots, count, sizes, tagged_slots;
    } head;
    uint64_t table = code->start + code->key.size;
    if (!memory_read(memory, table, &head, sizeof head) || !(head.sizes & 1) ||
        head.count > MAX_SAFEPOINTS)
        return 0;
    size_t mask_size = head.sizes >> 1 & 7, pc_size = head.sizes >> 4 & 7;
    size_t index_size = head.sizes >> 7 & 7, rest = 1 + mask_size;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    memory_append(memory, table + sizeof head, head.count * (2 * pc_size + index_size + rest),
                  &bytes);
    for (struct cursor entries = cursor_over(bytes.data, bytes.size); cursor_left(&entries);) {
        uint64_t pc = cursor_uint(&entries, pc_size);
        int64_t index = (int64_t)cursor_uint(&entries, index_size) - 1;
        uint64_t exit = cursor_uint(&entries, pc_size) - 1;
        cursor_bytes(&entries, rest);
        if (index < 0 || (pc != return_offset && exit != return_offset))
            continue;
        int64_t point = FIRST_POINT_INDEX + index * POINT_SIZE;
        uint64_t listed = v8_array_element(heap, code->key.data, point + POINT_EXIT);
        return (uint64_t)v8_integer(listed) == exit ? point + POINT_TRANSLATION : 0;
    }
    return 0;
}

/* For a frame, the first two operands are its offset in the bytecode and its function. */
struct step {
    uint8_t opcode;
    uint64_t operands[2];
};

typedef VEC(struct step) step_vec;

static int32_t as_signed(uint64_t operand)
{
    int32_t size = (int32_t)(operand >> 1 & INT32_MAX);
    return operand & 1 ? -size : size;
}

static struct step read_step(struct cursor *bytes)
{
    struct step step = { cursor_u8(bytes) };
    if (step.opcode >= OPCODES)
        return (struct step){ REPEAT, { (uint64_t)step.opcode - OPCODES } };
    for (int i = 0; i < operand_counts[step.opcode] - '0'; i++) {
        uint64_t operand = cursor_varint(bytes);
        if (i < (int)COUNT_OF(step.operands))
            step.operands[i] = operand;
    }
    return step;
}

static bool is_begin(struct step step)
{
    return step.opcode == BEGIN || step.opcode == BEGIN_WITH_FEEDBACK;
}

/* A translation may repeat steps from the same places in an earlier one, which itself repeats none.
 * Its first step says how far back that one is. */
static bool read_translation(const struct buffer *all, uint64_t start, bool may_repeat,
                             step_vec *steps)
{
    struct cursor bytes = cursor_over(all->data, all->size);
    cursor_seek(&bytes, start);
    struct step begin = read_step(&bytes);
    uint64_t distance = begin.operands[0];
    SCOPED(vec_release) step_vec earlier = { 0 };
    if (!is_begin(begin) ||
        (distance && !(may_repeat && read_translation(all, start - distance, false, &earlier))))
        return false;
    while (cursor_left(&bytes) && steps->count < MAX_STEPS) {
        struct step step = read_step(&bytes);
        if (is_begin(step))
            break;
        for (uint64_t left = step.opcode == REPEAT ? step.operands[0] : 0; left; left--) {
            size_t place = steps->count;
            if (place >= earlier.count || !vec_push(steps, earlier.items[place]))
                return false;
        }
        if (step.opcode != REPEAT && !vec_push(steps, step))
            return false;
    }
    return !bytes.overrun;
}

static location_id read_call(struct v8_codes *codes, const struct v8_code *code,
                             uint32_t return_offset)
{
    struct v8_heap *heap = codes->heap;
    struct reader_context *context = heap->context;
    uint64_t data = code->key.data;
    int64_t point = find_point(heap, code, return_offset);
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(vec_release) step_vec steps = { 0 };
    if (!point || !v8_read_bytes(heap, v8_array_element(heap, data, TRANSLATIONS_INDEX), &bytes) ||
        !read_translation(&bytes, (uint64_t)v8_integer(v8_array_element(heap, data, point)), true,
                          &steps))
        return 0;
    uint64_t literals = v8_array_element(heap, data, heap->layout.deopt.literals);
    frame_id caller = 0;
    vec_each(step, &steps) {
        if (step->opcode > LAST_INTERPRETED_FRAME)
            continue;
        uint64_t shared = v8_unwrap_function(
            heap, v8_array_element(heap, literals, as_signed(step->operands[1])));
        uint64_t bytecode = v8_function_bytecode(heap, shared);
        struct v8_code *inner = v8_read_bytecode(codes, bytecode, shared, 0);
        if (!inner || (!caller && shared != code->function.key.shared))
            return 0;
        location_id location = v8_lines_location(&inner->lines, context, &inner->function,
                                                 as_signed(step->operands[0]));
        const struct profile *profile = context->builder->profile;
        struct frame frame = profile->frames.items[profile->locations.items[location].frame];
        frame.inlined_into = caller;
        caller = builder_frame(context->builder, frame);
    }
    return caller ? script_location(context, caller) : 0;
}

location_id v8_maglev_call(struct v8_codes *codes, struct v8_code *code, uint32_t return_offset)
{
    const struct v8_layout *layout = &codes->heap->layout;
    if (layout->version != KNOWN_VERSION || code->lines.rows.count ||
        code->key.kind != layout->first_script_kind + KINDS_AFTER_INTERPRETED)
        return 0;
    location_id location = map_get(&code->call_by_offset, return_offset);
    if (location == MAP_ABSENT) {
        location = read_call(codes, code, return_offset);
        codes->heap->context->builder->failed |=
            !map_put(&code->call_by_offset, return_offset, location);
    }
    return location;
}
