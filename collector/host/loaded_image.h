/* Rebuilds a binary from the memory of a process that maps it, for when no path leads to the file.
 * The result has what the loader needs, so CFI and exported names, but no symbol table or DWARF. */
#pragma once

#include "collector/host/host.h"

/* Returns false, with the file closed, if the thread is out of reach or has mapped something else
 * at that address by now. */
bool loaded_image_open(struct elf_file *file, struct host *host,
                       const struct mapped_binary *binary);
