/* V8's names, for the collector's support of Node. */
#pragma once

#define V8_BUILTIN_PREFIX "Builtins_" /* of their symbols */

/* If this JIT name is that of a builtin or a bytecode handler, returns the part after its kind.
 * Otherwise returns NULL. */
const char *v8_builtin_name(const char *text);
