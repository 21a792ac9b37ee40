#include "collector/runtimes/jvm/scopes.h"

#include "collector/runtimes/jvm/frame_rules.h"

#include <string.h>

/* The JVM's own limit is about 15, but methods that it must inline do not count toward that. */
enum { MAX_INLINE_DEPTH = 128 };

struct scope {
    uint64_t method;
    int64_t bci;
    bool lacks_line;
};

static int64_t offset_of_record(const struct vm *vm, uint64_t record)
{
    return (int32_t)vm_read(vm, record, PC_DESC_PC);
}

/* Returns the address of the first PcDesc at or after this offset into the code, or 0. */
static uint64_t find_record(const struct vm *vm, const struct blob_layout *blob, int64_t offset)
{
    uint64_t size = vm_value(vm, PC_DESC_SIZE);
    uint64_t count = blob->pcs_end > blob->pcs ? (blob->pcs_end - blob->pcs) / size : 0, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (offset_of_record(vm, blob->pcs + middle * size) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? blob->pcs + low * size : 0;
}

/* Returns the record that the code at `pc` is likely to reach first, or 0 if it returns before any.
 * The next by address may belong to a rare path, or to the code after a loop. */
static uint64_t find_record_ahead(const struct vm *vm, const struct blob_layout *blob, uint64_t pc)
{
    enum { MAX_INSTRUCTIONS = 128 };
    /* A call's record is at its end, so one at `pc` itself has been passed. */
    uint64_t record = find_record(vm, blob, (int64_t)(pc - blob->code) + 1);
    struct instruction next;
    for (size_t i = 0; record && i < MAX_INSTRUCTIONS; i++) {
        if ((int64_t)(pc - blob->code) >= offset_of_record(vm, record) ||
            !read_instruction(vm->context, pc, &next))
            break;
        if (next.flow == FLOW_RETURN)
            return 0;
        bool is_inside = next.target >= blob->code && next.target < blob->stubs;
        bool may_jump = next.flow == FLOW_JUMP || (next.flow == FLOW_BRANCH && next.target <= pc);
        uint64_t there =
            is_inside && may_jump ? find_record(vm, blob, (int64_t)(next.target - blob->code)) : 0;
        /* A loop without a record is left. */
        bool jumps = there && (next.flow == FLOW_JUMP || there != record);
        record = jumps ? there : record;
        pc = jumps ? next.target : pc + next.length;
    }
    return record;
}

/* Fills `scopes`, innermost first. Returns their number, or 0 unless they lead to the blob's own
 * method. A scope begins with the offset of its caller's, its method's index and its bci. */
static size_t read_scopes(const struct vm *vm, const struct blob_layout *blob, uint64_t record,
                          struct scope *scopes)
{
    size_t count = 0;
    uint64_t offset = vm_read(vm, record, PC_DESC_SCOPE);
    while (offset && count < MAX_INLINE_DEPTH) {
        struct vm_stream stream = { vm, blob->scopes + offset };
        offset = vm_next_number(&stream);
        uint64_t index = vm_next_number(&stream);
        int64_t bci = (int64_t)vm_next_number(&stream) + (int32_t)vm_value(vm, ENTRY_BCI);
        if (stream.failed || index == 0)
            return 0;
        uint64_t slot = blob->metadata + (index - 1) * sizeof(uint64_t);
        scopes[count++] = (struct scope){ memory_u64(vm->context->memory, slot), bci };
    }
    return count && !offset && scopes[count - 1].method == blob->method ? count : 0;
}

/* Shortens a chain to the calls that it shares with another, and returns its new length. Where they
 * part within one method, that method stays without a line. */
static size_t keep_shared(struct scope *scopes, size_t count, const struct scope *others,
                          size_t other_count)
{
    size_t shared = 0;
    while (shared < MIN(count, other_count)) {
        struct scope *own = &scopes[count - 1 - shared];
        const struct scope *other = &others[other_count - 1 - shared];
        if (own->method != other->method)
            break;
        shared++;
        if (own->bci != other->bci) {
            own->lacks_line = true;
            break;
        }
    }
    memmove(scopes, scopes + count - shared, shared * sizeof *scopes);
    return shared;
}

struct scope_match scopes_find(struct methods *methods, const struct blob_layout *blob, uint64_t pc,
                               bool is_return_address)
{
    const struct vm *vm = methods->vm;
    int64_t offset = (int64_t)(pc - blob->code);
    uint64_t record =
        is_return_address ? find_record(vm, blob, offset) : find_record_ahead(vm, blob, pc);
    if (!record)
        return (struct scope_match){ 0 };
    struct scope_match match = { .is_exact = offset_of_record(vm, record) == offset };
    struct scope scopes[MAX_INLINE_DEPTH], earlier[MAX_INLINE_DEPTH];
    size_t count = read_scopes(vm, blob, record, scopes);
    if (is_return_address && !match.is_exact) {
        uint64_t previous = MAX(record - vm_value(vm, PC_DESC_SIZE), blob->pcs);
        count = keep_shared(scopes, count, earlier, read_scopes(vm, blob, previous, earlier));
    }
    for (size_t i = count; i-- > 0;) {
        const struct java_method *method = methods_find(methods, scopes[i].method);
        if (!method)
            return (struct scope_match){ .is_exact = match.is_exact, .is_unread = true };
        struct frame frame =
            scopes[i].lacks_line ? method->frame : method_frame(method, scopes[i].bci);
        frame.inlined_into = match.frame;
        match.frame = builder_frame(vm->context->builder, frame);
    }
    return match;
}
