/* Names WebAssembly functions. Their code belongs to C++ objects of which V8 publishes nothing, so
 * those are recognised by what they point to, and two offsets are listed for each known version. */
#pragma once

#include "collector/runtimes/node/heap.h"

struct wasm_code {
    uint64_t start, end;
    int32_t index;        /* of its function; negative for V8's own stubs */
    location_id location; /* 0 until it is needed */
};

typedef VEC(struct wasm_code) wasm_code_vec;

struct wasm_module {
    uint64_t address;                /* of its NativeModule */
    uint64_t bytes, size, tail_hash; /* of the module's file, as V8 keeps it */
    uint64_t checked_at;
    struct buffer names;      /* the part of the name section for functions */
    struct map name_by_index; /* offsets in `names` */
    wasm_code_vec code;       /* sorted */
};

/* Zero-initialised means empty. */
typedef VEC(struct wasm_module) wasm_modules;

/* `instance` is that of a WebAssembly frame, or 0 to look only in modules that are known. Returns
 * false unless the address is in a module's code. The location is 0 for V8's own stubs. */
bool wasm_find(wasm_modules *modules, struct v8_heap *heap, uint64_t pc, uint64_t instance,
               location_id *location);
void wasm_modules_free(wasm_modules *modules);
