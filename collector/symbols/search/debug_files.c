#include "collector/symbols/search/debug_files.h"

#include "core/base/io.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum needs { WITH_DWARF, WITH_SYMBOLS, SHARED_DWARF, WITH_CODE };

struct finder {
    const struct debug_search *search;
    struct build_id id;
    uint32_t checksum; /* of the whole file; used where there is no build ID */
    struct elf_file *found;
    enum needs needs;
    bool saw_corrupt, saw_other_build;
};

static uint32_t file_checksum(int fd)
{
    uLong crc = 0;
    uint8_t block[65536];
    ssize_t got;
    for (off_t offset = 0; (got = pread(fd, block, sizeof block, offset)) > 0; offset += got)
        crc = crc32(crc, block, (uInt)got);
    return (uint32_t)crc;
}

static bool has_contents(const struct elf_file *file, enum needs needs)
{
    if (needs == WITH_CODE)
        return elf_file_has_code(file);
    if (needs == WITH_SYMBOLS)
        return elf_file_section(file, ".symtab", NULL) != NULL;
    return elf_file_has_dwarf(file, "info") ||
           (needs == SHARED_DWARF && elf_file_has_dwarf(file, "str"));
}

static bool accept_file(struct finder *finder, int fd)
{
    struct elf_file *file = finder->found;
    if (!elf_file_open(file, fd))
        return false;
    bool belongs = finder->id.size ? build_id_equal(&file->build_id, &finder->id)
                                   : file_checksum(fd) == finder->checksum;
    if (belongs && has_contents(file, finder->needs))
        return true;
    finder->saw_corrupt |=
        belongs && (file->sections_truncated || !elf_file_sections_are_valid(file));
    finder->saw_other_build |= !belongs && !elf_file_has_code(file);
    elf_file_close(file);
    return false;
}

enum reach { HEARTH_ONLY, EVERY_ROOT };

PRINTF_LIKE(3)
static bool try_path(struct finder *finder, enum reach reach, const char *format, ...)
{
    char path[PATH_MAX], rooted[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    const struct debug_search *search = finder->search;
    if (reach == EVERY_ROOT && search->paths->symfs) {
        snprintf(rooted, sizeof rooted, "%s/%s", search->paths->symfs, path);
        if (accept_file(finder, file_view_open(NULL, rooted)))
            return true;
    }
    if (reach == EVERY_ROOT && search->view && search->view->root >= 0 &&
        accept_file(finder, file_view_open(search->view, path)))
        return true;
    return accept_file(finder, file_view_open(NULL, path));
}

static bool try_perf_cache(struct finder *finder, const char *id)
{
    /* Before perf 4.8 the link led to the file itself. */
    static const char *const names[] = { "/elf", "/debug", "/vdso", "" };
    const struct search_paths *paths = finder->search->paths;
    for (size_t i = 0; paths->perf_cache && i < COUNT_OF(names); i++)
        if (try_path(finder, HEARTH_ONLY, "%s/.build-id/%.2s/%s%s", paths->perf_cache, id, id + 2,
                     names[i]) ||
            (paths->symfs && try_path(finder, HEARTH_ONLY, "%s/.debug/.build-id/%.2s/%s%s",
                                      paths->symfs, id, id + 2, names[i])))
            return true;
    return false;
}

static bool try_build_id(struct finder *finder)
{
    char id[BUILD_ID_TEXT_SIZE];
    if (finder->id.size < 2)
        return false;
    vec_each(file, &finder->search->paths->files)
        if (build_id_equal(&file->id, &finder->id) &&
            try_path(finder, HEARTH_ONLY, "%s", file->path))
            return true;
    build_id_text(&finder->id, id);
    vec_each(folder, &finder->search->paths->debug_folders)
        if (try_path(finder, HEARTH_ONLY, "%s/.build-id/%.2s/%s.debug", *folder, id, id + 2))
            return true;
    return try_path(finder, EVERY_ROOT, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id,
                    id + 2) ||
           try_perf_cache(finder, id);
}

static bool try_name(struct finder *finder, const char *name)
{
    const char *path = finder->search->binary_path;
    int length = (int)(path_basename(path) - path);
    vec_each(folder, &finder->search->paths->debug_folders)
        if (try_path(finder, HEARTH_ONLY, "%s/%s", *folder, name) ||
            try_path(finder, HEARTH_ONLY, "%s/%.*s%s", *folder, length, path, name))
            return true;
    return try_path(finder, EVERY_ROOT, "%.*s%s", length, path, name) ||
           try_path(finder, EVERY_ROOT, "%.*s.debug/%s", length, path, name) ||
           try_path(finder, EVERY_ROOT, SYSTEM_DEBUG_FOLDER "%.*s%s", length, path, name);
}

/* The copy under --symfs may be unstripped where the one that ran is not. */
static bool try_symfs_copy(struct finder *finder)
{
    const char *symfs = finder->search->paths->symfs;
    return symfs && finder->id.size &&
           try_path(finder, HEARTH_ONLY, "%s/%s", symfs, finder->search->binary_path);
}

enum debug_file_result find_debug_file(struct elf_file *found, const struct debug_search *search,
                                       const struct build_id *id, const struct elf_file *binary)
{
    struct cursor link = elf_file_section_bytes(binary, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_seek(&link, (link.pos + 3) & ~(size_t)3);
    struct finder finder = {
        .search = search, .id = *id, .checksum = cursor_u32(&link), .found = found
    };
    for (finder.needs = WITH_DWARF; finder.needs <= WITH_SYMBOLS; finder.needs++)
        if (try_build_id(&finder) || (!link.overrun && try_name(&finder, name)) ||
            try_symfs_copy(&finder))
            return DEBUG_FILE_FOUND;
    if (finder.saw_corrupt)
        return DEBUG_FILE_CORRUPT;
    return finder.saw_other_build ? DEBUG_FILE_STALE : DEBUG_FILE_ABSENT;
}

bool find_shared_debug_file(struct elf_file *found, const struct debug_search *search,
                            const struct build_id *id, const char *name, const char *linked_from)
{
    struct finder finder = { .search = search, .id = *id, .found = found, .needs = SHARED_DWARF };
    int length = name[0] == '/' ? 0 : (int)(path_basename(linked_from) - linked_from);
    if (try_build_id(&finder) || try_path(&finder, EVERY_ROOT, "%.*s%s", length, linked_from, name))
        return true;
    const char *in_dwz_folder = strstr(name, "/.dwz/");
    vec_each(folder, &search->paths->debug_folders)
        if (in_dwz_folder && try_path(&finder, HEARTH_ONLY, "%s%s", *folder, in_dwz_folder))
            return true;
    return false;
}

bool find_binary(struct elf_file *found, const struct debug_search *search,
                 const struct build_id *id)
{
    struct finder finder = { .search = search, .id = *id, .found = found, .needs = WITH_CODE };
    return id->size &&
           (try_build_id(&finder) || try_path(&finder, EVERY_ROOT, "%s", search->binary_path));
}
