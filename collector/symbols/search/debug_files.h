/* Finds the files that contain a binary's symbols and DWARF. A file is used only if its build ID
 * matches, or the debuglink's checksum if the binary has no build ID. */
#pragma once

#include "collector/proc/file_view.h"
#include "collector/symbols/elf/elf_file.h"
#include "collector/symbols/search/search_paths.h"

struct debug_search {
    const struct search_paths *paths;
    const struct file_view *view;
    const char *binary_path;
};

enum debug_file_result {
    DEBUG_FILE_ABSENT,
    DEBUG_FILE_STALE,
    DEBUG_FILE_CORRUPT,
    DEBUG_FILE_FOUND
};

/* Finds the separate debug file of the binary with this build ID. `binary` may be closed. */
enum debug_file_result find_debug_file(struct elf_file *found, const struct debug_search *search,
                                       const struct build_id *id, const struct elf_file *binary);
/* Finds the file that dwz made for several binaries, which the debug file at `linked_from`
 * names. */
bool find_shared_debug_file(struct elf_file *found, const struct debug_search *search,
                            const struct build_id *id, const char *name, const char *linked_from);
/* Finds the binary itself, stripped or not. */
bool find_binary(struct elf_file *found, const struct debug_search *search,
                 const struct build_id *id);
