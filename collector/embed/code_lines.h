/* The source position of each instruction of a function. */
#pragma once

#include "collector/embed/module_files.h"
#include "core/disasm/disasm.h"

/* Fills an empty batch with one answered lookup for each instruction. False if the module has no
 * lines, or they cannot be read. */
bool code_lines_find(struct line_batch *batch, const struct module_files *files,
                     const struct listing *listing);
/* Adds the locations that CODE_HAS_LINES promises for a piece of `function`. Spoils the batch. */
void code_lines_store(struct line_batch *batch, struct builder *builder, function_id function);
