/* Where V8 keeps what the reader needs. Node exports most of it as v8dbg_* constants, whose names
 * change with the fields' C++ types. The rest follows from a published neighbour, or is listed for
 * known versions, and is checked wherever it is used. */
#pragma once

#include "collector/runtimes/reader/reader.h"

enum { V8_WORD = 8, V8_ABSENT = INT32_MIN };

/* A member that the comment calls optional may be V8_ABSENT. */
struct v8_layout {
    int32_t version; /* the major number times 100, plus the minor */

    struct {
        int32_t map, first_nonstring, shared, scope_info, script, bytecode, interpreter_data, code;
        int32_t byte_array, fixed_array, oddball;
        /* These are optional. */
        int32_t instruction_stream, trusted_byte_array, trusted_array, protected_array;
        int32_t wasm_module, wasm_instance;
    } type;
    int32_t map_type, array_length, array_data;

    struct {
        int32_t length, chars, first, second, parent, offset, actual, resource;
        int32_t representation_mask, cons, external, sliced, thin, one_byte;
    } string;

    int32_t closure_shared, shared_scope_info, shared_script;
    int32_t scope_locals, scope_variables; /* indexes of words after the map */
    int32_t script_source, script_name, script_line_ends;
    int32_t script_native_module; /* optional */
    int32_t bytecode_data, bytecode_positions;

    /* Machine code follows the header of an instruction stream, which points to its Code object.
     * Without that type, it follows the header of the Code object itself. */
    int32_t code_header, code_size;
    int32_t code_flags, code_kind_mask, first_script_kind;
    int32_t regexp_kind; /* optional */
    struct {
        int32_t literals, optimization_id, shared, inlinings;
    } deopt; /* indexes in the deoptimization data */

    struct {
        int32_t marker, closure, bytecode, bytecode_offset;
    } slot; /* from the frame pointer */
    struct {
        int32_t regexp, wasm, wasm_to_js, js_to_wasm;
    } frame_type; /* optional */
    struct {
        int32_t closure, bytecode, bytecode_offset;
    } registers; /* optional, and in V8's numbering */
};

/* Also sets the result's `version`, if that is known. */
enum attach_status v8_layout_read(struct v8_layout *layout, const export_tables *exports,
                                  struct memory *memory, struct attach_result *result);
