/* What disasm.c needs of each instruction set. */
#pragma once

#include "core/profile/profile.h"

enum branch { BRANCH_NONE, BRANCH_CALL, BRANCH_JUMP };

struct listed_instruction {
    uint64_t address;
    uint64_t target;     /* of a branch; 0 if it is only known when it runs */
    bool target_is_slot; /* the target is where the real one is read from */
    enum branch branch;
    uint32_t text; /* an offset in the listing's `texts` */
};

enum syntax { SYNTAX_ATT, SYNTAX_INTEL, SYNTAX_NO_TEXT }; /* AArch64 has one for the first two */

enum { INSTRUCTION_TEXT_SIZE = 256 };

struct decoder {
    /* Returns the state for the other two, or NULL when memory runs out. */
    void *(*open)(uint32_t machine, enum syntax syntax);
    /* Fills in the instruction at `instruction->address`, and the text unless that is NULL. Returns
     * its size, or 0 if the bytes are no instruction. */
    size_t (*decode)(void *state, const uint8_t *bytes, size_t size,
                     struct listed_instruction *instruction, char *text);
    void (*close)(void *state);
};

/* Without its library, a decoder's functions are NULL. */
extern const struct decoder x86_decoder, aarch64_decoder;
