/* Tidies the names that runtimes give their code, so that all tiers of a function are one. */
#pragma once

#include "core/profile/builder.h"

#define V8_BUILTIN_PREFIX "Builtins_" /* of their symbols */

/* What follows the kind in the name of one of V8's builtins, or NULL. */
const char *jit_name_builtin(const char *text);
bool jit_name_is_javascript(const char *text);
bool jit_name_is_python(const char *text);

/* A source file, which V8 may give as a URL. */
string_id jit_file_name(struct builder *builder, const char *text);

/* The function, with its file and first line where the text has them. Overloads, and anonymous
 * functions from different places, stay apart. A text of no known form is kept as it is. */
struct frame jit_name_frame(struct builder *builder, module_id module, const char *text);
