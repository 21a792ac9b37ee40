/* What one machine instruction does to the flow of control, the stack pointer, the frame pointer
 * and the link register: all that is needed to find a frame's size from its code. */
#pragma once

#include "collector/unwind/arch.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH, /* to the target or to the next instruction */
    FLOW_RETURN, /* also a jump through the GOT, which leaves the function as a return does */
    FLOW_UNKNOWN,
};

enum tracked { TRACK_FP, TRACK_LINK, TRACK_COUNT };
enum transfer { TRANSFER_NONE, TRANSFER_SAVE, TRANSFER_RESTORE, TRANSFER_OVERWRITE };

/* The parts take effect in the order of the members. */
struct instruction {
    uint8_t length;
    enum flow flow;
    uint64_t target;
    bool sp_from_fp;
    int32_t sp_change_before;
    struct {
        enum transfer kind;
        int32_t offset; /* from the stack pointer */
    } transfers[TRACK_COUNT];
    bool pushes; /* it writes the word at the stack pointer */
    bool fp_from_sp;
    int32_t fp_offset;
    int32_t sp_change_after;
    bool sp_lost;               /* sp changes by an amount that is not in the instruction */
    uint16_t sp_alignment;      /* with sp_lost: it is only rounded down to a multiple of this */
    bool sp_reloaded;           /* with sp_lost: it is read from the stack, */
    int32_t sp_slot;            /* this far above itself */
    bool stores, store_from_fp; /* it writes the word at sp, or at fp, */
    int32_t store_offset;       /* plus this */
    enum { TRAP_NONE, TRAP_FAULT, TRAP_HALT } trap; /* with FLOW_UNKNOWN: nothing runs after it */
    bool is_padding; /* as compilers put before the target of a jump */
};

enum { MAX_INSTRUCTION_LENGTH = 15 };

/* Each fills a zeroed instruction, and returns false for bytes that it cannot decode. */
bool decode_x86(struct instruction *instruction, const struct arch *arch, const uint8_t *bytes,
                size_t size, uint64_t address);
bool decode_aarch64(struct instruction *instruction, const uint8_t *bytes, size_t size,
                    uint64_t address);

/* Returns whether the `size` bytes before `end` can end with a call. */
bool x86_ends_with_call(const uint8_t *end, size_t size);
