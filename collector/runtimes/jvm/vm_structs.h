/* The layout of HotSpot's structures, which it publishes for debuggers in gHotSpotVMStructs and the
 * tables beside it. Fields are found by name, so a version in which they have only moved needs no
 * change here. */
#pragma once

#include "collector/runtimes/reader/reader.h"

/* The names that each has had are in vm_structs.c. */
enum vm_field {
    /* Every version has these. */
    VM_RELEASE,
    VM_MAJOR_VERSION,
    CALL_STUB_RETURN,
    INTERPRETER_QUEUE,
    QUEUE_BUFFER,
    QUEUE_END,
    CODELET_SIZE,
    CODELET_DESCRIPTION,
    CODELET_BYTECODE,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_START,
    SPACE_END,
    BLOCK_SIZE,
    BLOCK_IS_USED,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_WORDS,
    BLOB_FRAME_COMPLETE,
    BLOB_CODE,
    BLOB_DATA,
    NMETHOD_SIZE,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_VERIFIED_ENTRY,
    NMETHOD_OSR_ENTRY,
    NMETHOD_STUBS,
    NMETHOD_DEOPT_HANDLER,
    NMETHOD_ORIGINAL_PC,
    NMETHOD_PCS,
    NMETHOD_SCOPES,
    PC_DESC_SIZE,
    PC_DESC_PC,
    PC_DESC_SCOPE,
    ENTRY_BCI,
    METHOD_CONST,
    CONST_SIZE,
    CONST_TOTAL_WORDS,
    CONST_POOL,
    CONST_FLAGS,
    CONST_HAS_LINES,
    CONST_CODE_SIZE,
    CONST_NAME,
    CONST_SIGNATURE,
    POOL_SIZE,
    POOL_HOLDER,
    POOL_LENGTH,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,

    /* Every version has some of these. */
    FIRST_OPTIONAL_FIELD,
    VM_SECURITY_VERSION = FIRST_OPTIONAL_FIELD,
    ONLY_HEAP,
    HEAPS,
    LIST_LENGTH,
    LIST_ITEMS,
    BLOB_MUTABLE_DATA,
    BLOB_RELOCATION_SIZE,
    NMETHOD_DEOPT_MH_HANDLER,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_METADATA,
    NMETHOD_DEPENDENCIES,
    POOL_SOURCE_FILE,
    CLASS_SOURCE_FILE,

    /* For the count of unloaded classes. */
    COUNTERS,
    COUNTERS_FIRST,
    COUNTERS_COUNT,
    COUNTER_SIZE,
    COUNTER_NAME,
    COUNTER_VALUE,

    /* For the names of threads. */
    FIRST_THREAD,
    THREAD_NEXT,
    THREAD_LIST,
    THREAD_LIST_LENGTH,
    THREAD_LIST_ITEMS,
    THREAD_STACK_BASE,
    THREAD_STACK_SIZE,
    THREAD_OBJECT,
    HANDLE_OBJECT,
    OBJECT_CLASS,
    NARROW_OOP_BASE,
    NARROW_OOP_SHIFT,
    NARROW_CLASS_BASE,
    NARROW_CLASS_SHIFT,
    HEADER_CLASS_SHIFT,
    CLASS_SUPER,
    CLASS_POOL,
    CLASS_FIELDS,
    CLASS_FIELD_STREAM,
    BYTE_ARRAY_ITEMS,
    FIELD_SLOTS,
    FIELD_NAME_SLOT,
    FIELD_OFFSET_SLOT,
    FIELD_TAG_BITS,
    FIELD_IS_INITIALIZED,
    FIELD_IS_GENERIC,
    FIELD_IS_CONTENDED,
    VM_FIELD_COUNT,
};

struct vm {
    struct reader_context *context;
    struct vm_entry {
        /* A member's offset, a static member's address, a type's size or a constant. */
        uint64_t value;
        uint8_t width; /* of a member */
        bool is_present;
    } fields[VM_FIELD_COUNT];
    bool streams_avoid_zero; /* see vm_next_number */
};

/* Fills in a zeroed `vm` whose context is set. Returns false if an entry that every version has is
 * missing. The tables are incomplete until the library's constructors have run. */
bool vm_load(struct vm *vm, const export_tables *exports);

static inline bool vm_has(const struct vm *vm, enum vm_field field)
{
    return vm->fields[field].is_present;
}

static inline uint64_t vm_value(const struct vm *vm, enum vm_field field)
{
    return vm->fields[field].value;
}

/* Reads a member of the object at this address. Returns 0 if it is absent or cannot be read. */
static inline uint64_t vm_read(const struct vm *vm, uint64_t object, enum vm_field field)
{
    return memory_number(vm->context->memory, object + vm_value(vm, field),
                         vm->fields[field].width);
}

static inline uint64_t vm_static(const struct vm *vm, enum vm_field field)
{
    return vm_read(vm, 0, field);
}

static inline bool vm_has_exited(const struct vm *vm)
{
    return vm_static(vm, VM_RELEASE) == 0;
}

/* Each appends a Symbol's text, and returns false if it cannot be a name. */
bool vm_append_symbol(const struct vm *vm, uint64_t symbol, struct buffer *out);
bool vm_append_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index, struct buffer *out);

/* A place in one of HotSpot's streams of compressed numbers. A failure sticks. */
struct vm_stream {
    const struct vm *vm;
    uint64_t address;
    bool failed;
};

uint8_t vm_next_byte(struct vm_stream *stream);
uint32_t vm_next_number(struct vm_stream *stream);
