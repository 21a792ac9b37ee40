/* Finds the very file that a process mapped. Its path may by now name another file or none, or
 * mean something else to hearth than to the process, so every candidate must match the mapping's
 * build ID or inode. */
#pragma once

#include "collector/symbols/debug_files.h"

struct mapped_file {
    const struct mapping_record *mapping;
    const char *path; /* without the kernel's " (deleted)" */
    uint32_t tid;     /* of a thread that maps it */
    const struct file_view *view;
};

/* False, with the file closed, if there is no way to it. */
bool open_mapped_file(struct elf_file *file, const struct mapped_file *wanted,
                      const struct search_paths *paths);
/* Every 64-bit process on a machine has the same vDSO. */
bool open_own_vdso(struct elf_file *file);
