/* Adds functions and frames to a profile by name, in the same way for recordings and imports. */
#pragma once

#include "core/profile/builder.h"

/* A linker's name: its suffixes are dropped, and it is demangled once. */
function_id function_of_symbol(struct builder *builder, module_id module, const char *symbol);
/* The same for a function of which all but the names is filled in. */
function_id function_named_by_symbol(struct builder *builder, struct function partial,
                                     const char *symbol);
/* A name that another tool has demangled. It is simplified, and overloads stay distinct. */
function_id function_of_printed_name(struct builder *builder, module_id module,
                                     const char *printed);
/* A name to show as it is. The linkage name only has to distinguish it from others. */
function_id function_of_text(struct builder *builder, module_id module, const char *linkage_name,
                             const char *name);
/* A placeholder such as libz.so.1+0x1a2b30, for a function that begins at `start`. */
function_id function_without_name(struct builder *builder, module_id module, uint64_t start);
/* A placeholder such as [kernel], for all the code of a module that has no symbols. */
function_id function_standing_for(struct builder *builder, module_id module, const char *name);

/* The module for a runtime's generated code or scripts, whose path is its name in brackets. */
module_id module_of_runtime(struct builder *builder, const char *name);
/* Returns the function for a name from a perf map or jitdump, with its file and first line if the
 * text has them. All tiers of a function are one. A text in no known form is kept unchanged. */
struct frame frame_of_jit_name(struct builder *builder, module_id module, const char *text);
/* Adds the path of a source file that a JIT may have written as a file: URL. */
string_id jit_source_path(struct builder *builder, const char *text);

/* A frame with no source position. */
static inline frame_id frame_of_function(struct builder *builder, function_id function)
{
    return builder_frame(builder, (struct frame){ .function = function });
}

/* Notes that a module's names suffer, as in "Names from libfoo.so may be missing: it is truncated."
 * Only a module's first fault is kept. */
void notice_module_fault(struct builder *builder, module_id module, const char *fault,
                         const char *remedy);
const struct notice *find_module_fault(const struct profile *profile,
                                       module_id module); /* or NULL */
/* Removes that notice. Not for a profile that has been partly written. */
void forget_module_fault(struct builder *builder, module_id module);
