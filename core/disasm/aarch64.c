#include "core/disasm/decoder.h"

#ifdef HEARTH_HAVE_CAPSTONE

#include "core/base/cursor.h"

#include <capstone/capstone.h>
#include <stdio.h>

struct aarch64_state {
    csh handle;
    cs_insn *decoded;
};

static void close_aarch64(void *opened)
{
    struct aarch64_state *state = opened;
    if (state->decoded)
        cs_free(state->decoded, 1);
    cs_close(&state->handle);
    free(state);
}

static void *open_aarch64(uint32_t machine, enum syntax syntax)
{
    (void)machine, (void)syntax;
    struct aarch64_state *state = calloc(1, sizeof *state);
    if (!state || (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &state->handle) == CS_ERR_OK &&
                   (state->decoded = cs_malloc(state->handle))))
        return state;
    close_aarch64(state);
    return NULL;
}

/* Each form has a signed count of words at a fixed place, or else takes a register. */
static void find_branch(uint32_t word, struct listed_instruction *out)
{
    static const struct {
        uint32_t mask, value;
        unsigned shift, bits;
        enum branch branch;
    } forms[] = {
        { 0xfc000000, 0x94000000, 0, 26, BRANCH_CALL }, /* bl */
        { 0xfc000000, 0x14000000, 0, 26, BRANCH_JUMP }, /* b */
        { 0xff000000, 0x54000000, 5, 19, BRANCH_JUMP }, /* b.cond */
        { 0x7e000000, 0x34000000, 5, 19, BRANCH_JUMP }, /* cbz, cbnz */
        { 0x7e000000, 0x36000000, 5, 14, BRANCH_JUMP }, /* tbz, tbnz */
        { 0xfeff0000, 0xd63f0000, 0, 0, BRANCH_CALL },  /* blr, also authenticated */
        { 0xfeff0000, 0xd61f0000, 0, 0, BRANCH_JUMP },  /* br */
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if ((word & forms[i].mask) != forms[i].value)
            continue;
        out->branch = forms[i].branch;
        if (forms[i].bits) {
            uint64_t sign = UINT64_C(1) << (forms[i].bits - 1);
            uint64_t words = word >> forms[i].shift & (sign * 2 - 1);
            out->target = out->address + ((words ^ sign) - sign) * 4;
        }
    }
}

static size_t decode_aarch64(void *opened, const uint8_t *bytes, size_t size,
                             struct listed_instruction *instruction, char *text)
{
    const struct aarch64_state *state = opened;
    struct cursor code = cursor_over(bytes, size);
    uint64_t address = instruction->address;
    find_branch(cursor_u32(&code), instruction);
    if (code.overrun ||
        (text && !cs_disasm_iter(state->handle, &bytes, &size, &address, state->decoded)))
        return 0;
    if (text)
        snprintf(text, INSTRUCTION_TEXT_SIZE, "%s%s%s", state->decoded->mnemonic,
                 state->decoded->op_str[0] ? " " : "", state->decoded->op_str);
    return code.pos;
}

const struct decoder aarch64_decoder = { open_aarch64, decode_aarch64, close_aarch64 };

#else

const struct decoder aarch64_decoder = { NULL };

#endif
