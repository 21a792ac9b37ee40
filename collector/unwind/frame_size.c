#include "collector/unwind/frame_size.h"

#include "collector/unwind/instruction.h"
#include "core/base/cursor.h"
#include "core/base/shortage.h"

#include <string.h>

enum { LARGEST_FUNCTION = 256 << 10, LARGEST_FRAME = 1 << 28, WIDEST_RANGE = 128 };

struct depth {
    enum { UNREACHED, UNFRAMED, FRAMED, VARYING } state;
    int32_t least, most;
};

/* Places are offsets from the function's entry. */
struct flow_study {
    const struct arch *arch;
    uint8_t *code;
    size_t size;
    struct depth *depths; /* before the instruction at each place, and after the last */
    u32_vec pending;
    struct depth at_tables; /* at the jumps whose targets the instructions do not tell */
    bool failed;
};

static void free_study(struct flow_study *study)
{
    free(study->code);
    free(study->depths);
    vec_free(&study->pending);
}

/* With -fstack-clash-protection, a large frame is made by a loop that touches each page. Gives the
 * length of that loop with its set-up, in GCC's form or in LLVM's; or 0. */
static uint8_t read_probe_loop(const uint8_t *bytes, size_t size, int32_t *sp_change)
{
    static const struct {
        const char *before, *after; /* the frame's size */
        uint8_t before_size, after_size;
        int sign;
    } forms[] = {
        { "\x4c\x8d\x9c\x24", "\x48\x81\xec\0\x10\0\0\x48\x83\x0c\x24\0\x4c\x39\xdc\x75\xef", 4, 17,
          1 },
        { "\x49\x89\xe3\x49\x81\xeb",
          "\x48\x81\xec\0\x10\0\0\x48\xc7\x04\x24\0\0\0\0\x4c\x39\xdc\x75\xec", 6, 20, -1 },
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

static bool decode_at(const struct flow_study *study, size_t place, struct instruction *instruction)
{
    const uint8_t *bytes = study->code + place;
    size_t size = study->size - place;
    *instruction = (struct instruction){ 0 };
    if (study->arch == &arch_aarch64)
        return decode_aarch64(instruction, bytes, size, place);
    instruction->length = read_probe_loop(bytes, size, &instruction->sp_change_before);
    return instruction->length || decode_x86(instruction, study->arch, bytes, size, place);
}

static struct depth framed(int64_t least, int64_t most)
{
    if (least < -LARGEST_FRAME || most > LARGEST_FRAME || most - least > WIDEST_RANGE)
        return (struct depth){ VARYING };
    return (struct depth){ FRAMED, (int32_t)least, (int32_t)most };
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
    return framed(depth.least - change, depth.most - change + padding);
}

static bool same_depth(struct depth a, struct depth b)
{
    return a.state == b.state && a.least == b.least && a.most == b.most;
}

/* True if that changed it. */
static bool merge(struct depth *into, struct depth other)
{
    struct depth before = *into;
    if (before.state == UNREACHED)
        *into = other;
    else if (before.state == FRAMED && other.state == FRAMED)
        *into = framed(MIN(before.least, other.least), MAX(before.most, other.most));
    else if (before.state != other.state)
        *into = (struct depth){ VARYING };
    return !same_depth(before, *into);
}

static void reach(struct flow_study *study, uint64_t place, struct depth depth)
{
    if (place <= study->size && merge(&study->depths[place], depth) && place < study->size)
        study->failed |= !vec_push(&study->pending, (uint32_t)place);
}

static void follow_from(struct flow_study *study, size_t start, struct depth depth)
{
    reach(study, start, depth);
    while (study->pending.count && !study->failed) {
        uint32_t place = study->pending.items[--study->pending.count];
        struct instruction instruction;
        if ((study->failed = !decode_at(study, place, &instruction)))
            return;
        depth = depth_after(study->depths[place], &instruction);
        enum flow flow = instruction.flow;
        if (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH)
            reach(study, place + instruction.length, depth);
        if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
            reach(study, instruction.target, depth);
        if (flow == FLOW_UNKNOWN && depth.state != UNFRAMED)
            merge(&study->at_tables, depth);
    }
}

/* Code that nothing else leads to is taken for the cases of the function's jump tables. That holds
 * only if all of those jumps are at one depth, from the cases too. */
static void follow_tables(struct flow_study *study)
{
    struct depth depth = study->at_tables;
    struct instruction instruction;
    for (size_t place = 0; place < study->size && !study->failed; place += instruction.length) {
        if ((study->failed = !decode_at(study, place, &instruction)))
            return;
        if (study->depths[place].state == UNREACHED && !instruction.is_padding)
            follow_from(study, place, depth);
    }
    study->failed |= depth.state != FRAMED || !same_depth(depth, study->at_tables);
}

struct frame_size frame_size_at(const struct code_reader *code, uint64_t entry, uint64_t end,
                                uint64_t pc)
{
    /* A 32-bit callee may pop its own arguments. */
    if (code->arch->word_size != 8 || pc < entry || pc > end || end - entry > LARGEST_FUNCTION)
        return (struct frame_size){ 0 };
    size_t size = end - entry;
    SCOPED(free_study)
    struct flow_study study = { code->arch, shortage_watch(malloc(size)), size,
                                shortage_watch(calloc(size + 1, sizeof(struct depth))) };
    if (!study.code || !study.depths || code->read(code->context, entry, study.code, size) != size)
        return (struct frame_size){ 0 };
    follow_from(&study, 0, (struct depth){ UNFRAMED });
    if (study.at_tables.state != UNREACHED)
        follow_tables(&study);
    struct depth depth = study.depths[pc - entry];
    return (struct frame_size){ !study.failed && depth.state == FRAMED && depth.least >= 0,
                                depth.least, depth.most };
}
