#include "collector/symbols/dwarf/dwarf_files.h"

#include "core/base/io.h"

#include <dwarf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

/* To libdw, NULL means "not looked for yet", and this means "there is none". */
#define NO_SHARED_FILE ((Dwarf *)-1)

static const char *open_shared(struct dwarf_files *files, int fd, const struct debug_search *search)
{
    SCOPED(elf_file_close) struct elf_file file = { 0 };
    elf_file_open(&file, fcntl(fd, F_DUPFD_CLOEXEC, 0));
    struct shared_link link = elf_file_shared_link(&file);
    if (!link.id.size)
        return NULL;
    char own_path[PATH_MAX];
    fd_path(fd, own_path);
    if (!find_shared_debug_file(&files->shared_file, search, &link.id, link.name, own_path))
        return "the part of its DWARF that dwz moved to a shared file is missing";
    if (!dwarf_sections_open(&files->shared, files->shared_file.fd))
        return "the part of its DWARF that dwz moved to a shared file is unreadable";
    dwarf_setalt(files->shared.dwarf, NO_SHARED_FILE);
    dwarf_setalt(files->main.dwarf, files->shared.dwarf);
    return NULL;
}

const char *dwarf_files_open(struct dwarf_files *files, int fd, const struct debug_search *search)
{
    Dwarf_Off next;
    if (!dwarf_sections_open(&files->main, fd) ||
        dwarf_nextcu(files->main.dwarf, 0, &next, NULL, NULL, NULL, NULL) != 0) {
        dwarf_files_close(files);
        return CORRUPT_DWARF;
    }
    dwarf_setalt(files->main.dwarf, NO_SHARED_FILE);
    return open_shared(files, fd, search);
}

void dwarf_files_close(struct dwarf_files *files)
{
    dwarf_sections_close(&files->main);
    dwarf_sections_close(&files->shared);
    elf_file_close(&files->shared_file);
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
    if (!name || !fd_path(fd, own) || !is_regular_or_absent("%s.dwp", own))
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
