#include "collector/runtimes/jvm/blobs.h"

#include "collector/runtimes/jvm/methods.h"
#include "core/base/cursor.h"
#include "core/base/text.h"

void blobs_free(struct blobs *blobs)
{
    vec_free(&blobs->all);
    map_free(&blobs->index_by_address);
}

static void add_heap(struct blobs *blobs, uint64_t address)
{
    const struct vm *vm = blobs->vm;
    uint64_t space = address + vm_value(vm, HEAP_MEMORY);
    blobs->heaps[blobs->heap_count++] = (struct code_heap){
        .start = vm_read(vm, space, SPACE_START),
        .end = vm_read(vm, space, SPACE_END),
        .segment_map = vm_read(vm, address + vm_value(vm, HEAP_SEGMENT_MAP), SPACE_START),
        .segment_shift = vm_read(vm, address, HEAP_SEGMENT_SHIFT) % 32,
    };
}

/* The heaps are reserved before the first stub is generated, and never move. */
static void find_heaps(struct blobs *blobs)
{
    const struct vm *vm = blobs->vm;
    if (!vm_static(vm, CALL_STUB_RETURN))
        return;
    if (vm_has(vm, ONLY_HEAP)) {
        add_heap(blobs, vm_static(vm, ONLY_HEAP));
        return;
    }
    uint64_t list = vm_static(vm, HEAPS), items = vm_read(vm, list, LIST_ITEMS);
    for (uint64_t i = 0; i < MIN(vm_read(vm, list, LIST_LENGTH), COUNT_OF(blobs->heaps)); i++)
        add_heap(blobs, memory_u64(vm->context->memory, items + i * sizeof(uint64_t)));
}

static const struct code_heap *heap_of(struct blobs *blobs, uint64_t address)
{
    if (!blobs->heap_count)
        find_heaps(blobs);
    for (const struct code_heap *heap = blobs->heaps; heap < blobs->heaps + blobs->heap_count;
         heap++)
        if (address >= heap->start && address < heap->end)
            return heap;
    return NULL;
}

bool blobs_contains(struct blobs *blobs, uint64_t address)
{
    return heap_of(blobs, address) != NULL;
}

/* The map has a byte for each segment, which says how far to step back toward the start of its
 * block. Returns the address of the blob in that block, or 0. */
static uint64_t blob_address(const struct vm *vm, const struct code_heap *heap, uint64_t address)
{
    enum { FREE = 0xff, MAX_STEPS = 1 << 14 };
    uint64_t segment = (address - heap->start) >> heap->segment_shift;
    for (size_t i = 0; i < MAX_STEPS; i++) {
        uint8_t step;
        if (!memory_read(vm->context->memory, heap->segment_map + segment, &step, 1) ||
            step == FREE || step > segment)
            break;
        if (step == 0)
            return heap->start + (segment << heap->segment_shift) + vm_value(vm, BLOCK_SIZE);
        segment -= step;
    }
    return 0;
}

/* A blob's header, read at once so that its fields belong together. */
struct header {
    const struct vm *vm;
    uint64_t address;
    size_t size;
    uint8_t bytes[1024]; /* from the start of the block */
};

static uint64_t number_at(const struct header *header, uint64_t offset, enum vm_field field)
{
    struct cursor bytes = cursor_over(header->bytes, header->size);
    cursor_seek(&bytes, offset + vm_value(header->vm, field));
    return cursor_uint(&bytes, header->vm->fields[field].width);
}

static uint64_t number_of(const struct header *header, enum vm_field field)
{
    return number_at(header, vm_value(header->vm, BLOCK_SIZE), field);
}

/* Some versions store a place as a pointer, and others as an offset from `base`. */
static uint64_t place_of(const struct header *header, enum vm_field field, uint64_t base)
{
    bool is_pointer = header->vm->fields[field].width == sizeof(uint64_t);
    return number_of(header, field) + (is_pointer ? 0 : base);
}

/* Returns false if the block is free or cannot be read. */
static bool read_header(struct header *header, struct blobs *blobs, uint64_t address)
{
    const struct vm *vm = blobs->vm;
    header->vm = vm;
    header->address = address;
    header->size = MIN(vm_value(vm, BLOCK_SIZE) + vm_value(vm, NMETHOD_SIZE), sizeof header->bytes);
    if (!memory_read(vm->context->memory, address - vm_value(vm, BLOCK_SIZE), header->bytes,
                     header->size))
        return false;
    blobs->readable_at = vm->context->now;
    return number_at(header, 0, BLOCK_IS_USED) != 0;
}

/* The debug information was once all in the blob, and has moved out part by part. */
static void locate_debug_info(struct blob_layout *layout, const struct header *header)
{
    const struct vm *vm = header->vm;
    bool is_apart = vm_has(vm, NMETHOD_IMMUTABLE_DATA);
    uint64_t base = is_apart ? number_of(header, NMETHOD_IMMUTABLE_DATA) : header->address;
    layout->pcs = place_of(header, NMETHOD_PCS, base);
    layout->scopes = place_of(header, NMETHOD_SCOPES, base);
    layout->pcs_end = is_apart ? layout->scopes : place_of(header, NMETHOD_DEPENDENCIES, base);
    if (vm_has(vm, BLOB_MUTABLE_DATA))
        layout->metadata =
            number_of(header, BLOB_MUTABLE_DATA) + number_of(header, BLOB_RELOCATION_SIZE);
    else
        layout->metadata =
            place_of(header, NMETHOD_METADATA, is_apart ? layout->code_end : header->address);
}

static struct blob_layout layout_of(const struct header *header, enum blob_kind kind)
{
    enum { MAX_FRAME_WORDS = 1 << 20 };
    uint64_t address = header->address, words = number_of(header, BLOB_FRAME_WORDS);
    uint64_t size = number_of(header, BLOB_SIZE);
    struct blob_layout layout = {
        .code = place_of(header, BLOB_CODE, address),
        .code_end = address + (kind == BLOB_METHOD ? number_of(header, BLOB_DATA) : size),
        .frame_size = words < MAX_FRAME_WORDS ? (uint32_t)(words * sizeof(uint64_t)) : 0,
    };
    uint64_t prologue_size = number_of(header, BLOB_FRAME_COMPLETE);
    layout.frame_complete =
        layout.code + (prologue_size < MIN(size, INT16_MAX) ? prologue_size : 0);
    if (kind != BLOB_METHOD)
        return layout;
    layout.method = number_of(header, NMETHOD_METHOD);
    layout.compile_id = number_of(header, NMETHOD_COMPILE_ID);
    layout.original_pc_offset = (int32_t)number_of(header, NMETHOD_ORIGINAL_PC);
    layout.verified_entry = place_of(header, NMETHOD_VERIFIED_ENTRY, layout.code);
    layout.osr_entry = number_of(header, NMETHOD_OSR_ENTRY);
    layout.stubs = place_of(header, NMETHOD_STUBS, address);
    layout.deopt_handlers[0] = place_of(header, NMETHOD_DEOPT_HANDLER, address);
    layout.deopt_handlers[1] = place_of(header, NMETHOD_DEOPT_MH_HANDLER, address);
    locate_debug_info(&layout, header);
    return layout;
}

static enum blob_kind kind_of(const char *name)
{
    static const struct {
        const char *name;
        enum blob_kind kind;
    } kinds[] = {
        { "nmethod", BLOB_METHOD },
        { "native nmethod", BLOB_METHOD },
        { "Interpreter", BLOB_INTERPRETER },
        { "I2C/C2I adapters", BLOB_ADAPTERS },
        { "MethodHandles adapters", BLOB_METHOD_HANDLES },
        { "vtable chunks", BLOB_DISPATCH },
        { "InlineCacheBuffer", BLOB_DISPATCH },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return kinds[i].kind;
    return BLOB_STUBS;
}

/* No two compilations have the same ID. */
static bool is_same_code(const struct blob_layout *a, const struct blob_layout *b)
{
    return a->compile_id == b->compile_id && a->code == b->code && a->code_end == b->code_end &&
           a->frame_size == b->frame_size && a->pcs == b->pcs && a->metadata == b->metadata;
}

bool blobs_check(struct blobs *blobs, struct code_blob *blob)
{
    const struct reader_context *context = blobs->vm->context;
    if (context->time <= blob->checked_at)
        return true;
    if (!blob->checked_at)
        return false;
    struct header header;
    if (read_header(&header, blobs, blob->address)) {
        struct blob_layout layout = layout_of(&header, blob->kind);
        blob->checked_at = is_same_code(&blob->layout, &layout) ? context->now : 0;
    } else if (vm_has_exited(blobs->vm)) {
        /* In practice only methods are freed. */
        return blob->kind != BLOB_METHOD ||
               context->time < blob->checked_at + TRUSTED_AFTER_EXIT_NS;
    } else {
        blob->checked_at = 0;
    }
    return blob->checked_at != 0;
}

/* `known` is the blob that had this address before, or NULL. */
static struct code_blob *read_blob(struct blobs *blobs, uint64_t address, struct code_blob *known)
{
    const struct reader_context *context = blobs->vm->context;
    struct code_blob blob = { .address = address, .checked_at = context->now };
    struct header header;
    if (!read_header(&header, blobs, address) ||
        !memory_text(context->memory, number_of(&header, BLOB_NAME), blob.name, sizeof blob.name))
        return NULL;
    blob.known_since = reader_clock(context);
    blob.kind = kind_of(blob.name);
    blob.layout = layout_of(&header, blob.kind);
    if (known) {
        blob.generation = known->generation + 1;
        blob.doubted_until = known->kind == BLOB_METHOD ? blob.known_since : 0;
        *known = blob;
        return known;
    }
    if (vec_push(&blobs->all, blob) &&
        map_put(&blobs->index_by_address, address, (uint32_t)blobs->all.count - 1))
        return &vec_last(&blobs->all);
    context->builder->failed = true;
    return NULL;
}

static bool blob_contains(const struct code_blob *blob, uint64_t address)
{
    return address >= blob->layout.code && address < blob->layout.code_end;
}

static struct code_blob *find_after_exit(struct blobs *blobs, uint64_t address)
{
    if (blobs->vm->context->time >= blobs->readable_at + TRUSTED_AFTER_EXIT_NS)
        return NULL;
    struct code_blob *newest = NULL;
    vec_each(blob, &blobs->all)
        if (blob_contains(blob, address) && (!newest || blob->checked_at > newest->checked_at))
            newest = blob;
    return newest && blobs_check(blobs, newest) ? newest : NULL;
}

struct code_blob *blobs_find(struct blobs *blobs, uint64_t address)
{
    const struct code_heap *heap = heap_of(blobs, address);
    uint64_t start = heap ? blob_address(blobs->vm, heap, address) : 0;
    if (!start)
        return vm_has_exited(blobs->vm) ? find_after_exit(blobs, address) : NULL;
    uint32_t index = map_get(&blobs->index_by_address, start);
    struct code_blob *blob = index == MAP_ABSENT ? NULL : &blobs->all.items[index];
    if (!blob || !blobs_check(blobs, blob))
        blob = read_blob(blobs, start, blob);
    return blob && blob_contains(blob, address) ? blob : NULL;
}
