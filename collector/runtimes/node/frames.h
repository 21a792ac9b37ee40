/* Finds the JavaScript and WebAssembly functions in a native stack. V8 keeps their frames on that
 * stack, linked by frame pointers, so the sample has each frame's closure and bytecode. */
#pragma once

#include "collector/runtimes/node/code.h"
#include "collector/runtimes/node/wasm.h"

/* Zero-initialise it, and set the first three members. */
struct v8_frames {
    struct v8_codes *codes;
    wasm_modules *wasm;
    location_id unnamed;
    /* The return address in the interpreter's entry, from which it runs all bytecode. */
    uint64_t interpreter_return;
    location_id regexp, stub; /* 0 until they are needed */
};

void v8_frames_name(struct v8_frames *frames, const struct native_stack *stack, u32_vec *locations);
