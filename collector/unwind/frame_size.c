#include "collector/unwind/frame_size.h"

#include "collector/unwind/instruction.h"
#include "core/base/cursor.h"
#include "core/base/oom.h"

#include <string.h>

enum { MAX_FUNCTION_SIZE = 256 << 10, MAX_FRAME_SIZE = 1 << 28, MAX_RANGE = 128 };

struct depth {
    enum { UNREACHED, UNFRAMED, FRAMED, VARYING } state;
    int32_t min, max;
};

/* A data-flow analysis of one function. Offsets are from its entry. */
struct flow_analysis {
    const struct arch *arch;
    uint8_t *code;
    size_t size;
    struct depth *depths; /* before the instruction at each offset, and after the last */
    u32_vec pending;
    struct depth at_tables; /* at the indirect jumps */
    bool failed;
};

static void free_analysis(struct flow_analysis *analysis)
{
    free(analysis->code);
    free(analysis->depths);
    vec_free(&analysis->pending);
}

/* With -fstack-clash-protection, a loop that touches each page allocates a large frame. Returns the
 * length of that loop and its set-up, in GCC's form or in LLVM's, or else 0. */
static uint8_t read_probe_loop(const uint8_t *bytes, size_t size, int32_t *sp_change)
{
    static const struct {
        const char *before, *after; /* the code before and after the frame's size */
        uint8_t before_size, after_size;
        int sign;
    } forms[] = {
        { .before = "\x4c\x8d\x9c\x24",
          .before_size = 4,
          .after = "\x48\x81\xec\0\x10\0\0\x48\x83\x0c\x24\0\x4c\x39\xdc\x75\xef",
          .after_size = 17,
          .sign = 1 },
        { .before = "\x49\x89\xe3\x49\x81\xeb",
          .before_size = 6,
          .after = "\x48\x81\xec\0\x10\0\0\x48\xc7\x04\x24\0\0\0\0\x4c\x39\xdc\x75\xec",
          .after_size = 20,
          .sign = -1 },
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct cursor in = cursor_over(bytes, size);
        cursor_seek(&in, forms[i].before_size);
        int64_t amount = (int32_t)cursor_u32(&in);
        if (in.overrun || cursor_left(&in) < forms[i].after_size ||
            memcmp(bytes, forms[i].before, forms[i].before_size) != 0 ||
            memcmp(bytes + in.pos, forms[i].after, forms[i].after_size) != 0)
            continue;
        *sp_change = (int32_t)(amount * forms[i].sign);
        return (uint8_t)(in.pos + forms[i].after_size);
    }
    return 0;
}

static bool decode_at(const struct flow_analysis *analysis, size_t offset,
                      struct instruction *instruction)
{
    const uint8_t *bytes = analysis->code + offset;
    size_t size = analysis->size - offset;
    *instruction = (struct instruction){ 0 };
    if (analysis->arch == &arch_aarch64)
        return decode_aarch64(instruction, bytes, size, offset);
    instruction->length = read_probe_loop(bytes, size, &instruction->sp_change_before);
    return instruction->length || decode_x86(instruction, analysis->arch, bytes, size, offset);
}

static struct depth framed(int64_t min, int64_t max)
{
    if (min < -MAX_FRAME_SIZE || max > MAX_FRAME_SIZE || max - min > MAX_RANGE)
        return (struct depth){ VARYING };
    return (struct depth){ FRAMED, (int32_t)min, (int32_t)max };
}

static struct depth depth_after(struct depth depth, const struct instruction *instruction)
{
    if (instruction->fp_from_sp)
        return framed(instruction->fp_offset, instruction->fp_offset);
    enum transfer transfer = instruction->transfers[TRACK_FP].kind;
    if (depth.state == UNFRAMED || transfer == TRANSFER_RESTORE || transfer == TRANSFER_OVERWRITE)
        return (struct depth){ UNFRAMED };
    if (instruction->sp_from_fp)
        depth = framed(0, 0);
    if (depth.state == VARYING || (instruction->sp_lost && !instruction->sp_alignment))
        return (struct depth){ VARYING };
    int64_t change = (int64_t)instruction->sp_change_before + instruction->sp_change_after;
    int64_t padding = instruction->sp_alignment ? instruction->sp_alignment - 1 : 0;
    return framed(depth.min - change, depth.max - change + padding);
}

static bool same_depth(struct depth a, struct depth b)
{
    return a.state == b.state && a.min == b.min && a.max == b.max;
}

/* Returns whether `into` changed. */
static bool merge(struct depth *into, struct depth other)
{
    struct depth before = *into;
    if (before.state == UNREACHED)
        *into = other;
    else if (before.state == FRAMED && other.state == FRAMED)
        *into = framed(MIN(before.min, other.min), MAX(before.max, other.max));
    else if (before.state != other.state)
        *into = (struct depth){ VARYING };
    return !same_depth(before, *into);
}

static void reach(struct flow_analysis *analysis, uint64_t offset, struct depth depth)
{
    if (offset <= analysis->size && merge(&analysis->depths[offset], depth) &&
        offset < analysis->size)
        analysis->failed |= !vec_push(&analysis->pending, (uint32_t)offset);
}

static void follow_from(struct flow_analysis *analysis, size_t start, struct depth depth)
{
    reach(analysis, start, depth);
    while (analysis->pending.count && !analysis->failed) {
        uint32_t offset = analysis->pending.items[--analysis->pending.count];
        struct instruction instruction;
        analysis->failed = !decode_at(analysis, offset, &instruction);
        if (analysis->failed)
            return;
        depth = depth_after(analysis->depths[offset], &instruction);
        enum flow flow = instruction.flow;
        if (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH)
            reach(analysis, offset + instruction.length, depth);
        if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
            reach(analysis, instruction.target, depth);
        if (flow == FLOW_UNKNOWN && depth.state != UNFRAMED)
            merge(&analysis->at_tables, depth);
    }
}

/* Code that is otherwise unreachable is assumed to be the cases of the function's jump tables. That
 * is valid only if all indirect jumps, including those in the cases, are at the same depth. */
static void follow_tables(struct flow_analysis *analysis)
{
    struct depth depth = analysis->at_tables;
    struct instruction instruction;
    for (size_t offset = 0; offset < analysis->size && !analysis->failed;
         offset += instruction.length) {
        analysis->failed = !decode_at(analysis, offset, &instruction);
        if (analysis->failed)
            return;
        if (analysis->depths[offset].state == UNREACHED && !instruction.is_padding)
            follow_from(analysis, offset, depth);
    }
    analysis->failed |= depth.state != FRAMED || !same_depth(depth, analysis->at_tables);
}

struct frame_size frame_size_at(const struct code_reader *code, uint64_t entry, uint64_t end,
                                uint64_t pc)
{
    /* A 32-bit callee may pop its own arguments. */
    if (code->arch->word_size != 8 || pc < entry || pc > end || end - entry > MAX_FUNCTION_SIZE)
        return (struct frame_size){ 0 };
    size_t size = end - entry;
    SCOPED(free_analysis)
    struct flow_analysis analysis = { .arch = code->arch,
                                      .code = oom_check(malloc(size)),
                                      .size = size,
                                      .depths = oom_check(calloc(size + 1, sizeof(struct depth))) };
    if (!analysis.code || !analysis.depths ||
        code->read(code->context, entry, analysis.code, size) != size)
        return (struct frame_size){ 0 };
    follow_from(&analysis, 0, (struct depth){ UNFRAMED });
    if (analysis.at_tables.state != UNREACHED)
        follow_tables(&analysis);
    struct depth depth = analysis.depths[pc - entry];
    return (struct frame_size){ !analysis.failed && depth.state == FRAMED && depth.min >= 0,
                                depth.min, depth.max };
}
