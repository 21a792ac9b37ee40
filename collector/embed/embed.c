#include "collector/embed/embed.h"

#include "collector/embed/branch_targets.h"
#include "collector/embed/code_lines.h"
#include "collector/embed/hot_places.h"
#include "collector/embed/source_spans.h"
#include "core/profile/code_index.h"

struct embedding {
    struct builder *builder;
    struct embed_limits limits;
    uint64_t code_room; /* without code, it still bounds the work of finding lines */
    struct module_shelf shelf;
    struct code_index present; /* from an earlier pass */
    struct branch_targets targets;
    struct source_spans spans;
    struct buffer bytes;
    struct listing listing;
};

static void embedding_free(struct embedding *embedding)
{
    module_shelf_free(&embedding->shelf);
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

/* Gives no bytes if there are none to be had, or no room for them. */
static struct machine_code read_code(struct embedding *embedding, const struct module_files *files,
                                     uint64_t address)
{
    struct bounds bounds = module_function_at(files, address);
    struct machine_code code = { .address = bounds.start, .size = bounds.end - bounds.start };
    const struct elf_file *binary = code.size <= embedding->code_room ? module_binary(files) : NULL;
    uint8_t *bytes = binary && code.size ? buffer_room(&embedding->bytes, code.size) : NULL;
    embedding->builder->failed |= embedding->bytes.failed;
    if (bytes && elf_file_read(binary, code.address, bytes, code.size) == code.size) {
        code.machine = machine_of(binary);
        code.bytes = bytes;
        embedding->code_room -= code.size;
    }
    return code;
}

static void note_spans(struct embedding *embedding, const struct line_batch *lines,
                       const struct hot_place *place, const struct hot_place *end)
{
    for (size_t i = 0; i < lines->lookups.count; i++) {
        uint64_t next =
            i + 1 < lines->lookups.count ? lines->lookups.items[i + 1].address : UINT64_MAX;
        const struct hot_place *first = place;
        while (place < end && place->address < next)
            place++;
        embedding->builder->failed |=
            !source_spans_add(&embedding->spans, lines, &lines->lookups.items[i], place > first);
    }
}

static struct code *add_row(struct builder *builder, module_id module,
                            const struct machine_code *code)
{
    struct code row = { code->address, module, builder_bytes(builder, code->bytes, code->size),
                        code->machine };
    builder->failed |= !vec_push(&builder->profile->code, row);
    return builder->failed ? NULL : &vec_last(&builder->profile->code);
}

/* `row` is the code's own if the profile has it already, and the places are all that it holds. */
static void embed_piece(struct embedding *embedding, const struct module_files *files,
                        const struct machine_code *code, struct code *row,
                        const struct hot_place *first, const struct hot_place *end)
{
    struct builder *builder = embedding->builder;
    SCOPED(line_batch_free) struct line_batch lines = { .module = first->module };
    builder->failed |= !disassemble(&embedding->listing, code, SYNTAX_NO_TEXT);
    bool has_lines = code_lines_find(&lines, files, &embedding->listing);
    builder->failed |= lines.failed;
    if (has_lines && embedding->limits.source)
        note_spans(embedding, &lines, first, end);
    if (!row && (!embedding->limits.code || !(row = add_row(builder, first->module, code))))
        return;
    builder->failed |=
        !branch_targets_add(&embedding->targets, first->module, code, &embedding->listing);
    if (has_lines && !(row->flags & CODE_HAS_LINES)) {
        code_lines_store(&lines, builder, first->function);
        row->flags |= CODE_HAS_LINES;
    }
}

/* Gives the first place after the piece of code that holds `first`. */
static const struct hot_place *visit(struct embedding *embedding, const struct hot_place *first,
                                     const struct hot_place *last)
{
    struct profile *profile = embedding->builder->profile;
    const struct module_files *files = module_shelf_get(&embedding->shelf, first->module);
    if (!files)
        return first + 1;
    const struct code *present =
        code_index_find(&embedding->present, first->module, first->address);
    struct machine_code code =
        present ? machine_code_of(profile, present) : read_code(embedding, files, first->address);
    const struct hot_place *end = first + 1;
    while (end <= last && end->function == first->function &&
           end->address - code.address < code.size)
        end++;
    if (code.bytes)
        embed_piece(embedding, files, &code,
                    present ? &profile->code.items[present - profile->code.items] : NULL, first,
                    end);
    return end;
}

static void state_limit(struct builder *builder, const char *key, uint64_t limit)
{
    if (profile_fact_number(builder->profile, key, -1) != (int64_t)limit)
        builder_fact_number(builder, key, (int64_t)limit);
}

void embed_code_and_source(struct builder *builder, const struct embed_request *request)
{
    const struct profile *profile = builder->profile;
    struct embed_limits limits = request->limits;
    state_limit(builder, FACT_CODE_LIMIT_BYTES, limits.code);
    state_limit(builder, FACT_SOURCE_LIMIT_BYTES, limits.source);
    if (!limits.code && !limits.source)
        return;
    SCOPED(embedding_free)
    struct embedding embedding = { builder, limits, limits.code ? limits.code : USUAL_CODE_LIMIT,
                                   .shelf = { profile, request->lender } };
    vec_each(row, &profile->code)
        embedding.code_room -= MIN(embedding.code_room, profile_string_size(profile, row->bytes));
    SCOPED(vec_release) hot_places places = { 0 };
    builder->failed |= !hot_places_find(&places, profile, request->earlier_samples) ||
                       !code_index_build(&embedding.present, profile);
    for (const struct hot_place *place = places.items;
         place && place <= &vec_last(&places) && !builder->failed &&
         !(request->should_stop && request->should_stop(request->context));)
        place = visit(&embedding, place, &vec_last(&places));
    branch_targets_name(&embedding.targets, builder, &embedding.shelf);
    source_spans_embed(&embedding.spans, builder, &embedding.shelf, limits.source);
}
