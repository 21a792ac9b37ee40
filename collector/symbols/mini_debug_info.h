/* .gnu_debugdata: an xz-compressed ELF file with the function symbols that .dynsym lacks, which
 * Fedora and its relatives leave in stripped binaries. */
#pragma once

#include "collector/symbols/elf_file.h"

/* False, with `inner` closed, if the section is corrupt or unpacks to an absurd size. */
bool mini_debug_info_open(struct elf_file *inner, struct cursor section);
