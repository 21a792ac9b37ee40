/* What disasm.c needs of each instruction set. */
#pragma once

#include "core/disasm/disasm.h"

enum { INSTRUCTION_TEXT_SIZE = 256 };

struct decoder {
    /* Gives the state for the other two, or NULL when memory runs out. */
    void *(*open)(uint32_t machine, enum syntax syntax);
    /* Fills in the instruction at `instruction->address`, and the text unless that is NULL. Gives
     * its size, or 0 if the bytes are no instruction. */
    size_t (*decode)(void *state, const uint8_t *bytes, size_t size,
                     struct listed_instruction *instruction, char *text);
    void (*close)(void *state);
};

/* Without its library, a decoder's functions are NULL. */
extern const struct decoder x86_decoder, aarch64_decoder;
