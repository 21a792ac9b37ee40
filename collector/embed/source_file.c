#include "collector/embed/source_file.h"

#include "core/base/io.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    LINES_BEFORE = 2,    /* a return type, or `template <…>` */
    LINES_AFTER = 1,     /* a closing brace */
    MAX_HEAD_LINES = 40, /* a declaration further up than this is taken to be in another file */
};

enum { MAX_SOURCE_SIZE = 64 << 20 };

static const char *const compiled_suffixes[] = {
    "c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",    "hpp",  "hxx", "h++", "inc",
    "inl", "ipp", "tcc", "tpp", "def", "ixx", "cppm",  "cu",   "cuh", "m",   "mm",
    "s",   "asm", "rs",  "go",  "zig", "d",   "nim",   "f",    "for", "f90", "f95",
    "f03", "f08", "adb", "ads", "pas", "ml",  "hs",    "cr",   "y",   "yy",  "l",
    "ll",  "pyx", "kt",  "jl",  "cob", "cbl", "swift", "odin", NULL,
};

static bool is_named_like_source(const char *path, const char *const *suffixes)
{
    const char *name = path_basename(path), *dot = strrchr(name, '.');
    /* The C++ library's headers, as <vector>, have no suffix. */
    if (!dot)
        return suffixes == compiled_suffixes && strstr(path, "/include/c++/") != NULL;
    for (size_t i = 0; dot > name && suffixes[i]; i++)
        if (strcasecmp(dot + 1, suffixes[i]) == 0)
            return true;
    return false;
}

static bool opened_file_is_source(int fd, const char *const *suffixes)
{
    char path[PATH_MAX];
    return fd_path(fd, path) && is_named_like_source(path, suffixes);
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

bool source_file_read(struct source_file *file, const struct file_view *view, const char *path,
                      const char *const *suffixes)
{
    suffixes = suffixes ? suffixes : compiled_suffixes;
    file->text.size = file->line_starts.count = 0;
    if (path[0] != '/' || !is_named_like_source(path, suffixes))
        return false;
    SCOPED(close_fd) int fd = file_view_open_as_program(view, path);
    struct stat info;
    if (fd < 0 || !opened_file_is_source(fd, suffixes) || fstat(fd, &info) != 0 ||
        info.st_size == 0 || info.st_size > MAX_SOURCE_SIZE)
        return false;
    file->modified = info.st_mtime;
    size_t size = (size_t)info.st_size;
    while (file->text.size < size && read_some(fd, &file->text, size - file->text.size) > 0)
        continue;
    return file->text.size == size && !memchr(file->text.data, '\0', size) && index_lines(file);
}

void source_file_free(struct source_file *file)
{
    buffer_free(&file->text);
    vec_free(&file->line_starts);
}

struct line_span line_span_with_context(struct line_span span)
{
    if (span.declaration_line && span.first_line - span.declaration_line <= MAX_HEAD_LINES)
        span.first_line = span.declaration_line;
    span.first_line -= MIN(span.first_line - 1, (uint32_t)LINES_BEFORE);
    span.last_line += MIN(UINT32_MAX - span.last_line, (uint32_t)LINES_AFTER);
    return span;
}

struct source_text source_file_excerpt(const struct source_file *file, struct line_span span,
                                       uint64_t max_size, struct builder *builder)
{
    span = line_span_with_context(span);
    uint32_t first = span.first_line, lines = (uint32_t)file->line_starts.count - 1;
    struct source_text row = { .declaration_line = span.declaration_line, .first_line = first };
    if (first > lines)
        return row;
    uint32_t start = file->line_starts.items[first - 1];
    uint32_t end = file->line_starts.items[MIN(span.last_line, lines)];
    if (end - start <= max_size)
        row.text = builder_bytes(builder, file->text.data + start, end - start);
    return row;
}

bool embedded_source_measure(struct embedded_source *embedded, const struct profile *profile)
{
    vec_each(row, &profile->sources) {
        embedded->size += profile_string_size(profile, row->text);
        if (!map_put(&embedded->present, pair_key(row->file, row->declaration_line), 0))
            return false;
    }
    return true;
}
