#include "collector/symbols/debug_files.h"

#include "core/base/io.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct hunt {
    const struct debug_search *search;
    struct build_id id;
    uint32_t checksum; /* of the whole file; used where there is no build ID */
    struct elf_file *found;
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

static bool accept_file(const struct hunt *hunt, int fd)
{
    struct elf_file *file = hunt->found;
    if (!elf_file_open(file, fd))
        return false;
    bool useful = elf_file_has_dwarf(file, "info") || elf_file_section(file, ".symtab", NULL);
    if (useful && (hunt->id.size ? build_id_equal(&file->build_id, &hunt->id)
                                 : file_checksum(fd) == hunt->checksum))
        return true;
    elf_file_close(file);
    return false;
}

enum reach { HEARTH_ONLY, EVERY_ROOT };

PRINTF_LIKE(3)
static bool try_path(const struct hunt *hunt, enum reach reach, const char *format, ...)
{
    char path[PATH_MAX], rooted[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    const struct debug_search *search = hunt->search;
    if (reach == EVERY_ROOT && search->paths->symfs) {
        snprintf(rooted, sizeof rooted, "%s/%s", search->paths->symfs, path);
        if (accept_file(hunt, file_view_open(NULL, rooted)))
            return true;
    }
    if (reach == EVERY_ROOT && search->view && search->view->root >= 0 &&
        accept_file(hunt, file_view_open(search->view, path)))
        return true;
    return accept_file(hunt, file_view_open(NULL, path));
}

static bool try_build_id(const struct hunt *hunt)
{
    char id[BUILD_ID_TEXT_SIZE];
    if (hunt->id.size < 2)
        return false;
    build_id_text(&hunt->id, id);
    vec_each(folder, &hunt->search->paths->debug_folders)
        if (try_path(hunt, HEARTH_ONLY, "%s/.build-id/%.2s/%s.debug", *folder, id, id + 2))
            return true;
    return try_path(hunt, EVERY_ROOT, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
}

static bool try_name(const struct hunt *hunt, const char *name)
{
    const char *path = hunt->search->binary_path;
    int length = (int)(path_basename(path) - path);
    vec_each(folder, &hunt->search->paths->debug_folders)
        if (try_path(hunt, HEARTH_ONLY, "%s/%s", *folder, name) ||
            try_path(hunt, HEARTH_ONLY, "%s/%.*s%s", *folder, length, path, name))
            return true;
    return try_path(hunt, EVERY_ROOT, "%.*s%s", length, path, name) ||
           try_path(hunt, EVERY_ROOT, "%.*s.debug/%s", length, path, name) ||
           try_path(hunt, EVERY_ROOT, SYSTEM_DEBUG_FOLDER "%.*s%s", length, path, name);
}

bool find_debug_file(struct elf_file *found, const struct debug_search *search,
                     const struct build_id *id, const struct elf_file *binary)
{
    struct hunt hunt = { search, *id, 0, found };
    if (try_build_id(&hunt))
        return true;
    struct cursor link = elf_file_section_bytes(binary, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_seek(&link, (link.pos + 3) & ~(size_t)3);
    hunt.checksum = cursor_u32(&link);
    return !link.overrun && try_name(&hunt, name);
}
