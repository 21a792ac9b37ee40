/* Finds the source position of each instruction of a function. */
#pragma once

#include "collector/modules/module_files.h"
#include "core/disasm/disasm.h"

/* Fills an empty batch with one resolved lookup for each instruction. Returns false if the module
 * has no lines, or they cannot be read. */
bool code_lines_find(struct line_batch *batch, const struct module_files *files,
                     const struct listing *listing);
/* Adds the locations that CODE_HAS_LINES promises for one range of `function`. The batch is
 * unusable afterwards. */
void code_lines_store(struct line_batch *batch, struct builder *builder, function_id function);
