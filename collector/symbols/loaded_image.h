/* Rebuilds a binary from the memory of a process that maps it, for when no path leads to the file.
 * That gives what the loader needs, so CFI and exported names, but no symbol table or DWARF. */
#pragma once

#include "collector/symbols/elf_file.h"

/* `path` is without the kernel's " (deleted)". False, with the file closed, if the thread is out
 * of reach or by now has something else at that address. */
bool loaded_image_open(struct elf_file *file, uint32_t tid, const struct mapping_record *mapping,
                       const char *path);
