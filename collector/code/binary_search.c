#include "collector/code/binary_search.h"

#include "collector/symbols/loaded_image.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>

/* Devices are not compared, because overlayfs and btrfs report other ones than they map. */
static bool accept_file(struct elf_file *file, const struct mapping_record *mapping, int fd)
{
    if (!elf_file_open(file, fd))
        return false;
    if (mapping->build_id.size ? build_id_equal(&file->build_id, &mapping->build_id)
                               : file->opened_as.st_ino == mapping->inode)
        return true;
    elf_file_close(file);
    return false;
}

bool open_own_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_open(file, memory_file(header, size));
}

bool open_mapped_file(struct elf_file *file, const struct mapped_file *wanted,
                      const struct search_paths *paths)
{
    const struct mapping_record *mapping = wanted->mapping;
    if (strcmp(wanted->path, "[vdso]") == 0)
        return mapping->start > UINT32_MAX
                   ? open_own_vdso(file)
                   : loaded_image_open(file, wanted->tid, mapping, wanted->path);
    if (accept_file(file, mapping, file_view_open(wanted->view, wanted->path)))
        return true;

    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, wanted->tid,
             mapping->start, mapping->start + mapping->size);
    if (accept_file(file, mapping, file_view_open(NULL, path))) /* only root may */
        return true;
    /* The view is from before a process that runs on has changed its root or its mounts. */
    snprintf(path, sizeof path, "/proc/%u/root%s", wanted->tid, wanted->path);
    if (accept_file(file, mapping, file_view_open(NULL, path)))
        return true;
    snprintf(path, sizeof path, "/proc/%u/exe", wanted->tid);
    if (accept_file(file, mapping, file_view_open(NULL, path)) ||
        accept_file(file, mapping, file_view_open(NULL, wanted->path)))
        return true;
    struct debug_search search = { paths, wanted->view, wanted->path };
    return find_binary(file, &search, &mapping->build_id) ||
           loaded_image_open(file, wanted->tid, mapping, wanted->path);
}
