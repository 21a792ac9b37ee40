#include "collector/embed/source_spans.h"

#include "collector/embed/source_files.h"

enum {
    LINES_BEFORE = 2,  /* a return type, or `template <…>` */
    LINES_AFTER = 1,   /* a closing brace */
    LONGEST_HEAD = 40, /* a declaration further up than this is taken to be in another file */
    /* Packages and checkouts write a binary and its sources moments apart, in either order. */
    SAME_MOMENT_SECONDS = 2,
};

struct source_span {
    uint32_t path; /* an id in `paths` */
    uint32_t declaration_line, first_line, last_line;
    module_id module;
    bool is_sampled;
};

static struct source_span *span_of(struct source_spans *spans, const struct line_batch *batch,
                                   const struct source_frame *frame)
{
    const struct interned *text = &batch->strings.entries.items[frame->file];
    uint32_t path = interner_add(&spans->paths, text->bytes, text->size);
    uint64_t key = pair_key(path, frame->declaration_line);
    uint32_t index = map_get(&spans->index_by_key, key);
    if (index != MAP_ABSENT)
        return &spans->all.items[index];
    struct source_span span = { path, frame->declaration_line, frame->line, 0, batch->module };
    bool added = path != MAP_ABSENT && vec_push(&spans->all, span) &&
                 map_put(&spans->index_by_key, key, (uint32_t)spans->all.count - 1);
    return added ? &vec_last(&spans->all) : NULL;
}

bool source_spans_add(struct source_spans *spans, const struct line_batch *batch,
                      const struct line_lookup *instruction, bool is_sampled)
{
    for (uint32_t i = 0; i < instruction->frame_count; i++) {
        const struct source_frame *frame = &batch->frames.items[instruction->first_frame + i];
        if (!frame->line)
            continue;
        struct source_span *span = span_of(spans, batch, frame);
        if (!span || (is_sampled && !span->is_sampled &&
                      !vec_push(&spans->sampled, (uint32_t)(span - spans->all.items))))
            return false;
        span->is_sampled |= is_sampled;
        span->first_line = MIN(span->first_line, frame->line);
        span->last_line = MAX(span->last_line, frame->line);
    }
    return true;
}

struct reading {
    struct source_file file;
    bool tried, readable;
};

static struct source_text text_of_span(struct builder *builder, const struct source_span *span,
                                       const struct source_file *file, uint64_t room)
{
    uint32_t first = span->first_line, lines = (uint32_t)file->line_starts.count - 1;
    if (span->declaration_line && first - span->declaration_line <= LONGEST_HEAD)
        first = span->declaration_line;
    first -= MIN(first - 1, (uint32_t)LINES_BEFORE);
    struct source_text row = { .declaration_line = span->declaration_line, .first_line = first };
    if (first > lines)
        return row;
    uint32_t start = file->line_starts.items[first - 1];
    uint32_t end = file->line_starts.items[MIN((uint64_t)span->last_line + LINES_AFTER, lines)];
    if (end - start <= room)
        row.text = builder_bytes(builder, file->text.data + start, end - start);
    return row;
}

static bool is_newer_than_binary(const struct source_file *file, const struct module_files *files)
{
    const struct binary_symbols *symbols = files->symbols;
    time_t built = MAX(symbols->file.opened_as.st_mtime, symbols->debug_file.opened_as.st_mtime);
    return file->modified > built + SAME_MOMENT_SECONDS;
}

/* A process that ended before hearth saw it may seem to have had root's rights, as its parent did.
 * So in place of root's, those of whoever could write the paths count. */
static struct file_view view_for_source(const struct module_files *files)
{
    const struct elf_file *dwarf_file = binary_symbols_dwarf_file(files->symbols, "info");
    const struct stat *author = &(dwarf_file ? dwarf_file : &files->symbols->file)->opened_as;
    if (files->view && files->view->uid != 0)
        return *files->view;
    return (struct file_view){ files->view ? files->view->root : -1, .uid = author->st_uid,
                               .gid = author->st_gid };
}

void source_spans_embed(const struct source_spans *spans, struct builder *builder,
                        struct module_shelf *shelf, uint64_t limit)
{
    struct profile *profile = builder->profile;
    SCOPED(vec_release) VEC(struct reading) readings = { 0 };
    SCOPED(map_free) struct map present = { 0 };
    uint64_t used = 0;
    builder->failed |= !vec_resize(&readings, spans->paths.entries.count);
    vec_each(row, &profile->sources) {
        used += profile_string_size(profile, row->text);
        builder->failed |= !map_put(&present, pair_key(row->file, row->declaration_line), 0);
    }
    for (size_t i = 0; i < spans->sampled.count && used < limit && !builder->failed; i++) {
        const struct source_span *span = &spans->all.items[spans->sampled.items[i]];
        const struct module_files *files = module_shelf_get(shelf, span->module);
        const char *path = spans->paths.entries.items[span->path].bytes;
        struct reading *reading = &readings.items[span->path];
        if (!files)
            continue;
        struct file_view view = view_for_source(files);
        if (!reading->tried)
            reading->readable = source_file_read(&reading->file, &view, path);
        reading->tried = true;
        string_id file = reading->readable ? builder_string(builder, path) : 0;
        if (!file || map_get(&present, pair_key(file, span->declaration_line)) != MAP_ABSENT)
            continue;
        struct source_text row = text_of_span(builder, span, &reading->file, limit - used);
        row.file = file;
        row.flags = is_newer_than_binary(&reading->file, files) ? SOURCE_NEWER_THAN_BINARY : 0;
        used += profile_string_size(profile, row.text);
        builder->failed |= row.text && !vec_push(&profile->sources, row);
    }
    vec_each(reading, &readings)
        source_file_free(&reading->file);
}

void source_spans_free(struct source_spans *spans)
{
    vec_free(&spans->all);
    vec_free(&spans->sampled);
    map_free(&spans->index_by_key);
    interner_free(&spans->paths);
}
