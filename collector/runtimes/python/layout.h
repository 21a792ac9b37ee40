/* Which CPython a process runs, and where the fields of its structures are. */
#pragma once

#include "collector/runtimes/reader/reader.h"

/* The minor versions of Python 3 in which something that the reader relies on changed. */
enum {
    PYTHON_OLDEST = 9,
    PYTHON_RANGE_LINES = 10,   /* co_linetable replaced co_lnotab */
    PYTHON_INLINED_CALLS = 11, /* one evaluation loop runs many frames; code has a qualname */
    PYTHON_ENTRY_FRAMES = 12,  /* each evaluation loop puts a frame of its own on the C stack */
    PYTHON_CODE_VERSIONS = 12, /* code objects are numbered, in the upper half of the stamp */
    PYTHON_DEBUG_OFFSETS = 13,
};

/* These are the same in every supported build. */
enum { OBJECT_TYPE = 8, OBJECT_SIZE = 16, OBJECT_ITEMS = 24, BYTES_DATA = 32 };

struct python_layout {
    unsigned minor;
    struct chain_layout chain;
    uint16_t interpreter_modules, thread_interpreter;
    uint16_t code_file, code_name, code_first_line, code_lines;
    uint16_t code_bytecode;    /* before 3.11 a pointer to a bytes object, and then the bytes */
    uint16_t ascii_size;       /* of the header of an ASCII string */
    uint16_t type_shared_keys; /* 0 if it is not known */

    /* Addresses. */
    uint64_t eval_start, eval_end; /* of the evaluation loop, without its cold part */
    uint64_t code_type, bytes_type, string_type, dict_type, tuple_type, function_type;
};

/* Returns all of the result but its state. The layout is valid if the status is ATTACH_DONE. It
 * needs only static data, so it succeeds before the interpreter has been initialised. */
struct attach_result python_layout_find(struct python_layout *layout, const export_tables *exports,
                                        struct memory *memory);
