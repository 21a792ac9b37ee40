/* The bytecode and machine code that samples were in, and the function that each belongs to.
 *
 * The code at an address now may not be what ran there. So it is used only once it is confirmed: a
 * frame that was in it must also point to its function. That frame's closure is often young, and
 * gone before it is read. But code that an earlier sample confirmed, and that is still in place,
 * was there in between. */
#pragma once

#include "collector/runtimes/node/baseline.h"
#include "collector/runtimes/node/lines.h"

/* The first three belong to a function. The last did, but no longer says to which. */
enum v8_code_kind { V8_BYTECODE, V8_BASELINE, V8_OPTIMISED, V8_REGEXP, V8_STUB, V8_ORPHANED };

/* The values by which machine code is recognised again. */
struct v8_code_key {
    uint64_t object, data, table, optimization_id;
    uint32_t size;
    int32_t kind; /* V8's own */
};

struct v8_code {
    enum v8_code_kind kind;
    uint64_t start; /* of machine code */
    struct v8_code_key key;
    uint64_t bytecode;           /* of bytecode and baseline code */
    uint64_t fingerprint;        /* of bytecode */
    struct v8_function function; /* of bytecode and optimised code, like the lines */
    struct v8_lines lines;
    v8_spans spans;            /* of baseline code */
    struct map call_by_offset; /* see maglev.h */

    bool is_confirmed;
    uint64_t closure;    /* the last one that was seen to belong to it */
    uint64_t checked_at; /* when it was last found in place */
    uint64_t not_before; /* earlier samples may have been in other code */
};

struct v8_placed_code {
    uint64_t start;
    struct v8_code *code;
};

/* Zero-initialise it, and call v8_codes_init. It must not move afterwards. */
struct v8_codes {
    struct v8_heap *heap;
    struct v8_functions functions;
    struct v8_line_reader line_reader;
    struct v8_bytecode_sizes sizes;

    VEC(struct v8_code *) all;               /* including what has been replaced */
    VEC(struct v8_placed_code) machine_code; /* sorted, without overlaps */
    struct map by_bytecode;
    size_t bytes;
    uint64_t restless_until; /* a while after code that was in use has been replaced */
    struct {
        uint64_t page, time;
    } no_code[16]; /* where a search for a header has lately failed */
};

void v8_codes_init(struct v8_codes *codes, struct v8_heap *heap, const export_tables *exports);
void v8_codes_free(struct v8_codes *codes);
/* Forgets everything if too much has been kept. Pointers to code last until the next call. */
void v8_codes_trim(struct v8_codes *codes);

/* Returns the machine code at an address, or NULL. `closure` is that of the frame, or 0. */
struct v8_code *v8_machine_code(struct v8_codes *codes, uint64_t pc, uint64_t closure);
/* Whether machine code has been seen at this address. It reads nothing. */
bool v8_is_known_code(const struct v8_codes *codes, uint64_t pc);
/* Returns whether the closure is of the code's function. It is always read, so the code may come
 * from a word that an earlier frame left on the stack. */
bool v8_code_has_closure(struct v8_codes *codes, const struct v8_code *code, uint64_t closure);
/* The same for code that the frame is known to run, which it then confirms. */
bool v8_code_confirm(struct v8_codes *codes, struct v8_code *code, uint64_t closure);

/* These return confirmed bytecode, or NULL. The first needs an earlier sample to have confirmed it,
 * and the second a SharedFunctionInfo that it belongs to. */
struct v8_code *v8_known_bytecode(struct v8_codes *codes, uint64_t bytecode, uint64_t closure);
struct v8_code *v8_read_bytecode(struct v8_codes *codes, uint64_t bytecode, uint64_t shared,
                                 uint64_t closure);

/* Returns the offset in the bytecode for an address in baseline code. */
int64_t v8_baseline_offset(const struct v8_code *code, uint64_t pc);
