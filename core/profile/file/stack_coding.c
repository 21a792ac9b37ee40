#include "core/profile/file/stack_coding.h"

/* A step is twice its location code, plus 1 if the caller is not the row before. */
enum { CODE_NEXT_NEW = RECENT_CALLEES, CODE_SPELLED_OUT };

bool stack_coder_prepare(struct stack_coder *coder, const struct profile *profile)
{
    return vec_resize(&coder->recent, profile->locations.count);
}

static location_id *recent_of(struct stack_coder *coder, const struct profile *profile,
                              stack_id caller)
{
    return coder->recent.items[profile->stacks.items[caller].location].locations;
}

static void remember(struct stack_coder *coder, location_id *recent, uint64_t code,
                     location_id location)
{
    for (size_t rank = MIN(code, RECENT_CALLEES - 1); rank > 0; rank--)
        recent[rank] = recent[rank - 1];
    recent[0] = location;
    coder->highest = MAX(coder->highest, location);
}

bool stacks_encode(struct stack_coder *coder, const struct profile *profile, size_t first_row,
                   size_t rows, column_sink *sink, void *context)
{
    if (!stack_coder_prepare(coder, profile))
        return false;
    SCOPED(buffer_free) struct buffer steps = { 0 }, callers = { 0 }, locations = { 0 };
    for (size_t row = first_row; row < first_row + rows; row++) {
        struct stack stack = profile->stacks.items[row];
        location_id *recent = recent_of(coder, profile, stack.caller);
        uint64_t code = 0;
        while (code < RECENT_CALLEES && recent[code] != stack.location)
            code++;
        if (code == CODE_NEXT_NEW && stack.location != coder->highest + 1) {
            code = CODE_SPELLED_OUT;
            buffer_add_varint(&locations, stack.location);
        }
        uint64_t caller = stack.caller ? stack.caller + coder->base : 0;
        bool branches = caller != row + coder->base - 1;
        if (branches)
            buffer_add_varint(&callers, caller);
        buffer_add_varint(&steps, code * 2 + branches);
        remember(coder, recent, code, stack.location);
    }
    buffer_add_varint(&steps, callers.size);
    sink(context, &steps);
    sink(context, &callers);
    sink(context, &locations);
    return true;
}

bool stacks_decode(struct stack_coder *coder, struct profile *profile, size_t rows,
                   struct cursor *in)
{
    struct cursor steps = cursor_slice(in, rows);
    struct cursor callers = cursor_slice(in, cursor_varint(in));
    size_t first_row = profile->stacks.count;
    for (size_t row = first_row; row < first_row + rows; row++) {
        uint8_t step = cursor_u8(&steps), code = step / 2;
        uint64_t caller = step & 1 ? cursor_varint(&callers) : row - 1;
        if (caller >= row || code > CODE_SPELLED_OUT)
            return false;
        location_id *recent = recent_of(coder, profile, (stack_id)caller);
        uint64_t location = code == CODE_SPELLED_OUT ? cursor_varint(in)
                            : code == CODE_NEXT_NEW  ? (uint64_t)coder->highest + 1
                                                     : recent[code];
        if (location >= profile->locations.count)
            return false;
        profile->stacks.items[row] = (struct stack){ (stack_id)caller, (location_id)location };
        remember(coder, recent, code, (location_id)location);
    }
    if (steps.overrun || callers.overrun || in->overrun)
        return false;
    profile->stacks.count += rows;
    return true;
}
