/* Enters names into a profile as functions and frames. */
#pragma once

#include "core/profile/builder.h"

/* A linker's name: its suffixes are dropped, and it is demangled once. */
function_id function_of_symbol(struct builder *builder, module_id module, const char *symbol);
/* The same for a function of which all but the names is filled in. */
function_id function_named_by_symbol(struct builder *builder, struct function partial,
                                     const char *symbol);
/* A name to show as it is. The linkage name only has to tell it from others. */
function_id function_of_text(struct builder *builder, module_id module, const char *linkage_name,
                             const char *name);
/* A stand-in such as python3+0x1a2b30, for a function that begins at `start`. */
function_id function_without_name(struct builder *builder, module_id module, uint64_t start);
/* A stand-in such as [kernel], for all the code of a module that nothing tells apart. */
function_id function_standing_for(struct builder *builder, module_id module, const char *name);

/* A frame with no source position. */
static inline frame_id frame_of_function(struct builder *builder, function_id function)
{
    return builder_frame(builder, (struct frame){ .function = function });
}

/* Notes that a module's names suffer, as in "Names from libfoo.so may be missing: it is cut short."
 * Only a module's first fault is kept. */
void notice_module_fault(struct builder *builder, module_id module, const char *fault,
                         const char *remedy);
/* Removes that notice. Not for a profile that has been partly written. */
void forget_module_fault(struct builder *builder, module_id module);
