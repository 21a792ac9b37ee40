/* Machine code to instructions. It needs Zydis for x86 and Capstone for AArch64, either of which
 * the build may lack. */
#pragma once

#include "core/base/buffer.h"
#include "core/disasm/decoder.h"

struct machine_code {
    uint32_t machine; /* enum code_machine */
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* Zero-initialised means empty. The instructions cover every byte, in order. */
struct listing {
    VEC(struct listed_instruction) instructions;
    struct buffer texts;
};

bool can_disassemble(uint32_t machine);
/* Replaces the listing. Bytes that are no instruction, and all bytes of a machine that cannot be
 * disassembled, become instructions of the least size. False when memory runs out. */
bool disassemble(struct listing *listing, const struct machine_code *code, enum syntax syntax)
    MUST_CHECK;
void listing_free(struct listing *listing);

static inline const char *listing_text(const struct listing *listing,
                                       const struct listed_instruction *instruction)
{
    return (const char *)listing->texts.data + instruction->text;
}

static inline struct machine_code machine_code_of(const struct profile *profile,
                                                  const struct code *row)
{
    return (struct machine_code){ row->machine, row->address,
                                  (const uint8_t *)profile_string(profile, row->bytes),
                                  profile_string_size(profile, row->bytes) };
}
