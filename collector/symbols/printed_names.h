/* Names that another tool has already demangled, in part or in whole. */
#pragma once

#include "core/profile/builder.h"

/* The function's name is made plain, as a recording's is; overloads stay apart. */
function_id function_of_printed_name(struct builder *builder, module_id module,
                                     const char *printed);
