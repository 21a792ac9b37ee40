#include "collector/runtimes/python/code_cache.h"

#include "collector/runtimes/python/line_table.h"
#include "collector/runtimes/reader/script_frames.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/base/text.h"

enum {
    MAX_CACHE_BYTES = 32 << 20,
    MAX_ANCESTORS = 4,
    MAX_FRAMES = 1 << 16,
    MAX_BYTECODE_SIZE = 16 << 20,
    MAX_TABLE_SIZE = 4 << 20,
    /* Code that has lasted is likely to last, so it is checked after this part of its age. */
    CHECK_AGE_DIVISOR = 8,
    MAX_CHECK_INTERVAL_NS = 250 * NS_PER_MS,
};

/* What is read each time that a code object is checked. */
struct code_names {
    struct buffer name, file;
    uint32_t first_line;
    uint64_t fingerprint;
};

static void code_names_free(struct code_names *names)
{
    buffer_free(&names->name);
    buffer_free(&names->file);
}

static bool still_exists(const struct python_heap *heap, const struct chain_frame *frame)
{
    return object_is_live(heap, frame->code, heap->layout.code_type) &&
           memory_u64(heap->memory, frame->code + heap->layout.chain.code_stamp) == frame->stamp;
}

static bool read_names(const struct python_heap *heap, const struct chain_frame *frame,
                       struct code_names *names)
{
    const struct python_layout *layout = &heap->layout;
    struct memory *memory = heap->memory;
    names->first_line = memory_u32(memory, frame->code + layout->code_first_line);
    if (!still_exists(heap, frame) ||
        !object_read_string(heap, memory_u64(memory, frame->code + layout->code_name),
                            &names->name) ||
        !object_read_string(heap, memory_u64(memory, frame->code + layout->code_file),
                            &names->file))
        return false;
    names->fingerprint =
        hash_mix(hash_bytes(buffer_text(&names->name), names->name.size) + names->first_line,
                 hash_bytes(buffer_text(&names->file), names->file.size));
    return true;
}

static bool read_body(const struct python_heap *heap, struct python_code *code)
{
    const struct python_layout *layout = &heap->layout;
    struct memory *memory = heap->memory;
    code->bytecode = code->address + layout->code_bytecode;
    if (layout->minor < PYTHON_INLINED_CALLS) {
        uint64_t bytes = memory_u64(memory, code->bytecode);
        code->bytecode = bytes + BYTES_DATA;
        code->size = memory_u64(memory, bytes + OBJECT_SIZE);
    } else {
        code->size = memory_u64(memory, code->address + OBJECT_SIZE) * sizeof(uint16_t);
    }
    uint64_t table = memory_u64(memory, code->address + layout->code_lines);
    uint64_t size = memory_u64(memory, table + OBJECT_SIZE);
    return code->size <= MAX_BYTECODE_SIZE && size <= MAX_TABLE_SIZE &&
           object_type(heap, table) == layout->bytes_type &&
           memory_append(memory, table + BYTES_DATA, size, &code->lines);
}

/* The name and identity are those that a perf map gives. Lambdas and the like also need their line,
 * as do methods whose class is not known. */
static struct frame make_frame(struct code_cache *cache, const struct chain_frame *frame,
                               struct code_names *names)
{
    const char *bare = buffer_text(&names->name), *file = buffer_text(&names->file);
    bool is_module = strcmp(bare, "<module>") == 0;
    const char *qualified = bare;
    if (cache->heap->layout.minor < PYTHON_INLINED_CALLS && !is_module)
        qualified = qualified_name_find(&cache->qualified, cache->heap, frame->kind, frame->code);
    SCOPED(buffer_free) struct buffer name = { 0 };
    SCOPED(buffer_free) struct buffer identity = { 0 };
    buffer_add_text(&name, qualified ? qualified : bare);
    buffer_printf(&identity, "%s:%s", buffer_text(&name), file);
    if (is_module)
        buffer_printf(&name, " %s", path_basename(file));
    else if (!qualified || ends_with(bare, ">"))
        buffer_printf(&identity, ":%u", names->first_line);
    struct script_function function = { .name = buffer_text(&name),
                                        .identity = buffer_text(&identity),
                                        .file = file,
                                        .is_top_level = is_module,
                                        .first_line = names->first_line };
    cache->context->builder->failed |= name.failed || identity.failed;
    return script_frame(cache->context, &function);
}

static void code_free(struct python_code *code)
{
    buffer_free(&code->lines);
    free(code);
}

/* Code whose instructions overlap the new code's has been freed. Room must have been reserved. */
static void add_range(struct code_cache *cache, struct python_code *code)
{
    struct bytecode_range *ranges = cache->ranges.items;
    size_t end = vec_upper_bound(&cache->ranges, start, code->bytecode + code->size), first = end;
    while (first > 0 && ranges[first - 1].start + ranges[first - 1].code->size >= code->bytecode)
        first--;
    memmove(ranges + first + 1, ranges + end, (cache->ranges.count - end) * sizeof *ranges);
    ranges[first] = (struct bytecode_range){ code->bytecode, code };
    if (first < end)
        code->known_since = UINT64_MAX;
    cache->ranges.count = cache->ranges.count + 1 - (end - first);
}

/* Takes the code, and returns it unless memory runs out. */
static struct python_code *keep_code(struct code_cache *cache, struct python_code *code)
{
    code->first_seen = code->next_check = cache->context->time;
    code->serial = (uint32_t)cache->all.count;
    if (code->lines.failed || !vec_reserve(&cache->all, cache->all.count + 1) ||
        !vec_reserve(&cache->ranges, cache->ranges.count + 1) ||
        !map_put(&cache->index_by_key, hash_mix(code->address, code->stamp), code->serial)) {
        code_free(code);
        return NULL;
    }
    if (map_get(&cache->index_by_address, code->address) != MAP_ABSENT)
        code->known_since = UINT64_MAX;
    cache->context->builder->failed |=
        !map_put(&cache->index_by_address, code->address, code->serial);
    cache->all.items[cache->all.count++] = code;
    cache->bytes += sizeof *code + code->lines.capacity;
    if (cache->heap->layout.minor >= PYTHON_INLINED_CALLS)
        add_range(cache, code);
    return code;
}

static struct python_code *cached_code(struct code_cache *cache, const struct chain_frame *frame)
{
    uint32_t index = map_get(&cache->index_by_key, hash_mix(frame->code, frame->stamp));
    return index == MAP_ABSENT ? NULL : cache->all.items[index];
}

static struct python_code *read_code(struct code_cache *cache, const struct chain_frame *frame)
{
    SCOPED(code_names_free) struct code_names names = { 0 };
    if (!read_names(cache->heap, frame, &names))
        return NULL;
    struct python_code *code = oom_check(malloc(sizeof *code));
    if (!code)
        return NULL;
    *code = (struct python_code){ .address = frame->code,
                                  .stamp = frame->stamp,
                                  .fingerprint = names.fingerprint };
    bool was_read = read_body(cache->heap, code);
    /* If it still exists afterwards, so did everything that it points to. */
    memory_forget(cache->heap->memory);
    if (!was_read || !still_exists(cache->heap, frame)) {
        code_free(code);
        return NULL;
    }
    /* From 3.13 on, a frame of this code lies between a class's caller and its __init__. */
    code->is_hidden = strcmp(buffer_text(&names.file), "__init__") == 0 &&
                      strcmp(buffer_text(&names.name), "__init__") == 0;
    if (!code->is_hidden)
        code->frame = make_frame(cache, frame, &names);
    code->read_at = reader_clock(cache->context);
    return keep_code(cache, code);
}

/* An ancestor may never run the code that its children do, so it is read on their behalf. */
static const struct python_code *find_in_ancestor(struct code_cache *ancestor,
                                                  const struct chain_frame *frame)
{
    code_cache_trim(ancestor);
    struct python_code *code = cached_code(ancestor, frame);
    if (code)
        return code;
    struct memory *memory = ancestor->heap->memory;
    const struct runtime_process *child = memory->process;
    memory_begin(memory, ancestor->context->process, memory->reads_left);
    code = read_code(ancestor, frame);
    memory_begin(memory, child, memory->reads_left);
    if (code)
        code->known_since = code->read_at;
    return code;
}

/* For a forked child that has exited. After a fork, both processes give the same addresses and
 * numbers to different code, so only what was read before the fork counts. A stamp that is a
 * pointer proves nothing, since the child may have replaced that code. */
static struct python_code *inherit_code(struct code_cache *cache, const struct chain_frame *frame)
{
    uint64_t version = frame->stamp >> 32;
    if (cache->heap->layout.minor < PYTHON_CODE_VERSIONS || version == 0)
        return NULL;
    const struct python_code *found = NULL;
    uint64_t forked_at = 0;
    struct code_cache *ancestor = cache;
    for (size_t i = 0; i < MAX_ANCESTORS && !found; i++) {
        forked_at = ancestor->context->forked_at;
        ancestor = cache->parent_of(ancestor->context);
        if (!ancestor)
            return NULL;
        found = find_in_ancestor(ancestor, frame);
    }
    if (!found || found->read_at >= forked_at)
        return NULL;
    struct python_code *code = oom_check(malloc(sizeof *code));
    if (!code)
        return NULL;
    *code = *found;
    code->known_since = 0;
    code->lines = (struct buffer){ 0 };
    buffer_add(&code->lines, found->lines.data, found->lines.size);
    return keep_code(cache, code);
}

/* Before 3.12 the stamp is a pointer, which an allocator may give to the next code at this address
 * too. Samples cannot tell those apart. */
static void check_code(struct code_cache *cache, struct python_code *code,
                       const struct chain_frame *frame)
{
    uint64_t now = cache->context->time;
    if (now <= code->next_check || code->is_ambiguous)
        return;
    code->next_check =
        now + MIN((now - code->first_seen) / CHECK_AGE_DIVISOR, (uint64_t)MAX_CHECK_INTERVAL_NS);
    SCOPED(code_names_free) struct code_names names = { 0 };
    if (!read_names(cache->heap, frame, &names) || names.fingerprint == code->fingerprint)
        return;
    memory_forget(cache->heap->memory);
    code->is_ambiguous = still_exists(cache->heap, frame);
}

static struct python_code *find_code(struct code_cache *cache, const struct chain_frame *frame)
{
    struct python_code *code = cached_code(cache, frame);
    if (!code)
        code = read_code(cache, frame);
    if (!code)
        code = inherit_code(cache, frame);
    bool notes_frame = cache->heap->layout.minor < PYTHON_INLINED_CALLS && frame->address;
    if (!code) {
        if (notes_frame)
            map_remove(&cache->index_by_frame, frame->address);
        return NULL;
    }
    if (notes_frame)
        cache->context->builder->failed |=
            !map_put(&cache->index_by_frame, frame->address, code->serial);
    check_code(cache, code, frame);
    code->last_seen = cache->context->time;
    return code->is_ambiguous ? NULL : code;
}

const struct python_code *code_cache_find(struct code_cache *cache, const struct chain_frame *frame)
{
    const struct reader_context *context = cache->context;
    struct python_code *code = find_code(cache, frame);
    if (code)
        code->known_since =
            MIN(code->known_since, context->time + context->sample->interpreter.delay_ns);
    return code;
}

void code_cache_learn(struct code_cache *cache, const struct chain_frame *frame)
{
    size_t known = cache->all.count;
    struct python_code *code = find_code(cache, frame);
    if (code && code->serial >= known)
        code->known_since = cache->context->now;
}

static const struct python_code *if_it_exists(struct code_cache *cache,
                                              const struct python_code *code)
{
    struct chain_frame frame = { .code = code->address, .stamp = code->stamp };
    if (code->known_since > cache->context->time)
        return NULL;
    bool exists = code->last_seen == cache->context->time || still_exists(cache->heap, &frame);
    return exists ? find_code(cache, &frame) : NULL;
}

const struct python_code *code_cache_containing(struct code_cache *cache, uint64_t address)
{
    size_t after = vec_upper_bound(&cache->ranges, start, address);
    const struct python_code *code = after ? cache->ranges.items[after - 1].code : NULL;
    return code && address - code->bytecode <= code->size ? if_it_exists(cache, code) : NULL;
}

const struct python_code *code_cache_last_in_frame(struct code_cache *cache, uint64_t frame)
{
    uint32_t index = map_get(&cache->index_by_frame, frame);
    return index == MAP_ABSENT ? NULL : if_it_exists(cache, cache->all.items[index]);
}

int64_t code_offset_of_frame(const struct code_cache *cache, const struct python_code *code,
                             const struct chain_frame *frame)
{
    unsigned minor = cache->heap->layout.minor;
    if (minor >= PYTHON_INLINED_CALLS)
        return (int64_t)(frame->position - code->bytecode);
    return (int64_t)(int32_t)frame->position * (minor < PYTHON_RANGE_LINES ? 1 : 2);
}

location_id code_location(struct code_cache *cache, const struct python_code *code, int64_t offset)
{
    enum { NOT_STARTED = -2 };
    struct reader_context *context = cache->context;
    if (!code)
        return unnamed_script_location(context);
    /* A frame that is being set up may still have the position of its predecessor. */
    bool is_inside = offset >= NOT_STARTED && offset <= (int64_t)code->size;
    uint32_t place = is_inside ? (uint32_t)(offset - NOT_STARTED) : UINT32_MAX;
    location_id location = map_get(&cache->location_by_place, pair_key(code->serial, place));
    if (location != MAP_ABSENT)
        return location;
    struct frame frame = code->frame;
    if (is_inside && offset >= 0)
        frame.line = python_line_at(cache->heap->layout.minor,
                                    cursor_over(code->lines.data, code->lines.size),
                                    frame.declaration_line, (uint32_t)offset);
    else if (is_inside)
        frame.line = frame.declaration_line;
    location = script_location(context, builder_frame(context->builder, frame));
    context->builder->failed |=
        !map_put(&cache->location_by_place, pair_key(code->serial, place), location);
    return location;
}

void code_cache_trim(struct code_cache *cache)
{
    if (cache->index_by_frame.count > MAX_FRAMES)
        map_free(&cache->index_by_frame);
    if (cache->bytes > MAX_CACHE_BYTES)
        code_cache_free(cache);
}

void code_cache_free(struct code_cache *cache)
{
    vec_each(code, &cache->all)
        code_free(*code);
    vec_free(&cache->all);
    vec_free(&cache->ranges);
    map_free(&cache->index_by_key);
    map_free(&cache->index_by_address);
    map_free(&cache->index_by_frame);
    map_free(&cache->location_by_place);
    qualified_names_free(&cache->qualified);
    *cache = (struct code_cache){ cache->context, cache->heap, cache->parent_of };
}
