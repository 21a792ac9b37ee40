/* Finds the files that hold a binary's symbols and DWARF. A file is used only if it proves that it
 * belongs: by its build ID, or by the debuglink's checksum where the binary has none. */
#pragma once

#include "collector/symbols/elf_file.h"
#include "collector/symbols/file_view.h"

/* Where the user said to look, besides the usual places. Zero-initialised means nowhere. */
struct search_paths {
    const char *symfs; /* stands for the root folder */
    VEC(const char *) debug_folders;
};

struct debug_search {
    const struct search_paths *paths;
    const struct file_view *view;
    const char *binary_path;
};

/* The separate debug file of the binary with this build ID. `binary` may be closed. */
bool find_debug_file(struct elf_file *found, const struct debug_search *search,
                     const struct build_id *id, const struct elf_file *binary);
