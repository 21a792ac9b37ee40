#include "collector/embed/source.h"

#include "core/base/io.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
enum {
    LINES_BEFORE = 2,    /* a return type, or `template <…>` */
    LINES_AFTER = 1,     /* a closing brace */
    MAX_HEAD_LINES = 40, /* a declaration further up than this is taken to be in another file */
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
    struct source_span span = { .path = path,
                                .declaration_line = frame->declaration_line,
                                .first_line = frame->line,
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
        span->first_line = MIN(span->first_line, frame->line);
        span->last_line = MAX(span->last_line, frame->line);
    }
    return true;
}

struct source_file {
    struct buffer text;
    u32_vec line_starts; /* with one more for the end */
    time_t modified;
};

enum { MAX_SOURCE_SIZE = 64 << 20 };

static bool is_named_like_source(const char *path)
{
    static const char *const suffixes[] = {
        "c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",    "hpp",  "hxx", "h++", "inc",
        "inl", "ipp", "tcc", "tpp", "def", "ixx", "cppm",  "cu",   "cuh", "m",   "mm",
        "s",   "asm", "rs",  "go",  "zig", "d",   "nim",   "f",    "for", "f90", "f95",
        "f03", "f08", "adb", "ads", "pas", "ml",  "hs",    "cr",   "y",   "yy",  "l",
        "ll",  "pyx", "kt",  "jl",  "cob", "cbl", "swift", "odin",
    };
    const char *name = path_basename(path), *dot = strrchr(name, '.');
    /* The C++ library's headers, as <vector>, have no suffix. */
    if (!dot)
        return strstr(path, "/include/c++/") != NULL;
    for (size_t i = 0; dot > name && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(dot + 1, suffixes[i]) == 0)
            return true;
    return false;
}

static bool opened_file_is_source(int fd)
{
    char path[PATH_MAX];
    return fd_path(fd, path) && is_named_like_source(path);
}

static bool index_lines(struct source_file *file)
{
    const uint8_t *text = file->text.data;
    for (size_t start = 0; start < file->text.size;) {
        const uint8_t *end = memchr(text + start, '\n', file->text.size - start);
        if (!vec_push(&file->line_starts, (uint32_t)start))
            return false;
        start = end ? (size_t)(end - text) + 1 : file->text.size;
    }
    return vec_push(&file->line_starts, (uint32_t)file->text.size);
}

/* Returns false if the file is missing or not allowed. */
static bool source_file_read(struct source_file *file, const struct file_view *view,
                             const char *path)
{
    if (path[0] != '/' || !is_named_like_source(path))
        return false;
    SCOPED(close_fd) int fd = file_view_open_as_program(view, path);
    struct stat info;
    if (fd < 0 || !opened_file_is_source(fd) || fstat(fd, &info) != 0 || info.st_size == 0 ||
        info.st_size > MAX_SOURCE_SIZE)
        return false;
    file->modified = info.st_mtime;
    size_t size = (size_t)info.st_size;
    while (file->text.size < size && read_some(fd, &file->text, size - file->text.size) > 0)
        continue;
    return file->text.size == size && !memchr(file->text.data, '\0', size) && index_lines(file);
}

static void source_file_free(struct source_file *file)
{
    buffer_free(&file->text);
    vec_free(&file->line_starts);
}

struct reading {
    struct source_file file;
    bool tried, readable;
};

static struct source_text text_of_span(struct builder *builder, const struct source_span *span,
                                       const struct source_file *file, uint64_t max_size)
{
    uint32_t first = span->first_line, lines = (uint32_t)file->line_starts.count - 1;
    if (span->declaration_line && first - span->declaration_line <= MAX_HEAD_LINES)
        first = span->declaration_line;
    first -= MIN(first - 1, (uint32_t)LINES_BEFORE);
    struct source_text row = { .declaration_line = span->declaration_line, .first_line = first };
    if (first > lines)
        return row;
    uint32_t start = file->line_starts.items[first - 1];
    uint32_t end = file->line_starts.items[MIN((uint64_t)span->last_line + LINES_AFTER, lines)];
    if (end - start <= max_size)
        row.text = builder_bytes(builder, file->text.data + start, end - start);
    return row;
}

static bool is_newer_than_binary(const struct source_file *file, const struct module_files *files)
{
    const struct binary_symbols *symbols = files->symbols;
    time_t built = MAX(symbols->file.opened_as.st_mtime, symbols->debug_file.opened_as.st_mtime);
    return file->modified > built + SAME_MOMENT_SECONDS;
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
    SCOPED(map_free) struct map present = { 0 };
    uint64_t used = 0;
    builder->failed |= !vec_resize(&readings, spans->paths.entries.count);
    vec_each(row, &profile->sources) {
        used += profile_string_size(profile, row->text);
        builder->failed |= !map_put(&present, pair_key(row->file, row->declaration_line), 0);
    }
    for (size_t i = 0; i < spans->sampled.count && used < limit && !builder->failed; i++) {
        const struct source_span *span = &spans->all.items[spans->sampled.items[i]];
        const struct module_files *files = module_cache_get(cache, span->module);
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
