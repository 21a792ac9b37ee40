/* The line, and the chain of inlined functions, at each offset of a function's bytecode or
 * optimised code. All of it is read at once, so it can still be used after the process has gone. */
#pragma once

#include "collector/runtimes/node/functions.h"

/* `inlining` is an index in `inlinings` plus one, or 0 for the outermost function. */
struct v8_line {
    uint64_t offset; /* plus one, because a function's entry is at -1 */
    uint32_t line, inlining;
    location_id location; /* 0 until it is needed */
};

struct v8_inlining {
    struct v8_function function; /* its key is 0 if it could not be read */
    uint32_t call_line, caller;
};

/* Zero-initialised means that no line is known. */
struct v8_lines {
    VEC(struct v8_line) rows;
    VEC(struct v8_inlining) inlinings;
    location_id entry, unknown;
};

struct v8_line_reader {
    struct v8_heap *heap;
    struct v8_functions *functions;
    unsigned flag_bits; /* in a table's offsets; 0 until a function's bytecode has shown it */
};

void v8_lines_of_bytecode(struct v8_lines *lines, struct v8_line_reader *reader,
                          const struct v8_function *function, uint64_t bytecode);
void v8_lines_of_optimised(struct v8_lines *lines, struct v8_line_reader *reader,
                           const struct v8_function *function, uint64_t table, uint64_t deopt_data);
void v8_lines_free(struct v8_lines *lines);

enum { V8_ENTRY_OFFSET = -1, V8_UNKNOWN_OFFSET = -2 };

location_id v8_lines_location(struct v8_lines *lines, struct reader_context *context,
                              const struct v8_function *function, int64_t offset);

/* Returns the function that deoptimization data refers to by this value, or 0. */
uint64_t v8_unwrap_function(struct v8_heap *heap, uint64_t value);
