#include "collector/unwind/signal_frames.h"

#include <string.h>

/* Each stub calls rt_sigreturn, with the stack pointer at the kernel's signal frame. */
static const struct stub {
    const struct arch *arch;
    uint8_t code[9], code_size, system_call_offset;
    int32_t registers_offset;
    uint8_t slots[MAX_REGISTERS]; /* each register's index in the context; if empty, in order */
} stubs[] = {
    { .arch = &arch_x86_64,
      .code = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 },
      .code_size = 9,
      .system_call_offset = 7,
      .registers_offset = 40,
      .slots = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 } },
    { .arch = &arch_aarch64,
      .code = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4 },
      .code_size = 8,
      .system_call_offset = 4,
      .registers_offset = 312 },
};

static bool begins_at(const struct stub *stub, const struct code_reader *code, uint64_t address)
{
    uint8_t bytes[sizeof stub->code];
    return code->read(code->context, address, bytes, stub->code_size) == stub->code_size &&
           memcmp(bytes, stub->code, stub->code_size) == 0;
}

const struct rule *signal_frame_rule(const struct code_reader *code, uint64_t pc,
                                     struct interner *pool)
{
    const struct arch *arch = code->arch;
    for (const struct stub *stub = stubs; stub < stubs + COUNT_OF(stubs); stub++) {
        if (stub->arch != arch ||
            !(begins_at(stub, code, pc) || begins_at(stub, code, pc - stub->system_call_offset)))
            continue;
        struct rule_draft draft;
        draft_begin(&draft, RULE_EXACT, arch, arch->sp, stub->registers_offset);
        draft.flags = RULE_SIGNAL_FRAME;
        draft.return_register = arch->pc;
        for (uint8_t number = 0; number < arch->register_count; number++)
            draft_register(&draft, number, SAVED_AT_OFFSET,
                           (stub->slots[0] ? stub->slots[number] : number) * arch->word_size);
        return rule_intern(pool, arch, &draft);
    }
    return NULL;
}
