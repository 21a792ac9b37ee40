/* Finds the binary behind a mapping that a file of records names. A candidate must have the build
 * ID that the file gives. Where it gives none, the file at the path serves only if it is provably
 * the one that ran, and a copy under --symfs is taken on the user's word. */
#pragma once

#include "collector/code/origin.h"
#include "collector/symbols/elf_file.h"
#include "core/profile/builder.h"

enum saved_binary_result {
    SAVED_PROVEN,
    SAVED_TRUSTED, /* opened, without full proof */
    SAVED_NOT_SOUGHT,
    SAVED_ABSENT,
    SAVED_OTHER_BUILD,
    SAVED_UNPROVEN,
};

/* The file is open after the first two results. */
enum saved_binary_result open_saved_binary(struct elf_file *file,
                                           const struct mapping_record *mapping,
                                           const struct origin *origin,
                                           const struct search_paths *paths);
/* Tells the user what the result means for the module's names, if anything. */
void notice_saved_binary(struct builder *builder, module_id module,
                         enum saved_binary_result result);
