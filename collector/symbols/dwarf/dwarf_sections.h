/* Opens one file's DWARF with only the sections that names and lines need. By itself, libdw
 * decompresses every section at once and with zlib, and older versions lack zstd. */
#pragma once

#include "core/base/vec.h"

#include <elfutils/libdw.h>

struct decompressed_section {
    void *bytes;
    size_t capacity;
};

/* Zero-initialised means closed. */
struct dwarf_sections {
    Dwarf *dwarf;
    Elf *elf;
    VEC(struct decompressed_section) decompressed;
};

/* Returns false, with everything closed, if the file has no DWARF that can be read. The file is
 * mapped, and the descriptor must outlive the sections. */
bool dwarf_sections_open(struct dwarf_sections *sections, int fd) MUST_CHECK;
void dwarf_sections_close(struct dwarf_sections *sections);
