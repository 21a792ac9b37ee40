#include "collector/unwind/instruction.h"

#include "core/base/cursor.h"

enum { IP0 = 16, IP1 = 17, FP = 29, LINK = 30, SP = 31 };

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1u << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    uint32_t sign = 1u << (width - 1);
    return (int32_t)(field(word, lowest, width) ^ sign) - (int32_t)sign;
}

static bool read_flow(struct instruction *out, uint32_t word, uint64_t address)
{
    int64_t distance = 0;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        distance = signed_field(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        out->flow = FLOW_BRANCH; /* b.cond, cbz, cbnz */
        distance = signed_field(word, 5, 19);
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        out->flow = FLOW_BRANCH;
        distance = signed_field(word, 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, and their signed forms */
        uint32_t kind = field(word, 21, 3), through = field(word, 5, 5);
        bool leaves = kind == 2 || (kind == 0 && (through == IP0 || through == IP1));
        out->flow = kind == 1 ? FLOW_CALL : leaves ? FLOW_RETURN : FLOW_UNKNOWN;
    } else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { /* brk, udf */
        out->flow = FLOW_UNKNOWN;
        out->trap = TRAP_FAULT;
    } else {
        return false;
    }
    out->target = address + (uint64_t)(distance * 4);
    return true;
}

static void transfer(struct instruction *out, uint32_t number, enum transfer kind, int32_t offset)
{
    if (number != FP && number != LINK)
        return;
    out->transfers[number == FP ? TRACK_FP : TRACK_LINK].kind = kind;
    out->transfers[number == FP ? TRACK_FP : TRACK_LINK].offset = offset;
}

static void read_load_or_store(struct instruction *out, uint32_t word)
{
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = field(word, 26, 1);
    bool is_scaled = (word & 0x3b000000) == 0x39000000,
         is_indexed = (word & 0x3b200000) == 0x38000000;
    bool loads = is_pair || is_vector ? field(word, 22, 1) : field(word, 22, 2);
    uint32_t size = field(word, 30, 2), mode = is_pair      ? field(word, 23, 2)
                                               : is_indexed ? field(word, 10, 2)
                                                            : 0;
    int32_t offset = is_pair ? signed_field(word, 15, 7) * (is_vector ? 4 << size : 4 << size / 2)
                     : is_scaled ? (int32_t)(field(word, 10, 12) << size)
                                 : signed_field(word, 12, 9);
    bool on_stack = field(word, 5, 5) == SP && (is_pair || is_scaled || is_indexed);
    if (on_stack && (mode == PRE_INDEX || mode == POST_INDEX)) {
        *(mode == PRE_INDEX ? &out->sp_change_before : &out->sp_change_after) = offset;
        offset = 0;
    }
    if (is_vector || (!on_stack && !loads))
        return;
    enum transfer kind = !on_stack ? TRANSFER_OVERWRITE : loads ? TRANSFER_RESTORE : TRANSFER_SAVE;
    transfer(out, field(word, 0, 5), kind, offset);
    if (is_pair)
        transfer(out, field(word, 10, 5), kind, offset + 8);
}

static void read_arithmetic(struct instruction *out, uint32_t word)
{
    uint32_t to = field(word, 0, 5), from = field(word, 5, 5);
    bool adds_constant = (word & 0xbf800000) == 0x91000000; /* 64-bit add or sub, without flags */
    int32_t amount = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
    amount = field(word, 30, 1) ? -amount : amount;
    if (adds_constant && to == SP && (from == SP || from == FP)) {
        out->sp_from_fp = from == FP;
        out->sp_change_before = amount;
    } else if (adds_constant && to == FP && from == SP) {
        out->fp_from_sp = true;
        out->fp_offset = amount;
    } else if (to == SP) {
        /* Elsewhere 31 is the zero register. */
        bool adds_register = (word & 0x3fe00000) == 0x0b200000,
             masks = (word & 0x7f800000) == 0x12000000;
        out->sp_lost = adds_constant || adds_register || masks;
    } else {
        transfer(out, to, TRANSFER_OVERWRITE, 0);
    }
}

bool decode_aarch64(struct instruction *instruction, const uint8_t *bytes, size_t size,
                    uint64_t address)
{
    struct cursor in = cursor_over(bytes, size);
    uint32_t word = cursor_u32(&in);
    instruction->length = sizeof word;
    instruction->is_padding = word == 0xd503201f;
    if (read_flow(instruction, word, address))
        return !in.overrun;
    if ((word & 0x0a000000) == 0x08000000)
        read_load_or_store(instruction, word);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        read_arithmetic(instruction, word);
    return true;
}
