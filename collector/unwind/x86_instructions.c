#include "collector/unwind/instruction.h"

#include <string.h>

/* An indirect call is FF with 2 in the middle of its ModRM byte, which also determines its
 * length. */
static size_t indirect_call_length(const uint8_t *bytes, size_t size)
{
    if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2)
        return 0;
    unsigned mode = bytes[1] >> 6, base = bytes[1] & 7;
    bool indexed = mode != 3 && base == 4;
    if (indexed && size > 2)
        base = bytes[2] & 7;
    return 2 + indexed + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

bool x86_ends_with_call(const uint8_t *end, size_t size)
{
    enum { DIRECT_CALL = 0xe8, DIRECT_CALL_LENGTH = 5, MAX_CALL_LENGTH = 7 };
    for (size_t length = 2; length <= MIN(size, MAX_CALL_LENGTH); length++)
        if (indirect_call_length(end - length, length) == length)
            return true;
    return size >= DIRECT_CALL_LENGTH && end[-DIRECT_CALL_LENGTH] == DIRECT_CALL;
}

#ifdef HEARTH_HAVE_ZYDIS

#include <Zydis/Zydis.h>

static bool is_sp(ZydisRegister name)
{
    return name == ZYDIS_REGISTER_RSP || name == ZYDIS_REGISTER_ESP;
}

static bool is_fp(ZydisRegister name)
{
    return name == ZYDIS_REGISTER_RBP || name == ZYDIS_REGISTER_EBP;
}

static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

/* Returns the register of an operand such as [rsp + 16]. */
static ZydisRegister base_of(const ZydisDecodedOperand *operand)
{
    bool plain =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE;
    return plain ? operand->mem.base : ZYDIS_REGISTER_NONE;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *first)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    case ZYDIS_CATEGORY_COND_BR:
        return first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? FLOW_BRANCH : FLOW_NEXT;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return FLOW_JUMP;
        return base_of(first) == ZYDIS_REGISTER_RIP || base_of(first) == ZYDIS_REGISTER_EBX
                   ? FLOW_RETURN
                   : FLOW_UNKNOWN;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_INT3 ||
                       decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
                       decoded->mnemonic == ZYDIS_MNEMONIC_HLT
                   ? FLOW_UNKNOWN
                   : FLOW_NEXT;
    }
}

/* Returns true if the instruction is one that compilers use in prologues and epilogues. */
static bool read_frame_effect(struct instruction *out, ZydisMnemonic mnemonic,
                              const ZydisDecodedOperand *operands, int32_t word)
{
    ZydisRegister to = register_of(&operands[0]), from = register_of(&operands[1]);
    bool moves = mnemonic == ZYDIS_MNEMONIC_MOV;
    if (mnemonic == ZYDIS_MNEMONIC_LEA)
        from = base_of(&operands[1]);
    int32_t distance = mnemonic == ZYDIS_MNEMONIC_LEA ? (int32_t)operands[1].mem.disp.value : 0;
    bool copies = moves || mnemonic == ZYDIS_MNEMONIC_LEA;

    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        out->sp_change_before = -word;
        out->transfers[TRACK_FP].kind = is_fp(to) ? TRANSFER_SAVE : TRANSFER_NONE;
        out->pushes = true;
    } else if ((mnemonic == ZYDIS_MNEMONIC_POP && !is_sp(to)) || mnemonic == ZYDIS_MNEMONIC_POPFQ ||
               mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        out->sp_from_fp = mnemonic == ZYDIS_MNEMONIC_LEAVE;
        out->transfers[TRACK_FP].kind =
            out->sp_from_fp || is_fp(to) ? TRANSFER_RESTORE : TRANSFER_NONE;
        out->sp_change_after = word;
    } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) && is_sp(to) &&
               operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t amount = operands[1].imm.value.s;
        out->sp_change_before = (int32_t)(mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
    } else if (copies && is_sp(to) && (is_sp(from) || is_fp(from))) {
        out->sp_from_fp = is_fp(from);
        out->sp_change_before = distance;
    } else if (copies && is_fp(to) && is_sp(from)) {
        out->fp_from_sp = true;
        out->fp_offset = distance;
    } else if (moves && is_sp(to) && is_sp(base_of(&operands[1]))) {
        out->sp_lost = out->sp_reloaded = true;
        out->sp_slot = (int32_t)operands[1].mem.disp.value;
    } else if (moves && is_fp(to) && is_sp(base_of(&operands[1]))) {
        out->transfers[TRACK_FP].kind = TRANSFER_RESTORE;
        out->transfers[TRACK_FP].offset = (int32_t)operands[1].mem.disp.value;
    } else if (moves && is_fp(from) && is_sp(base_of(&operands[0]))) {
        out->transfers[TRACK_FP].kind = TRANSFER_SAVE;
        out->transfers[TRACK_FP].offset = (int32_t)operands[0].mem.disp.value;
    } else {
        return false;
    }
    return true;
}

static void read_store(struct instruction *out, const ZydisDecodedInstruction *decoded,
                       const ZydisDecodedOperand *operands)
{
    /* A memory fence such as `lock add [rsp], 0` leaves the word as it was. */
    if ((decoded->mnemonic == ZYDIS_MNEMONIC_ADD || decoded->mnemonic == ZYDIS_MNEMONIC_OR) &&
        operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u == 0)
        return;
    for (size_t i = 0; i < decoded->operand_count_visible; i++) {
        ZydisRegister base = base_of(&operands[i]);
        if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && (is_sp(base) || is_fp(base))) {
            out->stores = true;
            out->store_from_fp = is_fp(base);
            out->store_offset = (int32_t)operands[i].mem.disp.value;
        }
    }
}

bool decode_x86(struct instruction *instruction, const struct arch *arch, const uint8_t *bytes,
                size_t size, uint64_t address)
{
    bool wide = arch->word_size == 8;
    ZydisMachineMode mode = wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32;
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
    ZydisDecoderInit(&decoder, mode, wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
        return false;
    instruction->length = decoded.length;
    instruction->flow = flow_of(&decoded, &operands[0]);
    if (operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative)
        instruction->target = address + decoded.length + (uint64_t)operands[0].imm.value.s;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_HLT)
        instruction->trap = TRAP_HALT;
    else if (decoded.mnemonic == ZYDIS_MNEMONIC_INT3 || decoded.mnemonic == ZYDIS_MNEMONIC_UD2)
        instruction->trap = TRAP_FAULT;
    read_store(instruction, &decoded, operands);
    if (instruction->flow != FLOW_NEXT ||
        read_frame_effect(instruction, decoded.mnemonic, operands, arch->word_size))
        return true;
    instruction->is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_AND && is_sp(register_of(&operands[0])) &&
        operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && -operands[1].imm.value.u <= UINT16_MAX)
        instruction->sp_alignment = (uint16_t)-operands[1].imm.value.u;
    for (size_t i = 0; i < decoded.operand_count; i++) {
        ZydisRegister whole = ZydisRegisterGetLargestEnclosing(mode, register_of(&operands[i]));
        if (!(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        instruction->sp_lost |= is_sp(whole);
        if (is_fp(whole))
            instruction->transfers[TRACK_FP].kind = TRANSFER_OVERWRITE;
    }
    return true;
}

#else

/* Without Zydis only the usual frame-pointer prologue, returns and PLT stubs are known. */
bool decode_x86(struct instruction *instruction, const struct arch *arch, const uint8_t *bytes,
                size_t size, uint64_t address)
{
    static const struct {
        const char *start;
        struct instruction effect;
    } known[] = {
        { "\xf3\x0f\x1e\xfa", { .length = 4 } },
        { "\x55", { .length = 1, .sp_change_before = -8, .transfers = { { TRANSFER_SAVE } } } },
        { "\x48\x89\xe5", { .length = 3, .fp_from_sp = true } },
        { "\xc3", { .length = 1, .flow = FLOW_RETURN } },
        { "\xff\x25", { .length = 6, .flow = FLOW_RETURN } },
        { "\x41\xbb", { .length = 6 } },
    };
    (void)address;
    for (size_t i = 0; i < COUNT_OF(known) && arch->word_size == 8; i++) {
        if (size >= known[i].effect.length &&
            memcmp(bytes, known[i].start, strlen(known[i].start)) == 0) {
            *instruction = known[i].effect;
            return true;
        }
    }
    return false;
}

#endif
