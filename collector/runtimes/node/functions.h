/* Names V8's functions, and turns positions in their scripts into lines. A function is its
 * SharedFunctionInfo, which all of its closures and tiers share. */
#pragma once

#include "collector/runtimes/node/heap.h"

/* Objects move and their addresses are used again, but a script's ID is not. */
struct v8_function_key {
    uint64_t shared, scope_info, script_id;
};

struct v8_function {
    struct v8_function_key key;
    struct frame frame;  /* with no line */
    uint32_t start, end; /* positions in the script */
    uint32_t script;     /* an index in `scripts` */
    bool is_evaluated;   /* its script is not a module, and so may be short-lived */
};

struct v8_script {
    uint64_t id;
    uint32_t length;
    int32_t line_offset, column_offset;
    uint64_t hash; /* of its source, if it has no name */
    struct buffer name;
    u32_vec line_starts; /* of each line but the first */
};

/* Zero-initialised means empty. */
struct v8_functions {
    VEC(struct v8_function) all;
    VEC(struct v8_script) scripts;
    struct map by_shared, script_by_address;
    size_t bytes; /* roughly, that they use */
};

void v8_functions_free(struct v8_functions *functions);

/* Returns false unless the value is now a function that has been compiled from a script. */
bool v8_function_read(struct v8_functions *functions, struct v8_heap *heap, uint64_t shared,
                      struct v8_function *function);
/* Whether the function is still where it was read. */
bool v8_function_is_intact(struct v8_heap *heap, const struct v8_function_key *key);
/* Returns 0 if the position is outside the function. */
uint32_t v8_function_line(const struct v8_functions *functions, const struct v8_function *function,
                          uint32_t position);

/* Returns the bytecode of a function, or 0. */
uint64_t v8_function_bytecode(struct v8_heap *heap, uint64_t shared);
/* The same for a bytecode array, or for baseline code or interpreter data that points to one. */
uint64_t v8_bytecode_behind(struct v8_heap *heap, uint64_t object);
