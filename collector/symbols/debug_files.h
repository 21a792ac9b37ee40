/* Finds the files that hold a binary's symbols and DWARF. A file is used only if it proves that it
 * belongs: by its build ID, or by the debuglink's checksum where the binary has none. */
#pragma once

#include "collector/symbols/elf_file.h"
#include "collector/symbols/file_view.h"
#include "collector/symbols/search_paths.h"

struct debug_search {
    const struct search_paths *paths;
    const struct file_view *view;
    const char *binary_path;
};

enum debug_file_result { DEBUG_FILE_ABSENT, DEBUG_FILE_STALE, DEBUG_FILE_CUT, DEBUG_FILE_FOUND };

/* The separate debug file of the binary with this build ID. `binary` may be closed. */
enum debug_file_result find_debug_file(struct elf_file *found, const struct debug_search *search,
                                       const struct build_id *id, const struct elf_file *binary);
/* The file that dwz made for several binaries, which the debug file at `linked_from` names. */
bool find_shared_debug_file(struct elf_file *found, const struct debug_search *search,
                            const struct build_id *id, const char *name, const char *linked_from);
/* The binary itself, stripped or not. */
bool find_binary(struct elf_file *found, const struct debug_search *search,
                 const struct build_id *id);
