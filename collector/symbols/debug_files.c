#include "collector/symbols/debug_files.h"

#include "core/base/io.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum quarry { WITH_DWARF, WITH_SYMBOLS, SHARED_DWARF, WITH_CODE };

struct hunt {
    const struct debug_search *search;
    struct build_id id;
    uint32_t checksum; /* of the whole file; used where there is no build ID */
    struct elf_file *found;
    enum quarry quarry;
    bool saw_broken, saw_stranger;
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

static bool is_quarry(const struct elf_file *file, enum quarry quarry)
{
    if (quarry == WITH_CODE)
        return elf_file_has_code(file);
    if (quarry == WITH_SYMBOLS)
        return elf_file_section(file, ".symtab", NULL) != NULL;
    return elf_file_has_dwarf(file, "info") ||
           (quarry == SHARED_DWARF && elf_file_has_dwarf(file, "str"));
}

static bool accept_file(struct hunt *hunt, int fd)
{
    struct elf_file *file = hunt->found;
    if (!elf_file_open(file, fd))
        return false;
    bool belongs = hunt->id.size ? build_id_equal(&file->build_id, &hunt->id)
                                 : file_checksum(fd) == hunt->checksum;
    if (belongs && is_quarry(file, hunt->quarry))
        return true;
    hunt->saw_broken |= belongs && (file->sections_cut || !elf_file_sections_are_sound(file));
    hunt->saw_stranger |= !belongs && !elf_file_has_code(file);
    elf_file_close(file);
    return false;
}

enum reach { HEARTH_ONLY, EVERY_ROOT };

PRINTF_LIKE(3)
static bool try_path(struct hunt *hunt, enum reach reach, const char *format, ...)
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

static bool try_perf_cache(struct hunt *hunt, const char *id)
{
    /* Before perf 4.8 the link led to the file itself. */
    static const char *const names[] = { "/elf", "/debug", "/vdso", "" };
    const struct search_paths *paths = hunt->search->paths;
    for (size_t i = 0; paths->perf_cache && i < COUNT_OF(names); i++)
        if (try_path(hunt, HEARTH_ONLY, "%s/.build-id/%.2s/%s%s", paths->perf_cache, id, id + 2,
                     names[i]) ||
            (paths->symfs && try_path(hunt, HEARTH_ONLY, "%s/.debug/.build-id/%.2s/%s%s",
                                      paths->symfs, id, id + 2, names[i])))
            return true;
    return false;
}

static bool try_build_id(struct hunt *hunt)
{
    char id[BUILD_ID_TEXT_SIZE];
    if (hunt->id.size < 2)
        return false;
    vec_each(file, &hunt->search->paths->files)
        if (build_id_equal(&file->id, &hunt->id) && try_path(hunt, HEARTH_ONLY, "%s", file->path))
            return true;
    build_id_text(&hunt->id, id);
    vec_each(folder, &hunt->search->paths->debug_folders)
        if (try_path(hunt, HEARTH_ONLY, "%s/.build-id/%.2s/%s.debug", *folder, id, id + 2))
            return true;
    return try_path(hunt, EVERY_ROOT, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2) ||
           try_perf_cache(hunt, id);
}

static bool try_name(struct hunt *hunt, const char *name)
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

/* The copy under --symfs may be unstripped where the one that ran is not. */
static bool try_symfs_twin(struct hunt *hunt)
{
    const char *symfs = hunt->search->paths->symfs;
    return symfs && hunt->id.size &&
           try_path(hunt, HEARTH_ONLY, "%s/%s", symfs, hunt->search->binary_path);
}

enum debug_file_result find_debug_file(struct elf_file *found, const struct debug_search *search,
                                       const struct build_id *id, const struct elf_file *binary)
{
    struct cursor link = elf_file_section_bytes(binary, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_seek(&link, (link.pos + 3) & ~(size_t)3);
    struct hunt hunt = { search, *id, cursor_u32(&link), found };
    for (hunt.quarry = WITH_DWARF; hunt.quarry <= WITH_SYMBOLS; hunt.quarry++)
        if (try_build_id(&hunt) || (!link.overrun && try_name(&hunt, name)) ||
            try_symfs_twin(&hunt))
            return DEBUG_FILE_FOUND;
    return hunt.saw_broken     ? DEBUG_FILE_CUT
           : hunt.saw_stranger ? DEBUG_FILE_STALE
                               : DEBUG_FILE_ABSENT;
}

bool find_shared_debug_file(struct elf_file *found, const struct debug_search *search,
                            const struct build_id *id, const char *name, const char *linked_from)
{
    struct hunt hunt = { search, *id, 0, found, SHARED_DWARF };
    int length = name[0] == '/' ? 0 : (int)(path_basename(linked_from) - linked_from);
    if (try_build_id(&hunt) || try_path(&hunt, EVERY_ROOT, "%.*s%s", length, linked_from, name))
        return true;
    const char *in_dwz_folder = strstr(name, "/.dwz/");
    vec_each(folder, &search->paths->debug_folders)
        if (in_dwz_folder && try_path(&hunt, HEARTH_ONLY, "%s%s", *folder, in_dwz_folder))
            return true;
    return false;
}

bool find_binary(struct elf_file *found, const struct debug_search *search,
                 const struct build_id *id)
{
    struct hunt hunt = { search, *id, 0, found, WITH_CODE };
    return id->size &&
           (try_build_id(&hunt) || try_path(&hunt, EVERY_ROOT, "%s", search->binary_path));
}
