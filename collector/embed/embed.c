#include "collector/embed/embed.h"

#include "collector/embed/branch_targets.h"
#include "collector/embed/code_lines.h"
#include "collector/embed/script_source.h"
#include "collector/embed/source.h"
#include "core/profile/code_index.h"
#include <string.h>

struct hot_location {
    uint64_t heat; /* of its function: its own samples, and an eighth of those in its callees */
    function_id function; /* the physical one */
    module_id module;
    uint64_t address;
};

typedef VEC(struct hot_location) hot_locations;

static int compare_hot_locations(const void *left, const void *right)
{
    const struct hot_location *a = left, *b = right;
    if (a->heat != b->heat)
        return COMPARE(b->heat, a->heat);
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->address, b->address);
}

/* Recursion counts more than once here, which does a ranking no harm. */
static bool heat_locations(u64_vec *heat, const struct profile *profile, const u64_vec *earlier)
{
    size_t count = profile->stacks.count;
    SCOPED(free_pointer) uint64_t *own = calloc(count, sizeof *own);
    SCOPED(free_pointer) uint64_t *below = calloc(count, sizeof *below);
    if (!own || !below || !vec_resize(heat, profile->locations.count))
        return false;
    if (earlier && earlier->count)
        memcpy(own, earlier->items, MIN(count, earlier->count) * sizeof *own);
    vec_each(event, &profile->events)
        for (size_t row = 0; row < event->samples.rows; row++)
            own[event->samples.stack[row]] += samples_count_at(&event->samples, row);
    for (size_t id = count; id-- > 1;) {
        const struct stack *stack = &profile->stacks.items[id];
        below[stack->caller] += own[id] + below[id];
        heat->items[stack->location] += own[id] * OWN_SAMPLE_HEAT + below[id];
    }
    return true;
}

/* Lists the sampled locations, hottest function first. Those of one function are together, by
 * address. Returns false if memory runs out. */
static bool find_hot_locations(hot_locations *sampled, const struct profile *profile,
                               const u64_vec *heat)
{
    SCOPED(vec_release) u64_vec by_function = { 0 };
    if (!vec_resize(&by_function, profile->functions.count))
        return false;
    for (location_id id = 1; id < heat->count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (!heat->items[id])
            continue;
        function_id function = profile_physical_function(profile, id);
        by_function.items[function] += heat->items[id];
        if (!vec_push(sampled, (struct hot_location){ .function = function,
                                                      .module = location->module,
                                                      .address = location->address }))
            return false;
    }
    vec_each(hot, sampled)
        hot->heat = by_function.items[hot->function];
    vec_sort(sampled, compare_hot_locations);
    return true;
}

struct embedding {
    struct builder *builder;
    struct embed_limits limits;
    uint64_t code_bytes_left; /* It limits the search for lines even if no code is kept. */
    struct module_cache cache;
    struct code_index present; /* from an earlier pass */
    struct branch_targets targets;
    struct source_spans spans;
    struct buffer bytes;
    struct listing listing;
};

static void embedding_free(struct embedding *embedding)
{
    module_cache_free(&embedding->cache);
    code_index_free(&embedding->present);
    branch_targets_free(&embedding->targets);
    source_spans_free(&embedding->spans);
    buffer_free(&embedding->bytes);
    listing_free(&embedding->listing);
}

static uint32_t machine_of(const struct elf_file *file)
{
    return file->machine == EM_X86_64    ? MACHINE_X86_64
           : file->machine == EM_386     ? MACHINE_X86
           : file->machine == EM_AARCH64 ? MACHINE_AARCH64
                                         : 0;
}

/* The result has no bytes if they cannot be read, or exceed the limit. */
static struct machine_code read_code(struct embedding *embedding, const struct module_files *files,
                                     uint64_t address)
{
    struct bounds bounds = module_function_at(files, address);
    struct machine_code code = { .address = bounds.start, .size = bounds.end - bounds.start };
    const struct elf_file *binary =
        code.size <= embedding->code_bytes_left ? module_binary(files) : NULL;
    uint8_t *bytes = binary && code.size ? buffer_room(&embedding->bytes, code.size) : NULL;
    embedding->builder->failed |= embedding->bytes.failed;
    if (bytes && elf_file_read(binary, code.address, bytes, code.size) == code.size) {
        code.machine = machine_of(binary);
        code.bytes = bytes;
        embedding->code_bytes_left -= code.size;
    }
    return code;
}

static void note_spans(struct embedding *embedding, const struct line_batch *lines,
                       const struct hot_location *hot, const struct hot_location *end)
{
    for (size_t i = 0; i < lines->lookups.count; i++) {
        uint64_t next =
            i + 1 < lines->lookups.count ? lines->lookups.items[i + 1].address : UINT64_MAX;
        const struct hot_location *first = hot;
        while (hot < end && hot->address < next)
            hot++;
        embedding->builder->failed |=
            !source_spans_add(&embedding->spans, lines, &lines->lookups.items[i], hot > first);
    }
}

static struct code *add_row(struct builder *builder, module_id module,
                            const struct machine_code *code)
{
    struct code row = { .address = code->address,
                        .module = module,
                        .bytes = builder_bytes(builder, code->bytes, code->size),
                        .machine = code->machine };
    builder->failed |= !vec_push(&builder->profile->code, row);
    return builder->failed ? NULL : &vec_last(&builder->profile->code);
}

/* `row` is NULL unless the profile already has this code. From `first` to `end` are all sampled
 * locations in it. */
static void embed_range(struct embedding *embedding, const struct module_files *files,
                        const struct machine_code *code, struct code *row,
                        const struct hot_location *first, const struct hot_location *end)
{
    struct builder *builder = embedding->builder;
    SCOPED(line_batch_free) struct line_batch lines = { .module = first->module };
    builder->failed |= !disassemble(&embedding->listing, code, SYNTAX_NO_TEXT);
    bool has_lines = code_lines_find(&lines, files, &embedding->listing);
    builder->failed |= lines.failed;
    if (has_lines && embedding->limits.source)
        note_spans(embedding, &lines, first, end);
    if (!row && embedding->limits.code)
        row = add_row(builder, first->module, code);
    if (!row)
        return;
    builder->failed |=
        !branch_targets_add(&embedding->targets, first->module, code, &embedding->listing);
    if (has_lines && !(row->flags & CODE_HAS_LINES)) {
        code_lines_store(&lines, builder, first->function);
        row->flags |= CODE_HAS_LINES;
    }
}

/* Embeds the range of code that contains `first`, and returns the first location after it. */
static const struct hot_location *visit(struct embedding *embedding,
                                        const struct hot_location *first,
                                        const struct hot_location *last)
{
    struct profile *profile = embedding->builder->profile;
    const struct module_files *files = module_cache_get(&embedding->cache, first->module);
    if (!files)
        return first + 1;
    const struct code *present =
        code_index_find(&embedding->present, first->module, first->address);
    struct machine_code code =
        present ? machine_code_of(profile, present) : read_code(embedding, files, first->address);
    const struct hot_location *end = first + 1;
    while (end <= last && end->function == first->function &&
           end->address - code.address < code.size)
        end++;
    if (code.bytes)
        embed_range(embedding, files, &code,
                    present ? &profile->code.items[present - profile->code.items] : NULL, first,
                    end);
    return end;
}

static void record_limit(struct builder *builder, const char *key, uint64_t limit)
{
    if (profile_fact_number(builder->profile, key, -1) != (int64_t)limit)
        builder_fact_number(builder, key, (int64_t)limit);
}

void embed_code_and_source(struct builder *builder, const struct embed_request *request)
{
    const struct profile *profile = builder->profile;
    struct embed_limits limits = request->limits;
    record_limit(builder, FACT_CODE_LIMIT_BYTES, limits.code);
    record_limit(builder, FACT_SOURCE_LIMIT_BYTES, limits.source);
    if (!limits.code && !limits.source)
        return;
    SCOPED(embedding_free)
    struct embedding embedding = { builder, limits, limits.code ? limits.code : DEFAULT_CODE_LIMIT,
                                   .cache = { profile, request->provider } };
    vec_each(row, &profile->code)
        embedding.code_bytes_left -=
            MIN(embedding.code_bytes_left, profile_string_size(profile, row->bytes));
    SCOPED(vec_release) hot_locations sampled = { 0 };
    SCOPED(vec_release) u64_vec heat = { 0 };
    builder->failed |= !heat_locations(&heat, profile, request->earlier_samples) ||
                       !find_hot_locations(&sampled, profile, &heat) ||
                       !code_index_build(&embedding.present, profile);
    for (const struct hot_location *hot = sampled.items;
         hot && hot <= &vec_last(&sampled) && !builder->failed &&
         !(request->should_stop && request->should_stop(request->context));)
        hot = visit(&embedding, hot, &vec_last(&sampled));
    branch_targets_name(&embedding.targets, builder, &embedding.cache);
    /* Scripts come first, since the views hide most of the native code beside them. */
    if (request->scripts)
        embed_script_source(builder, request->scripts, &heat, limits.source);
    source_spans_embed(&embedding.spans, builder, &embedding.cache, limits.source);
}
