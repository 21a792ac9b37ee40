#include "collector/runtimes/python/layout.h"

#include <stdio.h>

enum { TYPE_NAME = 24, TYPE_BASIC_SIZE = 32 };

/* Versions that do not publish their offsets. These hold for every 64-bit release build. The kind
 * of a frame is its globals before 3.11, and then its `is_entry` or `owner`. */
#define LAYOUT_BEFORE_3_11(position, shared_keys)                                                 \
    {                                                                                             \
        .chain = { .interpreters = 32,                                                            \
                   .interpreter_threads = 8,                                                      \
                   .thread_next = 8,                                                              \
                   .thread_pthread = 176,                                                         \
                   .thread_tid = CHAIN_NO_FIELD,                                                  \
                   .thread_frame = 24,                                                            \
                   .holder_frame = CHAIN_NO_FIELD,                                                \
                   .frame_caller = 24,                                                            \
                   .frame_code = 32,                                                              \
                   .frame_position = (position),                                                  \
                   .frame_kind = 48,                                                              \
                   .code_stamp = 120 },                                                           \
        .interpreter_modules = 856, .thread_interpreter = 16, .code_file = 104, .code_name = 112, \
        .code_first_line = 40, .code_lines = 120, .code_bytecode = 48, .ascii_size = 48,          \
        .type_shared_keys = (shared_keys),                                                        \
    }

static const struct fixed_layout {
    uint64_t code_size;
    struct python_layout layout;
} fixed_layouts[PYTHON_DEBUG_OFFSETS - PYTHON_OLDEST] = {
    { 176, LAYOUT_BEFORE_3_11(104, 864) },
    { 176, LAYOUT_BEFORE_3_11(96, 872) },
    { 184,
      { .chain = { .interpreters = 40,
                   .interpreter_threads = 16,
                   .thread_next = 8,
                   .thread_pthread = 152,
                   .thread_tid = 160,
                   .thread_frame = 56,
                   .holder_frame = 8,
                   .frame_caller = 48,
                   .frame_code = 32,
                   .frame_position = 56,
                   .frame_kind = 68,
                   .code_stamp = 136 },
        .interpreter_modules = 888,
        .thread_interpreter = 16,
        .code_file = 112,
        .code_name = 128,
        .code_first_line = 72,
        .code_lines = 136,
        .code_bytecode = 184,
        .ascii_size = 48,
        .type_shared_keys = 872 } },
    { 192,
      { .chain = { .interpreters = 40,
                   .interpreter_threads = 72,
                   .thread_next = 8,
                   .thread_pthread = 136,
                   .thread_tid = 144,
                   .thread_frame = 56,
                   .holder_frame = 0,
                   .frame_caller = 8,
                   .frame_code = 0,
                   .frame_position = 56,
                   .frame_kind = 70,
                   .code_stamp = 88 },
        .interpreter_modules = 944,
        .thread_interpreter = 16,
        .code_file = 112,
        .code_name = 128,
        .code_first_line = 68,
        .code_lines = 136,
        .code_bytecode = 192,
        .ascii_size = 40,
        .type_shared_keys = 880 } },
};

/* _Py_DebugOffsets is an array of words, with a section for each structure. Every version so far
 * has inserted words, so these say at which word each section or field is. */
static const struct table_shape {
    uint8_t modules, thread, thread_id, frame, code, type, string;
    uint8_t shared_keys; /* 0 if the table lacks it */
} table_shapes[] = {
    { .modules = 11,
      .thread = 19,
      .thread_id = 24,
      .frame = 28,
      .code = 34,
      .type = 46,
      .string = 67 },
    { .modules = 12,
      .thread = 22,
      .thread_id = 27,
      .frame = 31,
      .code = 39,
      .type = 52,
      .string = 77 },
    { .modules = 12,
      .thread = 22,
      .thread_id = 30,
      .frame = 39,
      .code = 47,
      .type = 60,
      .string = 89,
      .shared_keys = 67 },
};

enum { WORD_VERSION = 1, WORD_FREE_THREADED = 2, TABLE_WORDS = 96 };

/* A later version is read with the newest shape. If it has inserted a word, the last sections are
 * not where that shape expects them. */
static bool has_shape(const uint64_t *table, const struct table_shape *shape)
{
    enum { STRING_STATE = 32, TYPE_FLAGS = 168, ASCII_SIZE = 40 };
    const uint64_t *type = table + shape->type, *string = table + shape->string;
    return type[1] == TYPE_NAME && type[3] == TYPE_FLAGS && string[1] == STRING_STATE &&
           string[2] == OBJECT_SIZE && string[3] == ASCII_SIZE;
}

static bool fits_in_a_frame(const struct chain_layout *chain)
{
    return MAX(MAX(chain->frame_caller, chain->frame_code),
               MAX(chain->frame_position, chain->frame_kind)) <=
           CHAIN_FRAME_BYTES - sizeof(uint64_t);
}

static bool read_published_layout(struct python_layout *layout, struct memory *memory,
                                  uint64_t runtime, unsigned minor)
{
    enum { UNPUBLISHED_SHARED_KEYS = 880 };
    const struct table_shape *shape =
        &table_shapes[MIN(minor - PYTHON_DEBUG_OFFSETS, COUNT_OF(table_shapes) - 1)];
    uint64_t table[TABLE_WORDS];
    if (!memory_read(memory, runtime, table, sizeof table) ||
        memcmp(table, "xdebugpy", sizeof *table) != 0 || table[WORD_FREE_THREADED] ||
        (uint8_t)(table[WORD_VERSION] >> 16) != minor || !has_shape(table, shape))
        return false;
    const uint64_t *thread = table + shape->thread, *frame = table + shape->frame,
                   *code = table + shape->code;
    *layout = (struct python_layout){
        .chain = { .interpreters = table[5],
                   .interpreter_next = (uint16_t)table[8],
                   .interpreter_threads = (uint16_t)table[9],
                   .thread_next = (uint16_t)thread[2],
                   .thread_pthread = (uint16_t)table[shape->thread_id],
                   .thread_tid = (uint16_t)table[shape->thread_id + 1],
                   .thread_frame = (uint16_t)thread[4],
                   .holder_frame = CHAIN_NO_FIELD,
                   .frame_caller = (uint16_t)frame[1],
                   .frame_code = (uint16_t)frame[2],
                   .frame_position = (uint16_t)frame[3],
                   .frame_kind = (uint16_t)frame[5],
                   /* co_version is not published. It is just before co_localsplusnames. */
                   .code_stamp = (uint16_t)(code[7] - sizeof(uint64_t)) },
        .interpreter_modules = (uint16_t)table[shape->modules],
        .thread_interpreter = (uint16_t)thread[3],
        .code_file = (uint16_t)code[1],
        .code_name = (uint16_t)code[3],
        .code_lines = (uint16_t)code[4],
        .code_first_line = (uint16_t)code[5],
        .code_bytecode = (uint16_t)code[9],
        .ascii_size = (uint16_t)table[shape->string + 3],
        .type_shared_keys =
            shape->shared_keys ? (uint16_t)table[shape->shared_keys] : UNPUBLISHED_SHARED_KEYS,
    };
    return fits_in_a_frame(&layout->chain);
}

/* Returns the minor version, or 0 if it is older than those supported. Before 3.11 the version is
 * not exported, but each added functions to the stable ABI. */
static unsigned find_minor_version(const export_tables *exports, struct memory *memory)
{
    uint64_t version = exports_find(exports, memory, "Py_Version").address;
    if (version) {
        uint32_t number = memory_u32(memory, version);
        return number >> 24 == 3 ? (uint8_t)(number >> 16) : 0;
    }
    if (exports_find(exports, memory, "Py_NewRef").address)
        return PYTHON_RANGE_LINES;
    return exports_find(exports, memory, "PyCMethod_New").address ? PYTHON_OLDEST : 0;
}

static void find_addresses(struct python_layout *layout, const export_tables *exports,
                           struct memory *memory)
{
    struct exported_symbol eval = exports_find(exports, memory, "_PyEval_EvalFrameDefault");
    layout->eval_start = eval.address;
    layout->eval_end = eval.address + eval.size;
    layout->code_type = exports_find(exports, memory, "PyCode_Type").address;
    layout->bytes_type = exports_find(exports, memory, "PyBytes_Type").address;
    layout->string_type = exports_find(exports, memory, "PyUnicode_Type").address;
    layout->dict_type = exports_find(exports, memory, "PyDict_Type").address;
    layout->tuple_type = exports_find(exports, memory, "PyTuple_Type").address;
    layout->function_type = exports_find(exports, memory, "PyFunction_Type").address;
}

/* Returns what makes the build unreadable, or NULL. */
static const char *unsupported_build(const export_tables *exports, struct memory *memory)
{
    if (exports_find(exports, memory, "_Py_NegativeRefcount").address)
        return " (a debug build)";
    if (exports_find(exports, memory, "_Py_DecRefShared").address)
        return " (a free-threaded build)";
    return NULL;
}

struct attach_result python_layout_find(struct python_layout *layout, const export_tables *exports,
                                        struct memory *memory)
{
    struct attach_result result = {
        .status = ATTACH_LATER,
        .supported = "CPython 3.9 to 3.15, except debug and free-threaded builds",
    };
    uint64_t code_type = exports_find(exports, memory, "PyCode_Type").address;
    uint64_t runtime = exports_find(exports, memory, "_PyRuntime").address;
    uint64_t code_size = memory_u64(memory, code_type + TYPE_BASIC_SIZE);
    if (!code_type || !exports_find(exports, memory, "Py_GetVersion").address)
        return result;
    /* A program that links the library may have its own copy of the type, filled in at start-up. */
    if (!memory_u64(memory, code_type) && !memory_u64(memory, code_type + OBJECT_TYPE))
        return result;
    unsigned minor = find_minor_version(exports, memory);
    const char *build = unsupported_build(exports, memory);
    result.status = ATTACH_UNSUPPORTED;
    if (minor < PYTHON_OLDEST) {
        snprintf(result.version, sizeof result.version, "a Python older than 3.%d", PYTHON_OLDEST);
        return result;
    }
    snprintf(result.version, sizeof result.version, "Python 3.%u%s", minor, build ? build : "");
    if (build || !runtime)
        return result;
    if (minor < PYTHON_DEBUG_OFFSETS) {
        const struct fixed_layout *fixed = &fixed_layouts[minor - PYTHON_OLDEST];
        if (code_size != fixed->code_size)
            return result;
        *layout = fixed->layout;
    } else if (!read_published_layout(layout, memory, runtime, minor) ||
               code_size != layout->code_bytecode) {
        return result;
    }
    layout->minor = minor;
    layout->chain.interpreters += runtime;
    layout->chain.code_mask = ~UINT64_C(7);
    find_addresses(layout, exports, memory);
    /* A process that exits meanwhile has no symbols. */
    result.status = layout->eval_start && layout->function_type ? ATTACH_DONE : ATTACH_LATER;
    return result;
}
