/* How far the frame pointer is above the stack pointer at one place in a function, worked out from
 * its instructions. /proc gives only the stack pointer of a blocked thread, and this finds the
 * other. Every path to the place counts, so an alloca on any of them leaves it unknown. */
#pragma once

#include "collector/unwind/trace.h"

/* The two differ where the function aligns its stack. */
struct frame_size {
    bool is_known;
    int32_t least, most;
};

/* `entry` and `end` bound the function. */
struct frame_size frame_size_at(const struct code_reader *code, uint64_t entry, uint64_t end,
                                uint64_t pc);
