#include "core/disasm/disasm.h"

#include "core/base/cursor.h"

#include <inttypes.h>
#include <stdio.h>

static const struct decoder *decoder_for(uint32_t machine)
{
    const struct decoder *decoder = NULL;
    if (machine == MACHINE_X86_64 || machine == MACHINE_X86)
        decoder = &x86_decoder;
    else if (machine == MACHINE_AARCH64)
        decoder = &aarch64_decoder;
    return decoder && decoder->open ? decoder : NULL;
}

bool can_disassemble(uint32_t machine)
{
    return decoder_for(machine) != NULL;
}

static size_t describe_data(uint32_t machine, const uint8_t *bytes, size_t left, char *text)
{
    size_t size = machine == MACHINE_AARCH64 && left >= 4 ? 4 : 1;
    struct cursor data = cursor_over(bytes, size);
    if (text)
        snprintf(text, INSTRUCTION_TEXT_SIZE, "%s 0x%0*" PRIx64, size == 4 ? ".inst" : ".byte",
                 (int)size * 2, cursor_uint(&data, size));
    return size;
}

bool disassemble(struct listing *listing, const struct machine_code *code, enum syntax syntax)
{
    const struct decoder *decoder = decoder_for(code->machine);
    void *state = decoder ? decoder->open(code->machine, syntax) : NULL;
    char room[INSTRUCTION_TEXT_SIZE], *text = syntax == SYNTAX_NO_TEXT ? NULL : room;
    bool ok = state || !decoder;
    listing->instructions.count = listing->texts.size = 0;
    for (size_t offset = 0; ok && offset < code->size;) {
        const uint8_t *bytes = code->bytes + offset;
        size_t left = code->size - offset;
        struct listed_instruction instruction = { .address = code->address + offset,
                                                  .text = (uint32_t)listing->texts.size };
        size_t size = state ? decoder->decode(state, bytes, left, &instruction, text) : 0;
        offset += size ? size : describe_data(code->machine, bytes, left, text);
        if (text)
            buffer_add(&listing->texts, text, strlen(text) + 1);
        ok = vec_push(&listing->instructions, instruction);
    }
    if (state)
        decoder->close(state);
    return ok && !listing->texts.failed;
}

void listing_free(struct listing *listing)
{
    vec_free(&listing->instructions);
    buffer_free(&listing->texts);
}
