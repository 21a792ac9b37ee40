#include "collector/runtimes/node/layout.h"

#include <stdio.h>

enum { NODE_18 = 1002, NODE_20 = 1103 };

struct constant {
    size_t member;
    bool is_required;
    const char *names[4]; /* without "v8dbg_"; the first that exists counts */
};

#define NEEDED(member, ...)                       \
    {                                             \
        offsetof(struct v8_layout, member), true, \
        {                                         \
            __VA_ARGS__                           \
        }                                         \
    }
#define OPTIONAL(member, ...)                      \
    {                                              \
        offsetof(struct v8_layout, member), false, \
        {                                          \
            __VA_ARGS__                            \
        }                                          \
    }

static const struct constant constants[] = {
    NEEDED(type.map, "type_Map__MAP_TYPE"),
    NEEDED(type.first_nonstring, "FirstNonstringType"),
    NEEDED(type.shared, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
    NEEDED(type.scope_info, "type_ScopeInfo__SCOPE_INFO_TYPE"),
    NEEDED(type.script, "type_Script__SCRIPT_TYPE"),
    NEEDED(type.bytecode, "type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
    NEEDED(type.interpreter_data, "type_InterpreterData__INTERPRETER_DATA_TYPE"),
    NEEDED(type.code, "type_Code__CODE_TYPE"),
    NEEDED(type.byte_array, "type_ByteArray__BYTE_ARRAY_TYPE"),
    NEEDED(type.fixed_array, "type_FixedArray__FIXED_ARRAY_TYPE"),
    NEEDED(type.oddball, "type_Oddball__ODDBALL_TYPE"),
    OPTIONAL(type.instruction_stream, "type_InstructionStream__INSTRUCTION_STREAM_TYPE"),
    OPTIONAL(type.trusted_byte_array, "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"),
    OPTIONAL(type.trusted_array, "type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"),
    OPTIONAL(type.protected_array, "type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"),
    OPTIONAL(type.wasm_module, "type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE"),
    OPTIONAL(type.wasm_instance, "type_WasmInstanceObject__WASM_INSTANCE_OBJECT_TYPE"),
    NEEDED(map_type, "class_Map__instance_type__uint16_t"),
    NEEDED(array_length, "class_FixedArrayBase__length__SMI"),
    NEEDED(array_data, "class_FixedArray__data__uintptr_t"),

    NEEDED(string.length, "class_String__length__int32_t"),
    NEEDED(string.chars, "class_SeqOneByteString__chars__char"),
    NEEDED(string.first, "class_ConsString__first__String"),
    NEEDED(string.second, "class_ConsString__second__String"),
    NEEDED(string.parent, "class_SlicedString__parent__String"),
    NEEDED(string.offset, "class_SlicedString__offset__SMI"),
    NEEDED(string.actual, "class_ThinString__actual__String"),
    NEEDED(string.resource, "class_ExternalString__resource__Object"),
    NEEDED(string.representation_mask, "StringRepresentationMask"),
    NEEDED(string.cons, "ConsStringTag"),
    NEEDED(string.external, "ExternalStringTag"),
    NEEDED(string.sliced, "SlicedStringTag"),
    NEEDED(string.thin, "ThinStringTag"),
    NEEDED(string.one_byte, "OneByteStringTag"),

    NEEDED(closure_shared, "class_JSFunction__shared__SharedFunctionInfo"),
    NEEDED(shared_scope_info,
           "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_",
           "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
           "class_SharedFunctionInfo__name_or_scope_info__Object"),
    NEEDED(shared_script, "class_SharedFunctionInfo__script__Tagged_HeapObject_",
           "class_SharedFunctionInfo__script__HeapObject",
           "class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
    NEEDED(scope_locals, "scopeinfo_idx_ncontextlocals"),
    NEEDED(scope_variables, "scopeinfo_idx_first_vars"),
    NEEDED(script_source, "class_Script__source__Object"),
    NEEDED(script_name, "class_Script__name__Object"),
    NEEDED(script_line_ends, "class_Script__line_ends__Object"),
    OPTIONAL(script_native_module, "class_Script__wasm_managed_native_module__Tagged_Object_",
             "class_Script__wasm_managed_native_module__Object"),
    NEEDED(bytecode_data, "class_BytecodeArray__data__uintptr_t"),
    OPTIONAL(bytecode_positions, "class_BytecodeArray__wrapper__Tagged_BytecodeWrapper_"),

    NEEDED(code_header, "class_InstructionStream__instruction_start__uintptr_t",
           "class_Code__instruction_start__uintptr_t"),
    OPTIONAL(code_size, "class_Code__instruction_size__int"),
    OPTIONAL(code_flags, "class_Code__flags__uint32_t"),
    NEEDED(code_kind_mask, "CodeKindFieldMask"),
    NEEDED(first_script_kind, "CodeKindInterpretedFunction"),
    OPTIONAL(deopt.literals, "DeoptimizationDataLiteralArrayIndex"),
    OPTIONAL(deopt.optimization_id, "DeoptimizationDataOptimizationIdIndex"),
    OPTIONAL(deopt.shared, "DeoptimizationDataWrappedSharedFunctionInfoIndex",
             "DeoptimizationDataSharedFunctionInfoWrapperIndex",
             "DeoptimizationDataSharedFunctionInfoIndex"),
    OPTIONAL(deopt.inlinings, "DeoptimizationDataInliningPositionsIndex"),

    NEEDED(slot.marker, "off_fp_context"),
    NEEDED(slot.closure, "off_fp_function"),
    NEEDED(slot.bytecode, "off_fp_bytecode_array"),
    NEEDED(slot.bytecode_offset, "off_fp_bytecode_offset"),
    OPTIONAL(frame_type.regexp, "frametype_IrregexpFrame"),
    OPTIONAL(frame_type.wasm, "frametype_WasmFrame"),
    OPTIONAL(frame_type.wasm_to_js, "frametype_WasmToJsFrame"),
    OPTIONAL(frame_type.js_to_wasm, "frametype_JsToWasmFrame"),
    OPTIONAL(registers.closure, "JSFunctionRegister"),
    OPTIONAL(registers.bytecode, "InterpreterBytecodeArrayRegister"),
    OPTIONAL(registers.bytecode_offset, "InterpreterBytecodeOffsetRegister"),
};

static int32_t exported_int(const export_tables *exports, struct memory *memory, const char *prefix,
                            const char *name)
{
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    int32_t value;
    uint64_t address = exports_find(exports, memory, symbol).address;
    return address && memory_read(memory, address, &value, sizeof value) ? value : V8_ABSENT;
}

static bool read_constants(struct v8_layout *layout, const export_tables *exports,
                           struct memory *memory)
{
    enum { MAX_CONSTANT = 1 << 16 };
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        const struct constant *constant = &constants[i];
        int32_t value = V8_ABSENT;
        for (size_t j = 0; constant->names[j] && value == V8_ABSENT; j++)
            value = exported_int(exports, memory, "v8dbg_", constant->names[j]);
        if (value == V8_ABSENT ? constant->is_required : abs(value) > MAX_CONSTANT)
            return false;
        memcpy((char *)layout + constant->member, &value, sizeof value);
    }
    return true;
}

/* Returns false if something that every tier needs is still unknown. */
static bool add_unpublished(struct v8_layout *layout)
{
    /* The table follows the wrapper. Before there was one, it followed the length, the constant
     * pool and the handler table. */
    layout->bytecode_positions = layout->bytecode_positions == V8_ABSENT
                                     ? layout->array_length + 3 * V8_WORD
                                     : layout->bytecode_positions + V8_WORD;
    layout->regexp_kind = layout->version == NODE_18 ? 3 : V8_ABSENT;
    if (layout->version == NODE_20 && layout->code_size == V8_ABSENT) {
        layout->code_flags = 48;
        layout->code_size = 56;
    }
    if (layout->version >= NODE_18 && layout->version < NODE_20 &&
        layout->deopt.shared == V8_ABSENT) {
        layout->deopt.literals = 2;
        layout->deopt.optimization_id = 5;
        layout->deopt.shared = 6;
        layout->deopt.inlinings = 7;
    }
    return layout->code_flags > 0 && layout->code_size > 0 && layout->deopt.literals > 0 &&
           layout->deopt.optimization_id > 0 && layout->deopt.shared > 0 &&
           layout->deopt.inlinings > 0;
}

enum attach_status v8_layout_read(struct v8_layout *layout, const export_tables *exports,
                                  struct memory *memory, struct attach_result *result)
{
    enum { MAX_VERSION_PART = 100 };
    int32_t major = exported_int(exports, memory, "_ZN2v88internal7Version", "6major_E");
    int32_t minor = exported_int(exports, memory, "_ZN2v88internal7Version", "6minor_E");
    if (major <= 0 || major >= MAX_VERSION_PART || minor >= MAX_VERSION_PART)
        return ATTACH_LATER;
    layout->version = major * 100 + MAX(minor, 0);
    snprintf(result->version, sizeof result->version, "Node with V8 %d.%d", major, MAX(minor, 0));
    /* Compressed pointers make every field half as wide. */
    bool is_known = exported_int(exports, memory, "v8dbg_", "TaggedSize") == V8_WORD &&
                    exported_int(exports, memory, "v8dbg_", "SmiShiftSize") == 31 &&
                    layout->version >= NODE_18 && read_constants(layout, exports, memory) &&
                    add_unpublished(layout);
    if (is_known)
        return ATTACH_DONE;
    /* The process may have exited halfway. */
    memory_forget(memory);
    bool is_readable =
        exported_int(exports, memory, "_ZN2v88internal7Version", "6major_E") == major;
    return is_readable ? ATTACH_UNSUPPORTED : ATTACH_LATER;
}
