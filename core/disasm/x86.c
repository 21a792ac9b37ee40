#include "core/disasm/decoder.h"

#ifdef HEARTH_HAVE_ZYDIS

#include <Zydis/Zydis.h>
#include <string.h>

struct x86_state {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
};

static void *open_x86(uint32_t machine, enum syntax syntax)
{
    static const ZydisFormatterProperty turned_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING,
    };
    struct x86_state *state = malloc(sizeof *state);
    if (!state)
        return NULL;
    bool is_64 = machine == MACHINE_X86_64;
    ZydisDecoderInit(&state->decoder,
                     is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecoderEnableMode(&state->decoder, ZYDIS_DECODER_MODE_MINIMAL, syntax == SYNTAX_NO_TEXT);
    ZydisFormatterInit(&state->formatter, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL
                                                                 : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(turned_off); i++)
        ZydisFormatterSetProperty(&state->formatter, turned_off[i], 0);
    ZydisFormatterSetProperty(&state->formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, 1);
    return state;
}

/* From the raw fields, since decoding the operands takes several times as long. */
static void find_branch(const ZydisDecodedInstruction *decoded, struct listed_instruction *out)
{
    uint64_t next = out->address + decoded->length;
    bool is_indirect = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode == 0xff &&
                       decoded->raw.modrm.reg >= 2 && decoded->raw.modrm.reg <= 5;
    if (!is_indirect && !decoded->raw.imm[0].is_relative)
        return;
    out->branch = decoded->mnemonic == ZYDIS_MNEMONIC_CALL ? BRANCH_CALL : BRANCH_JUMP;
    out->target_is_slot = is_indirect && decoded->machine_mode == ZYDIS_MACHINE_MODE_LONG_64 &&
                          decoded->raw.modrm.mod == 0 && decoded->raw.modrm.rm == 5;
    if (out->target_is_slot)
        out->target = next + (uint64_t)decoded->raw.disp.value;
    else if (!is_indirect)
        out->target = next + (uint64_t)decoded->raw.imm[0].value.s;
}

/* Zydis 4.0 gives vector instructions a size suffix, as in vmovsdq, and indirect branches no star.
 */
static void mend_att(char *text, const ZydisDecodedInstruction *decoded, bool is_indirect)
{
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    char *end = strstr(text, name), *operands = end ? strchr(end, ' ') : NULL;
    if (!operands)
        return;
    end += strlen(name);
    size_t rest = strlen(operands) + 1;
    if (strstr(operands, "mm") && strncmp(name, "cvt", 3) != 0 && strncmp(name, "vcvt", 4) != 0) {
        memmove(end, operands, rest);
    } else if (is_indirect && operands[1] != '*' && strlen(text) + 1 < INSTRUCTION_TEXT_SIZE) {
        memmove(operands + 2, operands + 1, rest - 1);
        operands[1] = '*';
    }
}

/* Conditions get the names that compilers, objdump and gdb give them, as jg for Zydis's jnle. */
static void rename_condition(char *text, const ZydisDecodedInstruction *decoded)
{
    static const char *const stems[] = { "j", "set", "cmov" };
    static const struct {
        const char *zydis, *usual; /* never the longer */
    } conditions[] = { { "z", "e" },   { "nz", "ne" }, { "nb", "ae" },
                       { "nbe", "a" }, { "nl", "ge" }, { "nle", "g" } };
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    char *written = strstr(text, name);
    for (size_t s = 0; written && s < COUNT_OF(stems); s++) {
        size_t stem = strlen(stems[s]);
        for (size_t c = 0; strncmp(name, stems[s], stem) == 0 && c < COUNT_OF(conditions); c++) {
            if (strcmp(name + stem, conditions[c].zydis) != 0)
                continue;
            const char *rest = written + strlen(name), *usual = conditions[c].usual;
            memmove(mempcpy(written + stem, usual, strlen(usual)), rest, strlen(rest) + 1);
        }
    }
}

static size_t decode_x86(void *opened, const uint8_t *bytes, size_t size,
                         struct listed_instruction *instruction, char *text)
{
    const struct x86_state *state = opened;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            text ? ZydisDecoderDecodeFull(&state->decoder, bytes, size, &decoded, operands)
                 : ZydisDecoderDecodeInstruction(&state->decoder, NULL, bytes, size, &decoded)))
        return 0;
    if (text && !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
                    &state->formatter, &decoded, operands, decoded.operand_count_visible, text,
                    INSTRUCTION_TEXT_SIZE, instruction->address, NULL)))
        return 0;
    find_branch(&decoded, instruction);
    if (text && state->formatter.style == ZYDIS_FORMATTER_STYLE_ATT)
        mend_att(text, &decoded,
                 instruction->branch && (instruction->target_is_slot || !instruction->target));
    if (text)
        rename_condition(text, &decoded);
    return decoded.length;
}

const struct decoder x86_decoder = { open_x86, decode_x86, free };

#else

const struct decoder x86_decoder = { NULL };

#endif
