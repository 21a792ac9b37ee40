/* Opens DWARF that is spread over several files. libdw would follow the paths in it without any
 * checks: in hearth's own root, and into a FIFO or a device. */
#pragma once

#include "collector/symbols/dwarf/dwarf_sections.h"
#include "collector/symbols/search/debug_files.h"

#define CORRUPT_DWARF "its DWARF is corrupt"

/* Zero-initialised means closed. */
struct dwarf_files {
    struct dwarf_sections main;
    struct dwarf_sections shared; /* what dwz moved to a file that several binaries use */
    struct elf_file shared_file;
};

/* Returns what is wrong as a phrase, or NULL. Even with a problem, `main` may be usable. The
 * descriptor must outlive the files. */
const char *dwarf_files_open(struct dwarf_files *files, int fd, const struct debug_search *search);
void dwarf_files_close(struct dwarf_files *files);

/* Finds the unit in a .dwo file that a skeleton unit of the file at `fd` refers to. */
bool dwarf_split_unit(int fd, Dwarf_Die *skeleton, Dwarf_Die *unit);
