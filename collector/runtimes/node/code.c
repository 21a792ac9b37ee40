#include "collector/runtimes/node/code.h"

#include "core/base/io.h"
#include "core/base/oom.h"

#include <string.h>

enum { MAX_CODE_SIZE = 4 << 20, MAX_KEPT_BYTES = 64 << 20, CODE_FIELDS = 4, BYTECODE_FIELDS = 4 };

/* For this long after a check, a frame with the same two addresses as before needs no other. */
static const uint64_t recheck_interval_ns = 25 * NS_PER_MS;
/* How long the last check stands in for one that cannot be made, because the memory is gone. */
static const uint64_t last_check_ns = 100 * NS_PER_MS, last_check_with_closure_ns = NS_PER_SECOND;

void v8_codes_init(struct v8_codes *codes, struct v8_heap *heap, const export_tables *exports)
{
    codes->heap = heap;
    codes->line_reader = (struct v8_line_reader){ heap, &codes->functions };
    v8_bytecode_sizes_read(&codes->sizes, heap, exports);
}

void v8_codes_free(struct v8_codes *codes)
{
    vec_each(code, &codes->all) {
        v8_lines_free(&(*code)->lines);
        vec_free(&(*code)->spans);
        map_free(&(*code)->call_by_offset);
        free(*code);
    }
    vec_free(&codes->all);
    vec_free(&codes->machine_code);
    map_free(&codes->by_bytecode);
    v8_functions_free(&codes->functions);
    codes->bytes = 0;
}

void v8_codes_trim(struct v8_codes *codes)
{
    if (codes->bytes + codes->functions.bytes > MAX_KEPT_BYTES)
        v8_codes_free(codes);
}

static struct v8_code *add_code(struct v8_codes *codes, struct v8_code partial)
{
    struct v8_code *code = oom_check(malloc(sizeof *code));
    if (!code || !vec_push(&codes->all, code)) {
        free(code);
        codes->heap->context->builder->failed = true;
        return NULL;
    }
    *code = partial;
    code->checked_at = codes->heap->context->now;
    return code;
}

static void count_bytes(struct v8_codes *codes, const struct v8_code *code)
{
    codes->bytes += sizeof *code + code->lines.rows.capacity * sizeof(struct v8_line) +
                    code->lines.inlinings.capacity * sizeof(struct v8_inlining) +
                    code->spans.capacity * sizeof(struct v8_span);
}

/* Checking */

static bool is_deopt_data(struct v8_heap *heap, uint64_t value)
{
    const struct v8_layout *layout = &heap->layout;
    int32_t type = v8_type(heap, value);
    return (type == layout->type.fixed_array || type == layout->type.trusted_array ||
            type == layout->type.protected_array) &&
           v8_array_length(heap, value) > (uint32_t)layout->deopt.inlinings;
}

/* The key's object is 0 if no code starts there. Code objects open with their deoptimization data
 * or bytecode, and then their table of positions or offsets. Older versions have their relocations
 * before both. */
static struct v8_code_key read_key(struct v8_heap *heap, uint64_t start)
{
    const struct v8_layout *layout = &heap->layout;
    uint64_t header = start - (uint64_t)layout->code_header + 1, object = header;
    if (layout->type.instruction_stream != V8_ABSENT) {
        object = v8_field(heap, header, V8_WORD);
        bool points_back = false;
        for (int64_t i = 1; i <= CODE_FIELDS; i++)
            points_back |= v8_field(heap, object, i * V8_WORD) == header;
        if (!points_back || v8_type(heap, header) != layout->type.instruction_stream)
            return (struct v8_code_key){ 0 };
    }
    if (v8_type(heap, object) != layout->type.code)
        return (struct v8_code_key){ 0 };
    int32_t first =
        layout->type.trusted_byte_array == V8_ABSENT &&
                v8_type(heap, v8_field(heap, object, V8_WORD)) == layout->type.byte_array
            ? 2 * V8_WORD
            : V8_WORD;
    struct v8_code_key key = {
        .object = object,
        .data = v8_field(heap, object, first),
        .table = v8_field(heap, object, first + V8_WORD),
        .size = memory_u32(heap->context->memory, object - 1 + (uint64_t)layout->code_size),
    };
    uint32_t flags = memory_u32(heap->context->memory, object - 1 + (uint64_t)layout->code_flags);
    key.kind = (int32_t)(flags & (uint32_t)layout->code_kind_mask);
    if (is_deopt_data(heap, key.data))
        key.optimization_id = v8_array_element(heap, key.data, layout->deopt.optimization_id);
    return key;
}

/* A dead function stays intact until its memory is needed, and may point to another's bytecode by
 * then. So bytecode is also recognised by its length and the objects that it points to. */
static uint64_t fingerprint_of(const struct v8_heap *heap, uint64_t bytecode)
{
    uint64_t hash = 0;
    for (int64_t i = 1; i <= BYTECODE_FIELDS; i++)
        hash = hash_mix(hash, v8_field(heap, bytecode, i * V8_WORD));
    return hash;
}

static bool is_in_place(struct v8_heap *heap, const struct v8_code *code)
{
    if (code->kind == V8_BYTECODE)
        return fingerprint_of(heap, code->bytecode) == code->fingerprint &&
               v8_function_bytecode(heap, code->function.key.shared) == code->bytecode &&
               v8_function_is_intact(heap, &code->function.key);
    struct v8_code_key key = read_key(heap, code->start);
    return key.object == code->key.object && key.data == code->key.data &&
           key.table == code->key.table && key.size == code->key.size &&
           key.optimization_id == code->key.optimization_id;
}

/* The process or the isolate has ended, or the page has been released. */
static bool is_gone(const struct v8_heap *heap, const struct v8_code *code)
{
    struct memory *memory = heap->context->memory;
    uint8_t byte;
    return !memory_read(memory, code->kind == V8_BYTECODE ? code->bytecode : code->start, &byte,
                        1) &&
           memory->reads_left > 0;
}

/* A check holds for all samples up to its time. Later ones rely on it only for a module's code,
 * in a process that has not lately put new code in the place of old. */
static bool is_current(struct v8_codes *codes, struct v8_code *code, uint64_t closure)
{
    struct v8_heap *heap = codes->heap;
    uint64_t time = heap->context->time, age = time - MIN(time, code->checked_at);
    bool is_calm = time > codes->restless_until && !code->function.is_evaluated;
    bool has_same_closure = closure && closure == code->closure;
    if (age == 0 || (is_calm && has_same_closure && age < recheck_interval_ns))
        return true;
    if (is_in_place(heap, code)) {
        code->checked_at = heap->context->now;
        return true;
    }
    return is_calm && age < (has_same_closure ? last_check_with_closure_ns : last_check_ns) &&
           is_gone(heap, code);
}

/* A collection can put new code where the old was, and a closure of the new where the old one's
 * was. Where that is likely, code names only samples that were taken after it was read. */
static void note_arrival(struct v8_codes *codes, struct v8_code *code, const struct v8_code *old)
{
    const struct reader_context *context = codes->heap->context;
    bool is_same = old && code->kind != V8_BASELINE &&
                   old->function.frame.function == code->function.frame.function;
    if (is_same) {
        code->not_before = old->not_before;
        return;
    }
    bool was_in_use = old && context->time < old->checked_at + last_check_ns;
    if (was_in_use)
        codes->restless_until = context->now + last_check_with_closure_ns;
    if (was_in_use || code->function.is_evaluated)
        code->not_before = context->now;
}

static struct v8_code *unless_too_new(const struct v8_heap *heap, struct v8_code *code)
{
    return heap->context->time < code->not_before ? NULL : code;
}

/* A closure that has been moved leaves its old copy behind for a while, with only the map replaced,
 * so the map is not looked at. */
bool v8_code_has_closure(struct v8_codes *codes, const struct v8_code *code, uint64_t closure)
{
    struct v8_heap *heap = codes->heap;
    uint64_t shared;
    if (!v8_is_object(closure) || code->kind > V8_OPTIMISED)
        return false;
    if (!memory_read(heap->context->memory, closure - 1 + (uint64_t)heap->layout.closure_shared,
                     &shared, sizeof shared))
        return closure == code->closure && is_gone(heap, code);
    return code->kind == V8_BASELINE ? v8_function_bytecode(heap, shared) == code->bytecode
                                     : shared == code->function.key.shared;
}

bool v8_code_confirm(struct v8_codes *codes, struct v8_code *code, uint64_t closure)
{
    if (!closure || (closure != code->closure && !v8_code_has_closure(codes, code, closure)))
        return false;
    code->closure = closure;
    code->is_confirmed = true;
    return true;
}

/* Bytecode */

static struct v8_code *bytecode_at(const struct v8_codes *codes, uint64_t bytecode)
{
    uint32_t index = map_get(&codes->by_bytecode, bytecode);
    return index == MAP_ABSENT ? NULL : codes->all.items[index];
}

struct v8_code *v8_known_bytecode(struct v8_codes *codes, uint64_t bytecode, uint64_t closure)
{
    struct v8_code *code = bytecode_at(codes, bytecode);
    return code && is_current(codes, code, closure) ? unless_too_new(codes->heap, code) : NULL;
}

struct v8_code *v8_read_bytecode(struct v8_codes *codes, uint64_t bytecode, uint64_t shared,
                                 uint64_t closure)
{
    struct v8_heap *heap = codes->heap;
    struct v8_code *old = bytecode_at(codes, bytecode);
    if (old && old->function.key.shared == shared && is_current(codes, old, closure))
        return unless_too_new(heap, old);
    struct v8_code partial = { .kind = V8_BYTECODE, .bytecode = bytecode, .is_confirmed = true };
    if (!bytecode || v8_function_bytecode(heap, shared) != bytecode ||
        !v8_function_read(&codes->functions, heap, shared, &partial.function))
        return NULL;
    partial.fingerprint = fingerprint_of(heap, bytecode);
    partial.key.size = v8_array_length(heap, bytecode);
    struct v8_code *code = add_code(codes, partial);
    if (!code)
        return NULL;
    v8_lines_of_bytecode(&code->lines, &codes->line_reader, &code->function, bytecode);
    count_bytes(codes, code);
    heap->context->builder->failed |=
        !map_put(&codes->by_bytecode, bytecode, (uint32_t)codes->all.count - 1);
    note_arrival(codes, code, old);
    return unless_too_new(heap, code);
}

/* Machine code */

/* Nothing published leads from an address to its code, so the nearest header is looked for. Returns
 * where the instructions start, or 0. */
static uint64_t find_start(struct v8_heap *heap, uint64_t pc)
{
    enum { ALIGNMENT = 32, CHUNK = 1024, MAX_DISTANCE = 1 << 20 };
    int32_t type = heap->layout.type.instruction_stream;
    if (type == V8_ABSENT)
        type = heap->layout.type.code;
    uint64_t header_size = (uint64_t)heap->layout.code_header, words[CHUNK / V8_WORD], loaded = 0;
    for (uint64_t start = pc / ALIGNMENT * ALIGNMENT; pc - start < MAX_DISTANCE;
         start -= ALIGNMENT) {
        uint64_t header = start - header_size, chunk = header / CHUNK * CHUNK;
        if (chunk != loaded && !memory_read(heap->context->memory, chunk, words, CHUNK))
            return 0;
        loaded = chunk;
        uint64_t word = loaded ? words[(header - chunk) / V8_WORD] : 0;
        if (v8_type_of_map(heap, word) == type && read_key(heap, start).object)
            return start;
    }
    return 0;
}

static void read_baseline(struct v8_codes *codes, struct v8_code *code)
{
    struct v8_heap *heap = codes->heap;
    SCOPED(buffer_free) struct buffer table = { 0 };
    SCOPED(buffer_free) struct buffer bytecode = { 0 };
    code->kind = V8_BASELINE;
    if (v8_read_bytes(heap, code->key.table, &table) &&
        memory_append(
            heap->context->memory, code->bytecode - 1 + (uint64_t)heap->layout.bytecode_data,
            MIN(v8_array_length(heap, code->bytecode), (uint32_t)MAX_CODE_SIZE), &bytecode))
        heap->context->builder->failed |=
            !v8_baseline_spans(&code->spans, &codes->sizes, &table, &bytecode);
}

static struct v8_code *read_machine_code(struct v8_codes *codes, uint64_t start,
                                         struct v8_code_key key)
{
    struct v8_heap *heap = codes->heap;
    struct v8_code partial = { .kind = V8_ORPHANED, .start = start, .key = key };
    if (is_deopt_data(heap, key.data)) {
        uint64_t shared =
            v8_unwrap_function(heap, v8_array_element(heap, key.data, heap->layout.deopt.shared));
        if (!v8_function_read(&codes->functions, heap, shared, &partial.function))
            return NULL;
        partial.kind = V8_OPTIMISED;
    }
    struct v8_code *code = add_code(codes, partial);
    if (!code)
        return NULL;
    code->bytecode = v8_bytecode_behind(heap, key.data);
    if (code->kind == V8_OPTIMISED)
        v8_lines_of_optimised(&code->lines, &codes->line_reader, &code->function, key.table,
                              key.data);
    else if (code->bytecode)
        read_baseline(codes, code);
    else if (key.kind == heap->layout.regexp_kind)
        code->kind = V8_REGEXP;
    else if (key.kind < heap->layout.first_script_kind)
        code->kind = V8_STUB;
    count_bytes(codes, code);
    return code;
}

static void place_code(struct v8_codes *codes, struct v8_code *code)
{
    __auto_type list = &codes->machine_code;
    if (!vec_reserve(list, list->count + 1)) {
        codes->heap->context->builder->failed = true;
        return;
    }
    size_t end = vec_upper_bound(list, start, code->start + code->key.size - 1), first = end;
    while (first > 0 &&
           list->items[first - 1].start + list->items[first - 1].code->key.size > code->start)
        first--;
    memmove(list->items + first + 1, list->items + end, (list->count - end) * sizeof *list->items);
    list->items[first] = (struct v8_placed_code){ code->start, code };
    list->count = list->count + 1 - (end - first);
}

static struct v8_code *placed_at(const struct v8_codes *codes, uint64_t pc)
{
    size_t before = vec_upper_bound(&codes->machine_code, start, pc);
    struct v8_code *code = before ? codes->machine_code.items[before - 1].code : NULL;
    return code && pc - code->start < code->key.size ? code : NULL;
}

bool v8_is_known_code(const struct v8_codes *codes, uint64_t pc)
{
    return placed_at(codes, pc) != NULL;
}

struct v8_code *v8_machine_code(struct v8_codes *codes, uint64_t pc, uint64_t closure)
{
    enum { PAGE_BITS = 12 };
    struct v8_code *old = placed_at(codes, pc);
    if (old && is_current(codes, old, closure))
        return unless_too_new(codes->heap, old);
    uint64_t page = pc >> PAGE_BITS, now = codes->heap->context->time;
    __auto_type failure = &codes->no_code[page % COUNT_OF(codes->no_code)];
    if (failure->page == page && now - failure->time < last_check_ns)
        return NULL;
    uint64_t start = find_start(codes->heap, pc);
    if (!start) {
        failure->page = page;
        failure->time = now;
        return NULL;
    }
    struct v8_code_key key = read_key(codes->heap, start);
    if (pc - start >= key.size || key.size > MAX_CODE_SIZE)
        return NULL;
    struct v8_code *code = read_machine_code(codes, start, key);
    if (!code)
        return NULL;
    place_code(codes, code);
    note_arrival(codes, code, old);
    return unless_too_new(codes->heap, code);
}

int64_t v8_baseline_offset(const struct v8_code *code, uint64_t pc)
{
    if (!code->spans.count)
        return V8_UNKNOWN_OFFSET;
    size_t before = vec_upper_bound(&code->spans, start, pc - code->start);
    return before ? (int64_t)code->spans.items[before - 1].bytecode_offset : V8_ENTRY_OFFSET;
}
