#include "collector/embed/source.h"

#include "collector/embed/source_file.h"

struct source_span {
    uint32_t path; /* an id in `paths` */
    struct line_span lines;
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
    struct source_span span = { .path = path,
                                .lines = { frame->declaration_line, frame->line },
                                .module = batch->module };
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
        span->lines.first_line = MIN(span->lines.first_line, frame->line);
        span->lines.last_line = MAX(span->lines.last_line, frame->line);
    }
    return true;
}

struct reading {
    struct source_file file;
    bool tried, readable;
};

static bool is_newer_than_binary(const struct source_file *file, const struct module_files *files)
{
    const struct binary_symbols *symbols = files->symbols;
    time_t built = MAX(symbols->file.opened_as.st_mtime, symbols->debug_file.opened_as.st_mtime);
    return source_file_is_newer(file, built);
}

/* A process that exited before hearth saw it inherits its parent's view, which may be root's. So
 * root's rights are replaced with those of the owner of the debug info, who chose the paths. */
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
                        struct module_cache *cache, uint64_t limit)
{
    struct profile *profile = builder->profile;
    SCOPED(vec_release) VEC(struct reading) readings = { 0 };
    struct embedded_source embedded = { 0 };
    builder->failed |= !vec_resize(&readings, spans->paths.entries.count) ||
                       !embedded_source_measure(&embedded, profile);
    for (size_t i = 0; i < spans->sampled.count && embedded.size < limit && !builder->failed; i++) {
        const struct source_span *span = &spans->all.items[spans->sampled.items[i]];
        const struct module_files *files = module_cache_get(cache, span->module);
        const char *path = spans->paths.entries.items[span->path].bytes;
        struct reading *reading = &readings.items[span->path];
        if (!files)
            continue;
        struct file_view view = view_for_source(files);
        if (!reading->tried)
            reading->readable = source_file_read(&reading->file, &view, path, NULL);
        reading->tried = true;
        string_id file = reading->readable ? builder_string(builder, path) : 0;
        if (!file ||
            map_get(&embedded.present, pair_key(file, span->lines.declaration_line)) != MAP_ABSENT)
            continue;
        struct source_text row =
            source_file_excerpt(&reading->file, span->lines, limit - embedded.size, builder);
        row.file = file;
        row.flags = is_newer_than_binary(&reading->file, files) ? SOURCE_NEWER_THAN_BINARY : 0;
        embedded.size += profile_string_size(profile, row.text);
        builder->failed |= row.text && !vec_push(&profile->sources, row);
    }
    vec_each(reading, &readings)
        source_file_free(&reading->file);
    map_free(&embedded.present);
}

void source_spans_free(struct source_spans *spans)
{
    vec_free(&spans->all);
    vec_free(&spans->sampled);
    map_free(&spans->index_by_key);
    interner_free(&spans->paths);
}
