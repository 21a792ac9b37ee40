#include "collector/runtimes/jvm/vm_structs.h"

#include "core/base/text.h"

enum { MAX_ENTRIES = 8192, MAX_NAME = 96 };

static const struct member_name {
    enum vm_field field;
    const char *type, *member;
} members[] = {
    { VM_RELEASE, "Abstract_VM_Version", "_s_vm_release" },
    { VM_MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version" },
    { VM_SECURITY_VERSION, "Abstract_VM_Version", "_vm_security_version" },
    { CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address" },
    { INTERPRETER_QUEUE, "AbstractInterpreter", "_code" },
    { QUEUE_BUFFER, "StubQueue", "_stub_buffer" },
    { QUEUE_END, "StubQueue", "_queue_end" },
    { CODELET_SIZE, "InterpreterCodelet", "_size" },
    { CODELET_DESCRIPTION, "InterpreterCodelet", "_description" },
    { CODELET_BYTECODE, "InterpreterCodelet", "_bytecode" },
    { ONLY_HEAP, "CodeCache", "_heap" },
    { HEAPS, "CodeCache", "_heaps" },
    { LIST_LENGTH, "GenericGrowableArray", "_len" },
    { LIST_LENGTH, "GrowableArrayBase", "_len" },
    { LIST_ITEMS, "GrowableArray<int>", "_data" },
    { HEAP_MEMORY, "CodeHeap", "_memory" },
    { HEAP_SEGMENT_MAP, "CodeHeap", "_segmap" },
    { HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size" },
    { SPACE_START, "VirtualSpace", "_low_boundary" },
    { SPACE_END, "VirtualSpace", "_high_boundary" },
    { BLOCK_IS_USED, "HeapBlock::Header", "_used" },
    { BLOB_NAME, "CodeBlob", "_name" },
    { BLOB_SIZE, "CodeBlob", "_size" },
    { BLOB_FRAME_WORDS, "CodeBlob", "_frame_size" },
    { BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset" },
    { BLOB_CODE, "CodeBlob", "_code_offset" },
    { BLOB_CODE, "CodeBlob", "_code_begin" },
    { BLOB_DATA, "CodeBlob", "_data_offset" },
    { BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data" },
    { BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size" },
    { NMETHOD_METHOD, "nmethod", "_method" },
    { NMETHOD_METHOD, "CompiledMethod", "_method" },
    { NMETHOD_COMPILE_ID, "nmethod", "_compile_id" },
    { NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_point" },
    { NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_offset" },
    { NMETHOD_OSR_ENTRY, "nmethod", "_osr_entry_point" },
    { NMETHOD_DEOPT_HANDLER, "nmethod", "_deoptimize_offset" },
    { NMETHOD_DEOPT_HANDLER, "CompiledMethod", "_deopt_handler_begin" },
    { NMETHOD_DEOPT_HANDLER, "nmethod", "_deopt_handler_offset" },
    { NMETHOD_DEOPT_HANDLER, "nmethod", "_deopt_handler_entry_offset" },
    { NMETHOD_DEOPT_MH_HANDLER, "nmethod", "_deoptimize_mh_offset" },
    { NMETHOD_DEOPT_MH_HANDLER, "CompiledMethod", "_deopt_mh_handler_begin" },
    { NMETHOD_DEOPT_MH_HANDLER, "nmethod", "_deopt_mh_handler_offset" },
    { NMETHOD_STUBS, "nmethod", "_stub_offset" },
    { NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset" },
    { NMETHOD_PCS, "nmethod", "_scopes_pcs_offset" },
    { NMETHOD_SCOPES, "nmethod", "_scopes_data_offset" },
    { NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin" },
    { NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data" },
    { NMETHOD_METADATA, "nmethod", "_metadata_offset" },
    { NMETHOD_DEPENDENCIES, "nmethod", "_dependencies_offset" },
    { PC_DESC_PC, "PcDesc", "_pc_offset" },
    { PC_DESC_SCOPE, "PcDesc", "_scope_decode_offset" },
    { METHOD_CONST, "Method", "_constMethod" },
    { CONST_TOTAL_WORDS, "ConstMethod", "_constMethod_size" },
    { CONST_POOL, "ConstMethod", "_constants" },
    { CONST_FLAGS, "ConstMethod", "_flags" },
    { CONST_FLAGS, "ConstMethod", "_flags._flags" },
    { CONST_CODE_SIZE, "ConstMethod", "_code_size" },
    { CONST_NAME, "ConstMethod", "_name_index" },
    { CONST_SIGNATURE, "ConstMethod", "_signature_index" },
    { POOL_HOLDER, "ConstantPool", "_pool_holder" },
    { POOL_LENGTH, "ConstantPool", "_length" },
    { POOL_SOURCE_FILE, "ConstantPool", "_source_file_name_index" },
    { CLASS_SOURCE_FILE, "InstanceKlass", "_source_file_name_index" },
    { CLASS_NAME, "Klass", "_name" },
    { SYMBOL_LENGTH, "Symbol", "_length" },
    { SYMBOL_BODY, "Symbol", "_body" },
    { COUNTERS, "PerfMemory", "_prologue" },
    { COUNTERS_FIRST, "PerfDataPrologue", "entry_offset" },
    { COUNTERS_COUNT, "PerfDataPrologue", "num_entries" },
    { COUNTER_SIZE, "PerfDataEntry", "entry_length" },
    { COUNTER_NAME, "PerfDataEntry", "name_offset" },
    { COUNTER_VALUE, "PerfDataEntry", "data_offset" },
    { FIRST_THREAD, "Threads", "_thread_list" },
    { THREAD_NEXT, "JavaThread", "_next" },
    { THREAD_LIST, "ThreadsSMRSupport", "_java_thread_list" },
    { THREAD_LIST_LENGTH, "ThreadsList", "_length" },
    { THREAD_LIST_ITEMS, "ThreadsList", "_threads" },
    { THREAD_STACK_BASE, "JavaThread", "_stack_base" },
    { THREAD_STACK_BASE, "Thread", "_stack_base" },
    { THREAD_STACK_SIZE, "JavaThread", "_stack_size" },
    { THREAD_STACK_SIZE, "Thread", "_stack_size" },
    { THREAD_OBJECT, "JavaThread", "_threadObj" },
    { HANDLE_OBJECT, "OopHandle", "_obj" },
    { OBJECT_CLASS, "oopDesc", "_metadata._compressed_klass" },
    { NARROW_OOP_BASE, "Universe", "_narrow_oop._base" },
    { NARROW_OOP_BASE, "CompressedOops", "_narrow_oop._base" },
    { NARROW_OOP_BASE, "CompressedOops", "_base" },
    { NARROW_OOP_SHIFT, "Universe", "_narrow_oop._shift" },
    { NARROW_OOP_SHIFT, "CompressedOops", "_narrow_oop._shift" },
    { NARROW_OOP_SHIFT, "CompressedOops", "_shift" },
    { NARROW_CLASS_BASE, "Universe", "_narrow_klass._base" },
    { NARROW_CLASS_BASE, "CompressedKlassPointers", "_narrow_klass._base" },
    { NARROW_CLASS_BASE, "CompressedKlassPointers", "_base" },
    { NARROW_CLASS_SHIFT, "Universe", "_narrow_klass._shift" },
    { NARROW_CLASS_SHIFT, "CompressedKlassPointers", "_narrow_klass._shift" },
    { NARROW_CLASS_SHIFT, "CompressedKlassPointers", "_shift" },
    { CLASS_SUPER, "Klass", "_super" },
    { CLASS_POOL, "InstanceKlass", "_constants" },
    { CLASS_FIELDS, "InstanceKlass", "_fields" },
    { CLASS_FIELD_STREAM, "InstanceKlass", "_fieldinfo_stream" },
    { BYTE_ARRAY_ITEMS, "Array<u1>", "_data" },
};

/* The sizes of types, and constants. */
static const struct value_name {
    enum vm_field field;
    const char *name;
} values[] = {
    { BLOCK_SIZE, "HeapBlock" },
    { NMETHOD_SIZE, "nmethod" },
    { PC_DESC_SIZE, "PcDesc" },
    { CONST_SIZE, "ConstMethod" },
    { POOL_SIZE, "ConstantPool" },
    { ENTRY_BCI, "InvocationEntryBci" },
    { CONST_HAS_LINES, "ConstMethod::_has_linenumber_table" },
    { CONST_HAS_LINES, "ConstMethodFlags::_misc_has_linenumber_table" },
    { HEADER_CLASS_SHIFT, "markWord::klass_shift" },
    { FIELD_SLOTS, "FieldInfo::field_slots" },
    { FIELD_NAME_SLOT, "FieldInfo::name_index_offset" },
    { FIELD_OFFSET_SLOT, "FieldInfo::low_packed_offset" },
    { FIELD_TAG_BITS, "FIELDINFO_TAG_SIZE" },
    { FIELD_IS_INITIALIZED, "FieldInfo::FieldFlags::_ff_initialized" },
    { FIELD_IS_GENERIC, "FieldInfo::FieldFlags::_ff_generic" },
    { FIELD_IS_CONTENDED, "FieldInfo::FieldFlags::_ff_contended" },
};

struct loader {
    struct vm *vm;
    struct memory *memory;
    const export_tables *exports;
    struct map size_by_type; /* keyed by the hash of its name */
};

/* Reads the exported variable gHotSpotVM<table><part>. */
static uint64_t exported(const struct loader *loader, const char *table, const char *part)
{
    char name[MAX_NAME];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, part);
    return memory_u64(loader->memory, exports_find(loader->exports, loader->memory, name).address);
}

static bool read_name(const struct loader *loader, uint64_t pointer, char name[MAX_NAME])
{
    uint64_t text = memory_u64(loader->memory, pointer);
    memory_text(loader->memory, text, name, MAX_NAME);
    return text != 0;
}

/* Each table ends with an entry that has no name. */
static void load_values(struct loader *loader, const char *table, const char *name_part,
                        const char *value_part, size_t width)
{
    bool has_types = strcmp(table, "Type") == 0;
    uint64_t entry = exported(loader, table, "s");
    uint64_t stride = exported(loader, table, "EntryArrayStride");
    uint64_t name_at = exported(loader, table, name_part);
    uint64_t value_at = exported(loader, table, value_part);
    char name[MAX_NAME];
    for (size_t i = 0; i < MAX_ENTRIES && read_name(loader, entry + name_at, name); i++) {
        uint64_t value = memory_number(loader->memory, entry + value_at, width);
        if (has_types && value <= sizeof(uint64_t))
            loader->vm->context->builder->failed |=
                !map_put(&loader->size_by_type, hash_bytes(name, strlen(name)), (uint32_t)value);
        for (const struct value_name *row = values; row < values + COUNT_OF(values); row++)
            if (strcmp(name, row->name) == 0)
                loader->vm->fields[row->field] = (struct vm_entry){ value, 0, true };
        entry += stride;
    }
}

/* Returns 0 for a type that is neither a number nor a pointer. */
static uint8_t width_of_type(const struct loader *loader, const char *type)
{
    if (strchr(type, '*'))
        return sizeof(uint64_t);
    const char *plain = after_prefix(type, "const ");
    plain = plain ? plain : type;
    uint32_t size = map_get(&loader->size_by_type, hash_bytes(plain, strlen(plain)));
    return size == MAP_ABSENT ? 0 : (uint8_t)size;
}

static void load_members(struct loader *loader)
{
    struct memory *memory = loader->memory;
    uint64_t entry = exported(loader, "Struct", "s");
    uint64_t stride = exported(loader, "Struct", "EntryArrayStride");
    uint64_t owner_at = exported(loader, "Struct", "EntryTypeNameOffset");
    uint64_t name_at = exported(loader, "Struct", "EntryFieldNameOffset");
    uint64_t type_at = exported(loader, "Struct", "EntryTypeStringOffset");
    uint64_t is_static_at = exported(loader, "Struct", "EntryIsStaticOffset");
    uint64_t offset_at = exported(loader, "Struct", "EntryOffsetOffset");
    uint64_t address_at = exported(loader, "Struct", "EntryAddressOffset");
    char owner[MAX_NAME], name[MAX_NAME], type[MAX_NAME];
    for (size_t i = 0; i < MAX_ENTRIES && read_name(loader, entry + owner_at, owner); i++) {
        for (const struct member_name *row = members; row < members + COUNT_OF(members); row++) {
            if (strcmp(owner, row->type) != 0 || !read_name(loader, entry + name_at, name) ||
                strcmp(name, row->member) != 0)
                continue;
            read_name(loader, entry + type_at, type);
            uint64_t value_at = memory_u32(memory, entry + is_static_at) ? address_at : offset_at;
            loader->vm->fields[row->field] =
                (struct vm_entry){ memory_u64(memory, entry + value_at),
                                   width_of_type(loader, type), true };
        }
        entry += stride;
    }
}

static bool is_complete(const struct vm *vm)
{
    for (enum vm_field field = 0; field < FIRST_OPTIONAL_FIELD; field++)
        if (!vm_has(vm, field))
            return false;
    return (vm_has(vm, ONLY_HEAP) ||
            (vm_has(vm, HEAPS) && vm_has(vm, LIST_LENGTH) && vm_has(vm, LIST_ITEMS))) &&
           (vm_has(vm, NMETHOD_METADATA) ||
            (vm_has(vm, BLOB_MUTABLE_DATA) && vm_has(vm, BLOB_RELOCATION_SIZE))) &&
           (vm_has(vm, NMETHOD_DEPENDENCIES) || vm_has(vm, NMETHOD_IMMUTABLE_DATA)) &&
           (vm_has(vm, POOL_SOURCE_FILE) || vm_has(vm, CLASS_SOURCE_FILE)) &&
           vm_value(vm, PC_DESC_SIZE) > 0;
}

bool vm_load(struct vm *vm, const export_tables *exports)
{
    struct loader loader = { .vm = vm, .memory = vm->context->memory, .exports = exports };
    load_values(&loader, "Type", "EntryTypeNameOffset", "EntrySizeOffset", sizeof(uint64_t));
    load_members(&loader);
    load_values(&loader, "IntConstant", "EntryNameOffset", "EntryValueOffset", sizeof(uint32_t));
    load_values(&loader, "LongConstant", "EntryNameOffset", "EntryValueOffset", sizeof(uint64_t));
    map_free(&loader.size_by_type);
    /* No entry shows this. Java 8, which has no security version, calls itself 25. */
    vm->streams_avoid_zero =
        vm_has(vm, VM_SECURITY_VERSION) && vm_static(vm, VM_MAJOR_VERSION) >= 20;
    return is_complete(vm);
}

bool vm_append_symbol(const struct vm *vm, uint64_t symbol, struct buffer *out)
{
    size_t start = out->size, length = (uint16_t)vm_read(vm, symbol, SYMBOL_LENGTH);
    if (!length ||
        !memory_append(vm->context->memory, symbol + vm_value(vm, SYMBOL_BODY), length, out))
        return false;
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] < ' ') {
            out->size = start;
            return false;
        }
    }
    return true;
}

bool vm_append_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index, struct buffer *out)
{
    if (index == 0 || index >= vm_read(vm, pool, POOL_LENGTH))
        return false;
    uint64_t slot = pool + vm_value(vm, POOL_SIZE) + index * sizeof(uint64_t);
    /* Java 8 keeps a flag in the lowest bit. */
    return vm_append_symbol(vm, memory_u64(vm->context->memory, slot) & ~UINT64_C(1), out);
}

uint8_t vm_next_byte(struct vm_stream *stream)
{
    uint8_t byte;
    stream->failed |= !memory_read(stream->vm->context->memory, stream->address++, &byte, 1);
    return byte;
}

/* A number has up to five bytes, each worth 64 times the one before, and ends at a byte below 192.
 * From Java 20 on, each byte is stored one higher, so that none is zero. */
uint32_t vm_next_number(struct vm_stream *stream)
{
    enum { MAX_BYTES = 5, BITS = 6, FIRST_HIGH_BYTE = 192 };
    uint32_t sum = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = vm_next_byte(stream);
        stream->failed |= byte < stream->vm->streams_avoid_zero;
        sum += (byte - stream->vm->streams_avoid_zero) << (BITS * i);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return stream->failed ? 0 : sum;
}
