/* Decodes the three formats in which a code object maps its bytecode to lines. */
#pragma once

#include "core/base/cursor.h"

/* Returns the line of the instruction at this offset in bytes. An instruction that has no line of
 * its own gets that of the one before it. Returns 0 if the table is damaged or ends too soon. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint32_t offset);
