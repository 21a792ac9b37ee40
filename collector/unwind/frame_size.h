/* Computes from a function's instructions how far the frame pointer is above the stack pointer.
 * /proc reports only the stack pointer of a blocked thread, and this recovers the frame pointer.
 * Every path to the address counts, so an alloca on any of them makes the size unknown. */
#pragma once

#include "collector/unwind/code_analysis.h"

/* The bounds differ where the function aligns its stack. */
struct frame_size {
    bool is_known;
    int32_t min, max;
};

/* `entry` and `end` bound the function. */
struct frame_size frame_size_at(const struct code_reader *code, uint64_t entry, uint64_t end,
                                uint64_t pc);
