#include "collector/symbols/dwarf_files.h"

#include "core/base/io.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

/* To libdw, NULL means "not looked for yet", and this means "there is none". */
#define NO_SHARED_FILE ((Dwarf *)-1)

static bool path_of_descriptor(int fd, char path[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool needs_missing_zstd(int fd)
{
    enum { ZSTD = 2 };
    SCOPED(elf_file_close) struct elf_file file = { 0 };
    GElf_Chdr header;
    if (!elf_file_open(&file, fcntl(fd, F_DUPFD_CLOEXEC, 0)))
        return false;
    Elf_Scn *section = elf_file_section(&file, ".debug_info", NULL);
    return gelf_getchdr(section, &header) && header.ch_type == ZSTD &&
           elf_compress(section, 0, 0) < 0;
}

static const char *open_shared(struct dwarf_files *files, int fd, const struct debug_search *search)
{
    const char *name;
    const void *id_bytes;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(files->main, &name, &id_bytes);
    if (id_size <= 0)
        return NULL;
    char own_path[PATH_MAX];
    path_of_descriptor(fd, own_path);
    struct build_id id = build_id_of_bytes(id_bytes, (size_t)id_size);
    if (!find_shared_debug_file(&files->shared_file, search, &id, name, own_path) ||
        !(files->shared = dwarf_begin(files->shared_file.fd, DWARF_C_READ)))
        return "the part of its DWARF that dwz moved to a shared file is missing";
    dwarf_setalt(files->shared, NO_SHARED_FILE);
    dwarf_setalt(files->main, files->shared);
    return NULL;
}

const char *dwarf_files_open(struct dwarf_files *files, int fd, const struct debug_search *search)
{
    files->main = dwarf_begin(fd, DWARF_C_READ);
    Dwarf_Off next;
    if (!files->main || dwarf_nextcu(files->main, 0, &next, NULL, NULL, NULL, NULL) != 0) {
        dwarf_files_close(files);
        return needs_missing_zstd(fd)
                   ? "its DWARF is compressed with zstd, which this libelf cannot unpack "
                     "(objcopy --compress-debug-sections=zlib converts it)"
                   : "its DWARF is corrupt";
    }
    dwarf_setalt(files->main, NO_SHARED_FILE);
    return open_shared(files, fd, search);
}

void dwarf_files_close(struct dwarf_files *files)
{
    dwarf_end(files->main);
    dwarf_end(files->shared);
    elf_file_close(&files->shared_file);
    *files = (struct dwarf_files){ 0 };
}

PRINTF_LIKE(1) static bool is_regular_or_absent(const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    struct stat info;
    return length < PATH_MAX && (stat(path, &info) != 0 || S_ISREG(info.st_mode));
}

/* libdw cannot be handed a .dwo file, so every path that it will try is checked first. */
static bool split_paths_are_safe(int fd, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    name = name ? name : dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    char own[PATH_MAX];
    if (!name || !path_of_descriptor(fd, own) || !is_regular_or_absent("%s.dwp", own))
        return false;
    if (name[0] == '/')
        return is_regular_or_absent("%s", name);
    int length = (int)(path_basename(own) - own);
    return is_regular_or_absent("%.*s%s", length, own, name) &&
           (!folder ||
            is_regular_or_absent("%.*s%s/%s", folder[0] == '/' ? 0 : length, own, folder, name));
}

bool dwarf_split_unit(int fd, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    if (!split_paths_are_safe(fd, skeleton) ||
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, unit, NULL, NULL, NULL) != 0 || !unit->cu)
        return false;
    dwarf_setalt(dwarf_cu_getdwarf(unit->cu), NO_SHARED_FILE);
    return true;
}
