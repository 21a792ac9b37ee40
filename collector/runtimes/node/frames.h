/* Finds the JavaScript and WebAssembly functions in a native stack. V8 keeps their frames on that
 * stack, linked by frame pointers, so the sample has each frame's closure and bytecode. */
#pragma once

#include "collector/runtimes/node/code.h"
#include "collector/runtimes/node/wasm.h"

/* Zero-initialise it, and set the first two members. */
struct v8_frames {
    struct v8_codes *codes;
    struct v8_wasm *wasm;
    /* A call in the interpreter's entry, from which it runs each function's bytecode. */
    location_id interpreter_call;
    location_id unnamed, regexp; /* 0 until they are needed */
};

void v8_frames_name(struct v8_frames *frames, const struct native_stack *stack, u32_vec *locations);
