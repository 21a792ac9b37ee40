#include "collector/embed/source_files.h"

#include "core/base/io.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { LARGEST_SOURCE = 64 << 20 };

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
    char link[32], path[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[MAX(length, 0)] = '\0';
    return is_named_like_source(path);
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

bool source_file_read(struct source_file *file, const struct file_view *view, const char *path)
{
    if (path[0] != '/' || !is_named_like_source(path))
        return false;
    SCOPED(close_fd) int fd = file_view_open_as_program(view, path);
    struct stat info;
    if (fd < 0 || !opened_file_is_source(fd) || fstat(fd, &info) != 0 || info.st_size == 0 ||
        info.st_size > LARGEST_SOURCE)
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
